//! The stamp that binds a generated file to its spec: its text, its place and its hashes.

pub mod comment;
pub mod hash;
mod parse;
mod preamble;
pub mod store;
mod write;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use parse::{HEAD_BYTES, Located, has_merge_conflict};
pub use write::{Stamped, stamp, strip};

/// What a header records.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Header {
    pub spec: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spec_hash: Option<String>,
    /// The hash of a source file's body.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_hash: Option<String>,
    /// The hash of a test file's body. Test headers have no `output-hash`; that is how tools tell them apart.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tests_hash: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub principles_hash: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub generated: Option<String>,
    /// The hash of the lines that must stand above the header, such as a shebang.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preamble_hash: Option<String>,
    /// The hash of each concrete spec that supplied strategy.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub concrete_manifest: BTreeMap<String, String>,
    /// An older form of the manifest: one hash over all providers. Read, never written.
    #[serde(skip)]
    pub concrete_deps_hash: Option<String>,
    /// The line of the whole file at which the protected tail starts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub managed_end_line: Option<usize>,
}

impl Header {
    pub fn body_hash(&self) -> Option<&str> {
        self.output_hash.as_deref().or(self.tests_hash.as_deref())
    }
}

/// Which of the two kinds of header a file gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Product {
    Source,
    Tests,
}
