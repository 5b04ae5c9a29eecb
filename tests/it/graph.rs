//! Build order, ripple and the diagrams.

use crate::support::play::script;
use crate::support::{Repo, assert_has, assert_lacks};

fn diamond() -> Repo {
    let repo = Repo::for_scripts(&["top:left,right", "left:z", "right:z", "z", "alone", "user"]);
    repo.write("z.sh.impl.md", "---\nsource-spec: z.sh.spec.md\nephemeral: false\n---\n");
    repo.write("alone.sh.impl.md", "---\nsource-spec: alone.sh.spec.md\nconcrete-dependencies: [z.sh.impl.md]\n---\n");
    repo
}

#[test]
fn order_puts_dependencies_and_strategy_first_then_the_smallest_path() {
    let repo = diamond();
    let order = |arguments: &[&str]| repo.guard(arguments).ok().replace(".sh.spec.md\n", " ");
    assert_eq!(order(&["order"]), "user z alone left right top ");
    assert_eq!(order(&["order", "left.sh"]), "z left ");
}

#[test]
fn a_spec_that_was_removed_and_restored_keeps_its_edges() {
    let repo = diamond();
    let before = repo.guard(&["order"]).ok();
    repo.remove("z.sh.spec.md");
    assert_eq!(repo.guard(&["order"]).code, 1);
    repo.git(&["restore", "z.sh.spec.md"]);
    assert_eq!(repo.guard(&["order"]).ok(), before);
}

#[test]
fn ripple_follows_both_kinds_of_edge() {
    let repo = diamond();
    let reached = |path: &str| {
        let specs = repo.guard(&["ripple", path, "--format", "json"]).json()["specs"].clone();
        specs
            .as_array()
            .unwrap()
            .iter()
            .map(|one| format!("{} {}", one["files"][0]["path"], one["cause"]).replace('"', ""))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        reached("z.sh.spec.md"),
        ["z.sh direct", "alone.sh ghost-stale", "left.sh transitive", "right.sh transitive", "top.sh transitive"]
    );
    assert_eq!(reached("z.sh.impl.md"), ["z.sh direct", "alone.sh ghost-stale"]);
    assert_eq!(repo.guard(&["ripple", "typo.spec.md"]).code, 2);
}

#[test]
fn an_edge_counts_however_its_list_is_written() {
    let repo = diamond();
    repo.write("left.sh.impl.md", "");
    repo.write("user.sh.spec.md", "---\ndepends-on: ./top.sh.spec.md # why\n---\n");
    assert_has(repo.guard(&["ripple", "top.sh.spec.md"]).ok(), "user.sh");
    for list in [" [z.sh.impl.md, './left.sh.impl.md']", "\n- z.sh.impl.md\n\n# and\n- \"left.sh.impl.md\""] {
        repo.write("alone.sh.impl.md", format!("---\nconcrete_dependencies:{list}\n---\n").replace('\n', "\r\n"));
        for provider in ["z.sh.impl.md", "left.sh.impl.md"] {
            assert_has(repo.guard(&["ripple", provider]).ok(), "alone.sh");
        }
    }
}

#[test]
fn crlf_hides_no_inherited_section_and_counts_as_no_change() {
    let repo = Repo::for_scripts(&["a"]);
    let save = |name, text: &str| repo.write(name, text.replace('\n', "\r\n"));
    save(
        "base.impl.md",
        "---\nephemeral: false\n---\n## Strategy\nPARENTPLAN\n## Pattern\n- **A**: old\n- **B**: kept\n",
    );
    save(
        "a.sh.impl.md",
        "---\nephemeral: false\nextends: base.impl.md\n---\n## Strategy\nx\n## Pattern\n- **A**: new\n",
    );
    let spec = "## Output\nIts name.\nOnce.\n\n## Errors\nNone.\n";
    repo.write("a.sh.spec.md", spec);
    let first = repo.generate(script).shown_to("builder");
    assert_has(&first, "## Pattern\n- **A**: new\n- **B**: kept\n");
    assert_lacks(&first, "PARENTPLAN");

    save("a.sh.spec.md", &spec.replace("None.", "Few."));
    let second = repo.generate(script).shown_to("builder");
    assert_has(&second, "Changed sections: Errors\nUnchanged sections: Output\n");
}

#[test]
fn the_tree_opens_each_spec_once() {
    let expected = "top.sh.spec.md [pending]
├─ depends on left.sh.spec.md [pending]
│  └─ depends on z.sh.spec.md [pending]
│     └─ lowers to z.sh.impl.md
└─ depends on right.sh.spec.md [pending]
   └─ depends on z.sh.spec.md [pending] (see above)
";
    assert_eq!(diamond().guard(&["graph", "--no-code", "--scope", "top.sh.spec.md"]).ok(), expected);
}

#[test]
fn a_long_chain_and_a_cycle_are_drawn_whole() {
    let entries: Vec<String> = (0..200).map(|number| format!("n{number}:n{}", (number + 1) % 200)).collect();
    let tree = Repo::for_scripts(&entries.iter().map(String::as_str).collect::<Vec<_>>()).guard(&["graph"]).ok();
    assert_eq!(tree.matches("generates").count(), 200);
    assert!(tree.lines().all(|line| line.chars().count() < 120));
}

#[test]
fn diagrams_are_coloured_filtered_and_keep_names_as_text() {
    let repo = Repo::new();
    repo.managed("fresh.py", "Spec.", "A = 1\n");
    repo.write("a\"]) --> <b>.py.spec.md", "---\ndepends-on: [fresh.py.spec.md]\n---\n");
    let mermaid = repo.guard(&["graph", "--format", "mermaid"]).ok();
    assert_has(&mermaid, "n0([\"a#34;#93;#41; --#62; #60;b#62;.py.spec.md<br>pending\"])");
    assert_has(&mermaid, "n0 -->|depends on| n1");
    assert_has(&mermaid, "classDef fresh fill:#c8e6c9");
    let dot = repo.guard(&["graph", "--format", "dot", "--stale-only"]).ok();
    assert_has(&dot, r##"n0 [label="a\"]) --> <b>.py.spec.md\npending", shape=ellipse, fillcolor="#bbdefb"];"##);
    assert_lacks(&dot, "fresh.py");
}
