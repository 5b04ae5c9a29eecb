//! `absorb`, `exude` and `move`: the same code under other specs and names.

use serde_json::Value;

use crate::support::play::{except, paths, pytest, python, script};
use crate::support::{Repo, assert_has, assert_lacks};

const UNIT: &str = "## Files\n- `a.sh`\n- `b.sh`\n\n## Output\nEach prints its name.\n";

fn both(kind: &str, ticket: &Value) -> Option<String> {
    match kind {
        "spec" => Some(UNIT.to_owned()),
        "tests" => Some("sh lib/a.sh && sh lib/b.sh\n".to_owned()),
        "source" if paths(ticket, "writes", "source").len() == 2 => Some("echo lib/a.sh\n".to_owned()),
        _ => script(kind, ticket),
    }
}

#[test]
fn absorbed_specs_wait_on_a_shelf_until_their_unit_is_approved() {
    let repo = Repo::for_scripts(&["lib/a", "lib/b:lib/a", "user:lib/a,lib/b"]);
    repo.generate(script).done();
    repo.append("lib/a.sh.spec.md", "\n## Colour\nNone.\n");
    let start = ["start", "absorb", "lib", "--all"];
    assert_has(repo.play(&start, both).failed(), "The section \"Colour\" of lib/a.sh.spec.md is not accounted for");
    assert_has(
        repo.play(&start, except(both, "spec", "## Files\n- `a.sh`\n")).failed(),
        "must manage lib/a.sh, lib/b.sh",
    );

    let played =
        repo.interview(&start, &["approve"], except(both, "report", "- {section: Colour, discarded: It says nothing}"));
    assert_has(&played.questions[0], "Dropped: Colour (It says nothing)");
    assert_has(repo.read("user.sh.spec.md"), "depends-on: [\"lib/lib.unit.spec.md\"]\nneeds-review");
    assert_has(repo.read("lib/a.sh"), "Edit lib/lib.unit.spec.md");
    assert_eq!(
        (repo.state("lib/a.sh"), repo.state("tests/test_b.sh"), repo.git(&["status", "--porcelain"])),
        ("stale".into(), "test-drifted".into(), String::new())
    );
    assert_has(repo.play(&["start", "absorb", "--cleanup"], script).done(), "Removed 0 specs");

    repo.interview(&["start", "sync", "lib"], &["approve"], both).done();
    assert_has(repo.read("lib/lib.unit.spec.md"), "type: absorbed-from");
    assert_lacks(repo.read("lib/lib.unit.spec.md"), "absorbed-from:");
    assert_has(repo.read(".unslop/absorbed/a.sh.spec.md"), "## Colour");
    assert_has(repo.play(&["start", "absorb", "--cleanup"], script).done(), "Removed 2 specs");
    assert!(!repo.has(".unslop/absorbed"));
}

#[test]
fn absorb_refuses_one_spec_a_cycle_and_a_hand_edit() {
    let repo = Repo::for_scripts(&["lib/a", "mid:lib/a", "lib/b:mid"]);
    repo.generate(script).done();
    let refusal = |arguments: &[&str]| repo.play(&[&["start", "absorb"], arguments].concat(), both).failed().to_owned();
    assert_has(refusal(&["lib", "lib/a.sh"]), "two specs or more");
    assert_has(refusal(&["lib", "--all"]), "would make a cycle");
    repo.append("mid.sh", "# mine\n");
    assert_has(refusal(&[".", "--all"]), "mid.sh was edited by hand");
}

#[test]
fn files_exuded_before_they_exist_can_be_built() {
    let repo = Repo::for_scripts(&["user"]);
    repo.write("lib/lib.unit.spec.md", UNIT);
    repo.replace("user.sh.spec.md", "[]", "[lib/lib.unit.spec.md]");
    assert_has(repo.play(&["start", "exude", "user.sh.spec.md", "--propose"], script).failed(), "not a unit spec");
    assert_has(repo.play(&["start", "exude", "lib", "user.sh"], script).failed(), "not among the files");
    assert_has(
        repo.play(&["start", "exude", "lib", "--propose"], except(script, "spec", "Text\n")).failed(),
        "The section \"Output\"",
    );

    repo.interview(
        &["start", "exude", "lib", "--propose"],
        &["approve"],
        except(script, "spec", "## Output\nIt prints.\n"),
    )
    .done();
    assert_eq!(repo.states(), ["lib/a.sh pending", "lib/b.sh pending", "user.sh pending"]);
    assert_has(repo.read("user.sh.spec.md"), "[\"lib/a.sh.spec.md\", \"lib/b.sh.spec.md\"]");
    assert_has(
        repo.interview(&["start", "generate"], &["approve", "approve", "acknowledge"], script).done(),
        "Landed 3 of 3",
    );
}

#[test]
fn one_file_can_leave_a_unit_that_was_built() {
    let repo = Repo::for_scripts(&[]);
    repo.write("lib/lib.unit.spec.md", UNIT);
    repo.generate(both).done();
    let ticket = &repo.run(&["start", "exude", "lib/lib.unit.spec.md", "a.sh"])["tickets"][0];
    let texts = ["## Output\nIt prints.\n", "## Files\n- `b.sh`\n"];
    paths(ticket, "writes", "spec").iter().zip(texts).for_each(|(path, text)| repo.write(path, text));
    repo.run(&["next"]);
    repo.play(&["answer", "approve"], script).done();
    assert_eq!(repo.states(), ["lib/a.sh stale", "lib/b.sh stale", "tests/test_lib.sh test-drifted"]);
    assert_has(repo.read("lib/a.sh.spec.md"), "exuded-from:\n  - path: lib/lib.unit.spec.md");
}

#[test]
fn a_move_takes_along_the_spec_sidecars_tests_imports_and_references() {
    let repo = Repo::for_python();
    repo.write("double.py.impl.md", "---\nsource-spec: double.py.spec.md\n---\n## Strategy\nAdd.\n");
    repo.generate(python).done();
    repo.managed(
        "user.py",
        "---\ndepends-on:\n  - double.py.spec.md # why\n---\nUses it.\n",
        "from double import double\n",
    );
    repo.write("user.py.impl.md", "---\nconcrete-dependencies: [double.py.impl.md]\n---\n");
    repo.write("hand.py", "import double\n");
    repo.shell("chmod +x double.py; unslop-guard stamp user.py; unslop-guard run start change double.py Later").ok();

    assert_has(repo.guard(&["move", "double.py", "maths/twice.py"]).ok(), "may still import the old name: hand.py\n");
    assert_eq!(repo.states(), ["maths/twice.py fresh", "tests/test_twice.py fresh", "user.py fresh"]);
    assert_eq!(
        repo.shell("ls -F maths; ls double*").out,
        "twice.py*\ntwice.py.behaviour.yaml\ntwice.py.change.md\ntwice.py.impl.md\ntwice.py.spec.md\n"
    );
    assert_has(repo.read("user.py.spec.md"), "  - maths/twice.py.spec.md # why\n");
    assert_has(repo.read("user.py"), "from maths.twice import double");
    repo.shell(&pytest()).ok();
}

#[test]
fn a_move_changes_no_state_and_replaces_nothing() {
    let repo = Repo::for_scripts(&["taken"]);
    repo.write("lib/lib.unit.spec.md", "## Files\n- `a.sh`\n- `data.json`\n");
    repo.shell("echo x > lib/a.sh; echo 1 > lib/data.json; unslop-guard stamp lib/a.sh lib/data.json").ok();
    repo.managed("old.py", "Spec.\n", "X = 1\n");
    repo.append("old.py.spec.md", "More.\n");
    repo.guard(&["move", "lib/data.json", "data/"]).ok();
    repo.guard(&["move", "old.py", "lib"]).ok();
    assert_eq!(repo.states(), ["data/data.json fresh", "lib/a.sh fresh", "lib/old.py stale", "taken.sh pending"]);
    assert_lacks(repo.read(".unslop/stamps.json"), "lib/data.json");

    assert_has(repo.guard(&["move", "lib/a.sh", "taken.sh"]).err, "belongs to another spec");
    assert_has(repo.guard(&["move", "run-tests", "x"]).err, "no spec manages");
    repo.append("lib/a.sh", "# mine\n");
    assert_has(repo.guard(&["move", "lib/a.sh", "lib/b.sh"]).err, "edited by hand");
}

#[test]
fn absorb_carries_peoples_fields_and_judges_markers_and_empty_sections_rightly() {
    let repo = Repo::for_scripts(&[]);
    let region = "protected-regions: [{marker: '# main', position: tail}]\n";
    let fields = "constitutional-overrides: [{principle: No echo, rationale: It must}]\nrejected: [{title: Red, rationale: Loud}]";
    repo.write("lib/a.sh.spec.md", format!("---\n{region}{fields}\nowner: ann # why\ntags: [x]\n---\n## Output\nA.\n"));
    repo.write(
        "lib/b.sh.spec.md",
        "---\nrejected: [Blue]\nowner: bob\ntags: [x, y]\n---\n## Output\nB.\n## Unwritten\n",
    );
    let start = ["start", "absorb", "lib", "--all"];
    let refusal = |draft: String| repo.play(&start, except(both, "spec", &draft)).failed().to_owned();
    assert_has(refusal(format!("---\n{}---\n{UNIT}", region.replace("# ", ""))), "protected region \"# main\"");
    assert_has(
        refusal(format!("---\n{region}---\n{}", UNIT.replace("Each prints its name.", ""))),
        "section \"Output\"",
    );

    let played = repo.interview(&start, &["approve"], except(both, "spec", &format!("---\n{region}---\n{UNIT}")));
    assert_has(&played.questions[0], "Dropped: `owner: bob` of lib/b.sh.spec.md");
    for part in ["No echo", "Loud", "- Blue", "owner: ann # why", "tags:\n  - x\n  - y\n"] {
        assert_has(repo.read("lib/lib.unit.spec.md"), part);
    }
}

#[test]
fn recorded_changes_and_tests_go_to_the_heir_that_they_name() {
    let repo = Repo::for_scripts(&[]);
    repo.write("lib/b.unit.spec.md", UNIT);
    repo.generate(both).done();
    for request in ["Make b.sh quiet.", "Add a flag."] {
        repo.play(&["start", "change", "lib/b.unit.spec.md", request], both).done();
    }
    let agents = except(script, "spec", "## Output\nIt prints.\n");
    repo.interview(&["start", "exude", "lib", "--propose"], &["approve"], agents).done();
    assert_eq!(repo.row("tests/test_b.sh")["spec"], "lib/b.sh.spec.md");
    assert_eq!(
        repo.shell("grep '^>' lib/*.change.md").ok(),
        "lib/a.sh.change.md:> Add a flag.\nlib/b.sh.change.md:> Make b.sh quiet.\n"
    );
    assert!(!repo.has("lib/b.unit.change.md"));
}

#[test]
fn a_move_mends_or_lists_every_import_and_refuses_a_place_where_the_file_is_lost() {
    let repo = Repo::for_scripts(&[]);
    repo.write(".gitignore", "out/\n");
    repo.write("pkg/other.py", "");
    repo.managed("pkg/old.py", "Spec.\n", "X = 1\n");
    let imports = "from pkg import (\n    other,\n    old as m,\n)\nprint(m.X, other.__name__)\n";
    repo.managed("user.py", "---\ndepends-on: [pkg/old.py.spec.md]\n---\nSpec.\n", imports);
    repo.write("hand.py", imports);
    repo.write("apart.py", "from pkg.other import older\n");
    let refusals = [
        ("pkg/old.js", "another extension"),
        ("out/old.py", "ignores"),
        (".unslop/old.py", "ignores"),
        ("pkg/new-name.py", "could not import"),
        ("pkg/class.py", "could not import"),
        ("my.pkg/2nd.py", "could not import"),
    ];
    refusals.iter().for_each(|(to, why)| assert_has(repo.guard(&["move", "pkg/old.py", to]).err, why));
    assert_has(repo.guard(&["move", "pkg/old.py", "lib/new.py"]).ok(), "may still import the old name: hand.py\n");
    assert_eq!(repo.shell("python3 -B user.py && unslop-guard check >&2").ok(), "1 pkg.other\n");
}

#[test]
fn tests_follow_a_file_whose_name_has_marks() {
    let repo = Repo::for_scripts(&["my-tool"]);
    repo.generate(script).done();
    assert_has(
        repo.guard(&["move", "my-tool.sh", "new-tool.sh"]).ok(),
        "tests/test_my_tool.sh to tests/test_new_tool.sh",
    );
}
