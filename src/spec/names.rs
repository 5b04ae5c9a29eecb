//! What a file's name says about it.

use crate::project::RepoPath;

pub const SPEC: &str = ".spec.md";
pub const UNIT_SPEC: &str = ".unit.spec.md";
pub const DRAFT: &str = ".spec.md.proposed";
pub const CONCRETE: &str = ".impl.md";
pub const BEHAVIOUR: &str = ".behaviour.yaml";
pub const CHANGES: &str = ".change.md";

/// The spec's path without `.spec.md`: its default target, and the stem of its sidecars.
pub fn subject(spec: &RepoPath) -> RepoPath {
    spec.without_suffix(SPEC).unwrap_or_else(|| spec.clone())
}

pub fn concrete_beside(spec: &RepoPath) -> RepoPath {
    subject(spec).with_suffix(CONCRETE)
}

/// Whether any common test runner would take the file for a test or its support.
pub fn is_test(path: &RepoPath) -> bool {
    let folder = path.parent();
    let in_test_folder =
        folder.as_str().split('/').any(|name| matches!(name, "test" | "tests" | "__tests__" | "spec" | "testdata"));
    let stem = path.stem();
    in_test_folder
        || stem.starts_with("test_")
        || matches!(stem, "conftest" | "tests")
        || ["_test", "_tests", "_spec", ".test", ".spec", "Test", "Tests"].iter().any(|ending| stem.ends_with(ending))
}

/// Whether it is in a language that has test runners of its own.
pub fn is_program(path: &RepoPath) -> bool {
    const PROGRAMS: &str = "py js jsx mjs cjs ts tsx mts rs go rb java kt swift c cpp cs php ex exs lua hs scala dart";
    PROGRAMS.split(' ').any(|known| known == path.extension())
}

pub fn is_same_language(one: &RepoPath, other: &RepoPath) -> bool {
    const FAMILIES: [&str; 6] = ["js jsx mjs cjs", "ts tsx mts cts", "yaml yml", "sh bash", "html htm", "cpp cc cxx"];
    let is_in = |family: &str, path: &RepoPath| family.split(' ').any(|known| known == path.extension());
    one.extension() == other.extension() || FAMILIES.iter().any(|family| is_in(family, one) && is_in(family, other))
}
