//! `harden`, `promote`, `coherence` and `crystallize`.

use crate::support::play::{STRATEGY, except, script};
use crate::support::{Repo, assert_has, assert_lacks};

#[test]
fn harden_applies_only_the_rules_that_are_accepted_and_never_builds() {
    let repo = Repo::for_scripts(&["a", "b:a"]);
    repo.generate(script).done();
    let rules = "- {title: One, observation: x, rule: FIRSTRULE}\n- {title: Two, observation: y, rule: SECONDRULE}\n";
    let played = repo.interview(
        &["start", "harden", "."],
        &["skip", "accept", "accept", "skip"],
        except(script, "report", rules),
    );
    assert_has(played.done(), "a.sh.spec.md: 1 rule added");
    assert_eq!(played.roles(), ["architect"; 2]);
    assert_lacks(played.shown_to("architect"), "echo");
    let has = |spec: &str| {
        ["FIRSTRULE", "SECONDRULE"].map(|rule| repo.git(&["show", &format!("HEAD:{spec}")]).contains(rule))
    };
    assert_eq!(
        (has("a.sh.spec.md"), has("b.sh.spec.md"), repo.state("a.sh")),
        ([false, true], [true, false], "stale".into())
    );

    let played =
        repo.interview(&["start", "harden", "a.sh", "--promote"], &["approve"], except(script, "report", "[]"));
    assert_has(played.done(), "a.sh.impl.md is committed");
    assert_eq!(repo.guard(&["run", "start", "harden"]).code, 2);
}

#[test]
fn promote_describes_existing_code_and_keeps_what_people_declared() {
    let repo = Repo::for_scripts(&["a"]);
    assert_has(repo.play(&["start", "promote", "a.sh"], script).failed(), "no code to describe");
    repo.generate(except(script, "source", "name=$(basename a.sh) && echo $name\n")).done();
    let pasting = except(script, "impl", "## Strategy\nname=$(basename a.sh) && echo $name\n");
    assert_has(repo.play(&["start", "promote", "a.sh"], pasting).failed(), "copies these lines");

    repo.write("a.sh.impl.md", "---\ncomplexity: low # mine\nephemeral: true\n---\nOld\n");
    let played = repo.interview(&["start", "promote", "a.sh"], &["revise Say more", "approve"], script);
    assert_has(played.shown_to("archaeologist"), "Say more");
    assert_eq!(
        repo.read("a.sh.impl.md"),
        format!("---\ncomplexity: low # mine\nephemeral: false\nsource-spec: \"a.sh.spec.md\"\n---\n{STRATEGY}")
    );
    assert_eq!((repo.guard(&["check"]).code, repo.git(&["status", "--porcelain"])), (0, String::new()));
}

#[test]
fn coherence_compares_along_edges_and_stops_on_a_cycle() {
    let repo = Repo::for_scripts(&["a", "b:a", "c:b", "alone"]);
    let agents = except(script, "report", "- {files: [a, b], contradiction: Seconds or minutes}");
    let played = repo.play(&["start", "coherence"], &agents);
    assert_has(played.done(), "b.sh.spec.md: 1 contradiction\n  - a, b: Seconds or minutes\nc.sh.spec.md");
    assert_eq!(repo.play(&["start", "coherence", "a.sh"], &agents).roles().len(), 1);
    assert_has(repo.play(&["start", "coherence", "alone.sh"], &agents).done(), "nothing to compare");
    assert_has(repo.play(&["start", "coherence", "a.sh"], script).failed(), "was not written");
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
    repo.replace("a.sh.spec.md", "[]", "[c.sh.spec.md]");
    assert_has(repo.play(&["start", "coherence"], &agents).failed(), "cycle");
}

#[test]
fn crystallize_writes_the_approved_patterns_that_enough_specs_share() {
    let repo = Repo::for_scripts(&["a", "b", "c"]);
    let pattern = |name: &str, specs: &str| {
        format!(
            "- {{name: {name}, description: 'x: y', specs: [{specs}], guidance: SKILLWORD, applies-to: ['*.sh']}}\n"
        )
    };
    let start = |report: &str, answers: &[&str]| {
        repo.interview(&["start", "crystallize"], answers, except(script, "report", report))
    };
    assert_has(start(&pattern("../up", "a.sh.spec.md"), &[]).failed(), "is not a name");
    assert_has(start(&pattern("x", "d.sh.spec.md"), &[]).failed(), "is not the project path");
    assert_has(repo.play(&["start", "crystallize", "--threshold", "4"], script).done(), "needs 4 specs");

    let report = pattern("naming", "a.sh.spec.md, b.sh.spec.md, c.sh.spec.md")
        + &pattern("rare", "a.sh.spec.md, a.sh.spec.md, b.sh.spec.md");
    start(&report, &["approve"]).done();
    assert_eq!(repo.git(&["status", "--porcelain", "--untracked-files=all"]), "?? .unslop/skills/naming/SKILL.md");
    assert_has(repo.play(&["start", "sync", "a.sh"], script).shown_to("builder"), "SKILLWORD");
}
