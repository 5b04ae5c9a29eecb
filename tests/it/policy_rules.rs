//! The policy's finer rules, through the library.

use std::fs::hard_link;
use std::os::unix::fs::symlink;

use unslop_guard::policy::{
    self, Access, Boundary, Change, Decision, Editing, Grant, GuardCall, Role, Scope, Side, Verdict,
};
use unslop_guard::project::Project;
use unslop_guard::shell::{Effect, GitAct, Search};

use crate::boundaries::sample;
use crate::support::{Repo, assert_has, header};

fn judged(repo: &Repo, boundary: &Boundary, access: &Access<'_>) -> policy::Judgement {
    policy::judge(boundary, Some(&Project::at(repo.root.clone())), access)
}

fn verdict(repo: &Repo, boundary: &Boundary, effect: Effect) -> Verdict {
    judged(repo, boundary, &Access::Files(vec![effect])).verdict
}

fn is_refused(repo: &Repo, boundary: &Boundary, effect: Effect) -> bool {
    verdict(repo, boundary, effect).decision == Decision::Deny
}

fn may_write(repo: &Repo, path: &str) -> bool {
    !is_refused(repo, &Boundary::OPEN, Effect::Write(repo.path(path)))
}

fn own_role(repo: &Repo, limits: &str) -> Boundary {
    repo.write(".unslop/roles.yaml", format!("version: 1\nroles:\n  own: {{{limits}}}\n"));
    policy::custom_boundary(&Project::at(repo.root.clone()), "own").unwrap().unwrap()
}

fn holding(role: Role, grant: Grant) -> Boundary {
    role.boundary(Scope::Ticket(Box::new(grant)))
}

#[test]
fn a_limit_on_writes_alone_leaves_every_read_and_the_web_open() {
    let repo = sample();
    hard_link(repo.path("docs/a.md"), repo.path("docs/twin.md")).unwrap();
    let (boundary, twin) = (own_role(&repo, "write: [docs]"), repo.path("docs/twin.md"));
    for effect in [Effect::Read(twin.clone()), Effect::List(twin), Effect::Search(Search::of_tree(repo.path("docs")))] {
        assert_eq!(verdict(&repo, &boundary, effect), Verdict::PASS);
    }
    let browses =
        |boundary: &Boundary| judged(&repo, boundary, &Access::Web { tool: "WebFetch" }).verdict == Verdict::PASS;
    let [analyst, builder] = [Role::Analyst, Role::Builder].map(|role| role.boundary(Scope::Kinds(role.reads())));
    assert_eq!([&boundary, &analyst, &builder].map(browses), [true, true, false]);
}

#[test]
fn a_folder_goes_only_if_all_in_it_may() {
    let repo = sample();
    let boundary = own_role(&repo, "write: [docs, '!*.md']");
    assert_has(verdict(&repo, &boundary, Effect::Remove(repo.path("docs"))).reason, "docs/a.md. Its globs are in");
    assert!(!is_refused(&repo, &boundary, Effect::Remove(repo.path("docs/link.py"))));
}

#[test]
fn a_roles_file_that_cannot_be_read_or_is_too_new_is_a_fault() {
    let repo = sample();
    let fault = || policy::custom_boundary(&Project::at(repo.root.clone()), "own").unwrap_err().message;
    repo.write(".unslop/roles.yaml", "version: 2\n");
    assert_has(fault(), "only version 1");
    repo.shell("rm .unslop/roles.yaml && mkdir .unslop/roles.yaml").ok();
    assert_has(fault(), "cannot read it");
}

#[test]
fn a_ticket_opens_its_copy_and_dependencies_but_not_what_they_lead_to() {
    let repo = sample();
    let (tree, shared) = (repo.base.join("copy"), repo.base.join("installed"));
    repo.write(tree.join("a.py"), "text");
    repo.write(shared.join("other.py"), "text");
    repo.write(shared.join("gen.py"), repo.read("src/gen.py"));
    symlink(repo.path("src"), tree.join("way-out")).unwrap();
    let grant = Grant {
        tree: Some(tree.clone()),
        shared: vec![shared.clone()],
        writes: vec![tree.join("a.py")],
        ..Grant::default()
    };
    let builder = holding(Role::Builder, grant);
    assert_eq!(
        ["other.py", "gen.py"].map(|name| is_refused(&repo, &builder, Effect::Read(shared.join(name)))),
        [false, true]
    );
    let search = |follows_links| Effect::Search(Search { follows_links, ..Search::of_tree(tree.clone()) });
    assert_eq!([false, true].map(|follows| is_refused(&repo, &builder, search(follows))), [false, true]);
    assert_has(
        verdict(&repo, &builder, Effect::Write(tree.join("b.py"))).reason,
        &format!("Write only {}/a.py.", tree.display()),
    );
}

#[test]
fn a_role_that_edits_its_copy_leaves_plans_and_generated_files_alone() {
    let repo = sample();
    let editing =
        Editing { side: Side::Both, test_globs: Vec::new(), tests: Vec::new(), runner: Vec::new(), opened: Vec::new() };
    let developer = holding(
        Role::Developer,
        Grant { editing: Some((Project::at(repo.root.clone()), editing)), ..Grant::default() },
    );
    let reason = |path: &str| verdict(&repo, &developer, Effect::Write(repo.path(path))).reason;
    assert_has(reason("src/hand.py"), "belongs to the agent's ticket");
    assert_has(reason("src/gen.py"), "is generated from a spec");
    assert_has(reason(".ship/plan.md"), "belongs to the plan");
}

#[test]
fn a_refusal_says_what_was_asked_for() {
    let repo = sample();
    let reason = |effect| verdict(&repo, &Role::Mason.boundary(Scope::Kinds(Role::Mason.reads())), effect).reason;
    assert_eq!(
        reason(Effect::Read(repo.path("src/gen.py.spec.md"))),
        "Mason may not read src/gen.py.spec.md, which is a spec. It reads only: a behaviour file, a test."
    );
    assert_has(reason(Effect::List(repo.root.clone())), "Mason may not list the project.");

    let reason = |effect| verdict(&repo, &Boundary::OPEN, effect).reason;
    assert_has(reason(Effect::Remove(repo.path("src/gen.py"))), "delete src/gen.py.spec.md first");
    repo.remove("src/gen.py.spec.md");
    assert_has(reason(Effect::Write(repo.path("src/gen.py"))), "which is gone");
}

#[test]
fn an_unknown_tool_is_audited_if_it_may_write() {
    let repo = sample();
    let audits = |suggested| judged(&repo, &Boundary::OPEN, &Access::Unknown { tool: "t", suggested }).needs_audit;
    assert_eq!([vec![Effect::Write(repo.path("x"))], Vec::new()].map(audits), [true, false]);
}

#[test]
fn a_command_past_the_limit_is_refused_in_a_project_only() {
    let (repo, command) = (sample(), "x".repeat(unslop_guard::shell::MAX_COMMAND_BYTES + 1));
    let access = Access::Shell { command: &command, cwd: &repo.root };
    let limit = format!("limit of {} MiB", command.len() / (1 << 20));
    assert_has(judged(&repo, &Boundary::OPEN, &access).verdict.reason, &limit);
    assert_eq!(policy::judge(&Boundary::OPEN, None, &access).verdict, Verdict::PASS);
}

#[test]
fn a_push_is_handed_on_for_the_run_to_judge() {
    let repo = sample();
    let boundary = Boundary { shell: policy::Shell::Any, ..own_role(&repo, "read: ['**']") };
    let judgement = judged(&repo, &boundary, &Access::Shell { command: "git push", cwd: &repo.root });
    assert_eq!((judgement.verdict, &judgement.guard_calls[0].0), (Verdict::PASS, &GuardCall::Git(GitAct::Push)));
}

#[test]
fn a_header_that_no_spec_claims_guards_tests_and_orphans_but_not_copies() {
    let repo = sample();
    let orphan = header("#", "gone.py.spec.md", "Spec.", "A") + "A";
    let tests = "# @unslop-managed -- Edit src/gen.py.spec.md instead\n# spec-hash:0123456789ab\nassert 1\n";
    let [quoted_orphan, quoted_tests] = [orphan.as_str(), tests].map(|text| format!("Like this:\n{text}"));
    let cases = [
        ("orphan.py", orphan.as_str(), false),
        ("dist/orphan.py", &orphan, true),
        ("quote.md", &quoted_orphan, true),
        ("tests/test_a.py", tests, false),
        ("tests/test_b.py", &quoted_tests, false),
        ("saved.py", tests, true),
    ];
    for (path, text, is_open) in cases {
        repo.write(path, text);
        assert_eq!(may_write(&repo, path), is_open, "{path}");
    }
    hard_link(repo.path("tests/test_a.py"), repo.path("twin.py")).unwrap();
    assert!(!may_write(&repo, "twin.py"));

    repo.write("long.md", "text\n".repeat(5000) + &repo.read("src/gen.py"));
    repo.write("other.spec.md", "---\nmanaged-file: long.md\n---\n");
    repo.replace("long.md", "src/gen.py.spec.md", "other.spec.md");
    assert!(may_write(&repo, "long.md"), "only a spec beside a file has all of it searched");
}

#[test]
fn conflict_markers_open_a_file_unless_they_are_what_was_stamped() {
    let (repo, markers) = (sample(), "<<<<<<< a\n=======\n>>>>>>> b\n");
    repo.managed("a.py", "Spec.", markers);
    assert!(!may_write(&repo, "a.py"));
    repo.append("a.py", markers);
    assert!(may_write(&repo, "a.py"));
    repo.write("a.py", format!("# @unslop-managed -- Edit a.py.spec.md instead\n{markers}"));
    assert!(may_write(&repo, "a.py"));
}

#[test]
fn a_whole_new_text_may_change_only_the_tail() {
    let repo = sample();
    let start = header("#", "src/gen.py.spec.md", "Spec.\n", "LIMIT = 3\n") + "# managed-end-line:5\nLIMIT = 3\n";
    repo.write("src/gen.py", format!("{start}mine\n"));
    let rule = |text: &str| {
        judged(&repo, &Boundary::OPEN, &Access::Edit(repo.path("src/gen.py"), Change::Content(&text))).verdict.rule
    };
    assert_eq!([rule(&format!("{start}ours\n")), rule("ours\n")], ["protected-tail", "managed-file"]);
}

#[test]
fn removing_a_folder_minds_only_the_projects_own_files_in_it() {
    let repo = sample();
    let cases = [
        ("own", "x", true),
        ("node_modules", "x", false),
        (".unslop-not", "x", true),
        ("nested", ".unslop/config.json", false),
        ("environment", "pyvenv.cfg", false),
    ];
    for (number, (folder, marker, is_kept)) in cases.into_iter().enumerate() {
        repo.managed(&format!("top{number}/{folder}/a.py"), "Spec.", "A");
        repo.write(format!("top{number}/{folder}/{marker}"), "{}");
        assert_eq!(
            is_refused(&repo, &Boundary::OPEN, Effect::Remove(repo.path(format!("top{number}")))),
            is_kept,
            "{folder}"
        );
    }
}

#[test]
fn only_a_removal_takes_a_folders_files_and_only_a_write_reaches_through_a_hard_link() {
    let repo = sample();
    assert!(may_write(&repo, "src"));
    repo.write("../copy.py", header("#", "gone.py.spec.md", "Spec.", "A") + "A");
    hard_link(repo.path("src/gen.py"), repo.path("../twin.py")).unwrap();
    assert!(
        may_write(&repo, "../copy.py") && !is_refused(&repo, &Boundary::OPEN, Effect::Remove(repo.path("../twin.py")))
    );
}

#[test]
fn a_setting_is_known_at_either_end_of_a_link() {
    let repo = sample();
    let links = [
        ("../dotfiles/mine.json", ".claude/settings.json"),
        ("../dotfiles/mine.yaml", ".unslop/roles.yaml"),
        ("../dotfiles/theirs.txt", "../other/.claude/settings.json"),
        ("../home/.claude/plugins/a.md", "shortcut.md"),
        ("../checkout/b.md", "../home/.claude/plugins/b.md"),
    ];
    for (file, link) in links {
        repo.write(file, "");
        std::fs::create_dir_all(repo.path(link).parent().unwrap()).unwrap();
        symlink(repo.path(file), repo.path(link)).unwrap();
    }
    for path in ["../dotfiles/mine.json", "../dotfiles/mine.yaml", "../other/.claude/settings.json", "shortcut.md"] {
        repo.file_call("", "Write", path).is("ask");
    }
    repo.file_call("", "Write", "../home/.claude/plugins/b.md").is("ask");
    repo.bash("", "rm -r ../home/.claude").is("ask");
    repo.bash("", "rm -r ../home/.cache docs; touch ../home/.claude").is("pass");
}

#[test]
fn instructions_go_only_to_the_roles_that_work_on_peoples_code() {
    let readers: Vec<Role> = Role::ALL.into_iter().filter(|role| role.reads_instructions()).collect();
    assert_eq!(readers, [Role::Analyst, Role::Tester, Role::Developer, Role::Judge]);
}

#[test]
fn of_equally_strict_verdicts_the_first_stands() {
    let verdicts = [Verdict::PASS, Verdict::ask("first", ""), Verdict::ask("second", "")];
    assert_eq!(Verdict::strictest(verdicts).rule, "first");
}
