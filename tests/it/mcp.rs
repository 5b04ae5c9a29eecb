//! `mcp`, through the official TypeScript client and through Claude Code.

use serde_json::{Value, json};

use crate::client::installed;
use crate::support::client::CLIENT;
use crate::support::model::{Model, call, say};
use crate::support::{Done, Repo, assert_has};

/// `a` is stale, `b` needs it and is pending, `c` needs `b` and was edited, `d` is fresh, and `e` is pending.
fn project() -> Repo {
    let repo = Repo::new();
    repo.managed("a.py", "A.", "A = 1\n");
    repo.append("a.py.spec.md", " More.");
    repo.write("b.py.spec.md", "---\ndepends-on: [a.py.spec.md]\n---\nB.");
    repo.managed("c.py", "---\ndepends-on: [b.py.spec.md]\n---\nC.", "C = 1\n");
    repo.append("c.py", "D = 2\n");
    repo.managed("lib/d.py", "D.", "D = 1\n");
    repo.write("e.py.spec.md", "E.");
    repo.commit();
    repo
}

fn session(repo: &Repo, calls: &[(&str, Value)]) -> Value {
    let calls: Vec<Value> = calls.iter().map(|(name, input)| json!([format!("prunejuice_{name}"), input])).collect();
    repo.node("mcp-client.cjs", &[&json!(calls).to_string()])
}

fn answers<const N: usize>(repo: &Repo, calls: [(&str, Value); N]) -> [Value; N] {
    let results = &session(repo, &calls)["results"];
    std::array::from_fn(|index| {
        assert_ne!(results[index]["isError"], true, "{}", results[index]);
        serde_json::from_str(results[index]["content"][0]["text"].as_str().unwrap()).unwrap()
    })
}

fn column(rows: &Value, key: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

#[test]
fn the_tools_agree_with_the_command_line_and_write_nothing() {
    let repo = project();
    let [all, some, order, needs, ripple] = answers(
        &repo,
        [
            ("check_freshness", json!({"cwd": repo.root})),
            ("check_freshness", json!({"excludePatterns": ["lib", "a.py", "c.*"]})),
            ("build_order", json!({})),
            ("resolve_deps", json!({"specPath": "c.py.spec.md", "cwd": repo.path("lib")})),
            ("ripple_check", json!({"specPaths": ["b.py"]})),
        ],
    );
    let rows = json!(repo.rows());
    assert_eq!(
        [column(&all["files"], "managed"), column(&all["files"], "state")],
        [column(&rows, "path"), column(&rows, "state")]
    );
    assert_eq!(
        json!([all["status"], all["summary"]["pending"], some["status"], some["summary"]["fresh"]]),
        json!(["fail", 2, "ok", 0])
    );
    assert_eq!(order, repo.guard(&["order", "--format", "json"]).json());
    assert_eq!(needs, json!(["a.py.spec.md", "b.py.spec.md"]));
    assert_eq!(
        ripple["buildOrder"],
        column(&repo.guard(&["ripple", "b.py", "--format", "json"]).json()["specs"], "spec")
    );
    assert_eq!(ripple["layers"]["abstract"]["transitivelyAffected"], json!(["c.py.spec.md"]));
    assert_eq!(column(&ripple["layers"]["code"]["regenerate"], "exists"), json!([false, true]));
    assert_eq!(repo.git(&["status", "--porcelain", "--ignored"]), "");
}

#[test]
fn a_plan_has_dependencies_first_and_leaves_out_what_a_sync_would_not_build() {
    let repo = project();
    let batches = |plan: &Value| -> Value {
        plan["batches"].as_array().unwrap().iter().map(|batch| column(&batch["files"], "managed")).collect()
    };
    let [deep, bulk, forced] = answers(
        &repo,
        [
            ("deep_sync_plan", json!({"filePath": "a.py"})),
            ("bulk_sync_plan", json!({})),
            ("bulk_sync_plan", json!({"force": true, "maxBatchSize": 1})),
        ],
    );
    assert_eq!(
        [column(&deep["plan"], "cause"), column(&deep["skipped"], "managed")],
        [json!(["direct", "transitive"]), json!(["c.py"])]
    );
    assert_eq!((batches(&bulk), &bulk["stats"]["freshSkipped"]), (json!([["a.py", "e.py"], ["b.py"]]), &json!(1)));
    assert_eq!(batches(&forced), json!([["a.py"], ["e.py"], ["b.py"], ["c.py"]]));
    assert_eq!(repo.git(&["status", "--porcelain", "--ignored"]), "");

    repo.append("a.py", "B = 2\n");
    repo.write("e.py", "MINE = 1\n");
    let [blocked] = answers(&repo, [("bulk_sync_plan", json!({"force": true}))]);
    assert_eq!(batches(&blocked), json!([]));
    for reason in ["a.py is conflict", "it depends on a.py", "e.py is unmanaged"] {
        assert_has(column(&blocked["skipped"], "reason").to_string(), reason);
    }
}

#[test]
fn specs_are_compared_by_section_and_only_source_is_discovered() {
    let repo = project();
    repo.write(".gitignore", "ignored.py\n");
    for name in ["lib/x.sql", "lib/ignored.py", "lib/test_x.py", "lib/vendor/v.go", "lib/old/o.py", "lib/deep/z.rs"] {
        repo.write(name, "x");
    }
    let found = answers(
        &repo,
        [
            (
                "spec_diff",
                json!({"oldSpec": "## A\r\none\r\n## B\r\ntwo\r\n", "newSpec": "## A\none\n## B\n2\n## C\n"}),
            ),
            ("discover_files", json!({"directory": "lib", "extraExcludes": ["old"]})),
            ("discover_files", json!({"directory": repo.root, "extensions": [".sql", "rs"]})),
        ],
    );
    let diff = json!({"changedSections": ["B", "C"], "unchangedSections": ["A"]});
    assert_eq!(found, [diff, json!(["d.py", "deep/z.rs"]), json!(["lib/deep/z.rs", "lib/x.sql"])]);
}

#[test]
fn a_bad_call_gets_its_reason_and_the_server_goes_on() {
    let repo = project();
    repo.write("a.py.spec.md", "---\ndepends-on: [b.py.spec.md]\n---\nA.");
    let cases = [
        ("resolve_deps", json!({}), "specPath"),
        ("resolve_deps", json!({"specPath": "c.py"}), "cycle"),
        ("ripple_check", json!({"specPaths": ["../x"]}), "outside the project"),
        ("build_order", json!({"cwd": "nowhere"}), "is not a folder"),
        ("build_order", json!({"cwd": repo.home}), "not in an unslop project"),
        ("bulk_sync_plan", json!({"maxBatchSize": 0}), "the arguments are wrong"),
        ("generate", json!({}), "there is no tool"),
    ];
    let seen = session(&repo, &cases.clone().map(|(name, input, _)| (name, input)));
    for (result, (.., reason)) in seen["results"].as_array().unwrap().iter().zip(cases) {
        assert!(result["isError"] == true || result.is_string(), "{result}");
        assert_has(result.to_string(), reason);
    }
    assert_eq!(column(&column(&seen["tools"], "annotations"), "readOnlyHint"), json!(vec![true; 8]));
    assert_eq!(repo.guard(&["mcp"]).ok(), "");
}

#[test]
fn claude_code_has_the_tools_only_once_they_are_added() {
    const TOOL: &str = "mcp__unslop__prunejuice_resolve_deps";
    let mut repo = installed(project());
    repo.variables.push(("ENABLE_TOOL_SEARCH".into(), "false".into()));
    let model = Model::start(|request| match request.turns() {
        0 if request.offers(TOOL) => vec![call(TOOL, json!({"specPath": "b.py"}))],
        0 => say("NO TOOL"),
        _ => say(&request.news()),
    });
    assert_has(repo.converse(&model, "Go", &[]), "NO TOOL");
    Done::from(repo.command(&*CLIENT).args(["mcp", "add", "unslop", "--", "unslop-guard", "mcp"]).output().unwrap())
        .ok();
    assert_has(repo.converse(&model, "Go", &["--allowedTools", TOOL]), r#"["a.py.spec.md"]"#);
}
