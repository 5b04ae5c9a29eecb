//! Taking turns with a baseline, and the projects to time in.

use std::process::{Command, Stdio};
use std::time::Instant;

use crate::support::{Repo, header};

/// Each group that names a size runs at both.
pub const SIZES: [usize; 2] = [20, 10_000];

pub fn milliseconds(command: &mut Command) -> f64 {
    let start = Instant::now();
    let status = command.stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap();
    assert!(matches!(status.code(), Some(0 | 1)), "{command:?}: {status}");
    start.elapsed().as_secs_f64() * 1e3
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

pub fn report(name: &str, pairs: Vec<(f64, f64)>, baseline: &str) {
    let (ours, theirs): (Vec<f64>, Vec<f64>) = pairs.into_iter().unzip();
    let (ours, theirs) = (median(ours), median(theirs));
    println!("{name:58} {ours:9.2} ms {:6.2} x {baseline}", ours / theirs);
}

pub fn compare(
    name: &str,
    rounds: usize,
    mut ours: impl FnMut() -> f64,
    baseline: &str,
    mut theirs: impl FnMut() -> f64,
) {
    report(name, (0..rounds).map(|_| (ours(), theirs())).collect(), baseline);
}

/// Specs of about 1.5 KB with up to three dependencies, and files of 2 to 20 KB. One in ten is stale or edited.
pub fn project(specs: usize) -> Repo {
    let (repo, mut rng) = (Repo::for_scripts(&[]), fastrand::Rng::with_seed(1));
    let name = |number: usize| format!("src/p{}/m{}/f{number}.py", number / 100, number / 10 % 10);
    for number in 0..specs {
        let dependencies: String =
            (0..rng.usize(..4).min(number)).map(|_| format!("  - {}.spec.md\n", name(rng.usize(..number)))).collect();
        let spec = format!(
            "---\nintent: Scale {number}\ndepends-on:\n{dependencies}---\n## Behaviour\n{}",
            "- A step scales its input by a factor.\n".repeat(rng.usize(10..60))
        );
        let body = "def step(x: int) -> int:\n    return x * 7\n".repeat(rng.usize(50..480));
        let change = |chosen: usize| if number % 20 == chosen { "changed\n" } else { "" };
        repo.write(name(number), header("#", &format!("{}.spec.md", name(number)), &spec, &body) + &body + change(1));
        repo.write(format!("{}.spec.md", name(number)), spec + change(2));
    }
    repo
}

pub fn floor(repo: &Repo) -> f64 {
    milliseconds(&mut repo.command("/bin/true"))
}
