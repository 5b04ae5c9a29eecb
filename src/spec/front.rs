//! Frontmatter. Every scalar is read as the text that was written, so an all-digit hash stays whole.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::project::Problem;
use crate::project::config::Complexity;
use crate::project::yaml::{self, one_or_many};

/// A normalised Markdown text, cut at the end of its frontmatter.
pub struct Parts<'a> {
    /// From the start of the text up to the closing `---`. Empty without frontmatter.
    pub yaml: &'a str,
    pub body: &'a str,
}

impl<'a> Parts<'a> {
    pub fn split(file: &str, text: &'a str) -> Result<Self, Problem> {
        let is_fence = |line: &str| line.trim_end() == "---";
        let mut lines = text.split_inclusive('\n').scan(0, |offset, line| {
            *offset += line.len();
            Some((*offset - line.len(), line))
        });
        if !lines.find(|(_, line)| !line.trim().is_empty()).is_some_and(|(_, line)| is_fence(line)) {
            return Ok(Self { yaml: "", body: text });
        }
        let (start, fence) = lines
            .find(|(_, line)| is_fence(line))
            .ok_or_else(|| Problem::new(file, 1, "the frontmatter is never closed", "end it with a line `---`"))?;
        Ok(Self { yaml: &text[..start], body: &text[start + fence.len()..] })
    }

    pub fn fields<T: DeserializeOwned + Default>(&self, file: &str) -> Result<T, Problem> {
        if self.yaml.is_empty() {
            return Ok(T::default());
        }
        Ok(yaml::parse::<Option<T>>(file, &yaml::with_lower_case_keys(self.yaml))?.unwrap_or_default())
    }
}

/// The line of the first `value` at or below the frontmatter's entry `key`.
pub fn line_of(text: &str, key: &str, value: &str) -> usize {
    let entry = text.lines().position(|line| yaml::starts_entry(line, key)).unwrap_or(0);
    let mentions = |line: &str| line.split([',', '[', ']']).any(|item| names_value(item, value));
    1 + entry + text.lines().skip(entry).position(mentions).unwrap_or(0)
}

fn names_value(item: &str, value: &str) -> bool {
    let item = item.split(" #").next().unwrap_or_default().trim_end().trim_end_matches(['"', '\'', '`']);
    item.strip_suffix(value).is_some_and(|before| before.is_empty() || before.ends_with([' ', '"', '\'', '`']))
}

/// The frontmatter of a `*.spec.md`. Other fields are ignored.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "kebab-case", expecting = "`key: value` lines")]
pub struct SpecFields {
    pub intent: Option<String>,
    #[serde(alias = "intent_approved")]
    pub intent_approved: Option<String>,
    #[serde(alias = "intent_hash")]
    pub intent_hash: Option<String>,
    #[serde(alias = "depends_on", deserialize_with = "one_or_many")]
    pub depends_on: Vec<String>,
    #[serde(alias = "managed_file")]
    pub managed_file: Option<String>,
    #[serde(alias = "non_goals", deserialize_with = "one_or_many")]
    pub non_goals: Vec<yaml::Value>,
    #[serde(alias = "needs_review")]
    pub needs_review: Option<String>,
    #[serde(alias = "review_acknowledged")]
    pub review_acknowledged: Option<String>,
    #[serde(deserialize_with = "one_or_many")]
    pub uncertain: Vec<Question>,
    #[serde(deserialize_with = "one_or_many")]
    pub discovered: Vec<Question>,
    #[serde(alias = "distilled_from", deserialize_with = "one_or_many")]
    pub distilled_from: Vec<Provenance>,
    #[serde(alias = "absorbed_from", deserialize_with = "one_or_many")]
    pub absorbed_from: Vec<Provenance>,
    #[serde(alias = "exuded_from", deserialize_with = "one_or_many")]
    pub exuded_from: Vec<Provenance>,
    #[serde(alias = "provenance_history", deserialize_with = "one_or_many")]
    pub provenance_history: Vec<Provenance>,
    #[serde(deserialize_with = "one_or_many")]
    pub rejected: Vec<Rejection>,
    #[serde(alias = "constitutional_overrides", deserialize_with = "one_or_many")]
    pub constitutional_overrides: Vec<Override>,
    #[serde(alias = "spec_changelog", deserialize_with = "one_or_many")]
    pub spec_changelog: Vec<ChangelogEntry>,
    #[serde(deserialize_with = "complexity")]
    pub complexity: Option<Complexity>,
    #[serde(alias = "blocked_by", deserialize_with = "one_or_many")]
    pub blocked_by: Vec<Permit>,
    #[serde(alias = "protected_regions", deserialize_with = "one_or_many")]
    pub protected_regions: Vec<ProtectedRegion>,
}

/// Fields that record a spec's history and say nothing about the code.
pub const BOOKKEEPING: [&str; 12] = [
    "intent-approved",
    "intent-hash",
    "needs-review",
    "review-acknowledged",
    "uncertain",
    "distilled-from",
    "absorbed-from",
    "exuded-from",
    "provenance-history",
    "rejected",
    "spec-changelog",
    "constitutional-overrides",
];

impl SpecFields {
    /// The field that says the spec was derived from files that once existed.
    pub fn active_provenance(&self) -> Option<&'static str> {
        let fields = [
            ("distilled-from", &self.distilled_from),
            ("absorbed-from", &self.absorbed_from),
            ("exuded-from", &self.exuded_from),
        ];
        fields.into_iter().find(|(_, sources)| !sources.is_empty()).map(|(field, _)| field)
    }

    /// The upstream hash that the spec has not been reviewed against.
    pub fn open_review(&self) -> Option<&str> {
        let flagged = self.needs_review.as_deref().filter(|hash| !matches!(*hash, "" | "false"));
        flagged.filter(|hash| Some(*hash) != self.review_acknowledged.as_deref())
    }

    pub fn non_goals(&self) -> Vec<String> {
        let confirmed = |goal| yaml::prose(goal).trim_end_matches("(inferred)").trim_end().to_owned();
        self.non_goals.iter().map(confirmed).filter(|goal| !goal.is_empty()).collect()
    }
}

/// The frontmatter of a `*.impl.md`. Other fields are ignored.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "kebab-case", expecting = "`key: value` lines")]
pub struct ConcreteFields {
    #[serde(alias = "source_spec")]
    pub source_spec: Option<String>,
    #[serde(alias = "target_language")]
    pub target_language: Option<String>,
    #[serde(deserialize_with = "one_or_many")]
    pub targets: Vec<Target>,
    pub ephemeral: Option<Flag>,
    #[serde(deserialize_with = "complexity")]
    pub complexity: Option<Complexity>,
    pub extends: Option<String>,
    #[serde(alias = "concrete_dependencies", deserialize_with = "one_or_many")]
    pub concrete_dependencies: Vec<String>,
    #[serde(alias = "blocked_by", deserialize_with = "one_or_many")]
    pub blocked_by: Vec<Permit>,
    #[serde(alias = "protected_regions", deserialize_with = "one_or_many")]
    pub protected_regions: Vec<ProtectedRegion>,
    /// The hash of the body as an agent wrote it. While it matches, a build may replace the file.
    #[serde(alias = "generated_hash")]
    pub generated_hash: Option<String>,
}

/// Older tools let any word stand here, and it decides no state, so an unknown one counts as none.
fn complexity<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<Complexity>, D::Error> {
    let written = yaml::as_prose(deserializer)?.unwrap_or_default().to_lowercase();
    Ok(serde_json::from_value(written.into()).ok())
}

/// A boolean, quoted or not.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Flag(pub bool);

impl TryFrom<String> for Flag {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" => Ok(Self(true)),
            "false" | "no" | "off" => Ok(Self(false)),
            _ => Err(format!("invalid type: {text:?}, expected true or false")),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(untagged, expecting = "invalid type, expected a path, or `path`, `language` and `notes`")]
pub enum Target {
    Path(String),
    Described { path: String, language: Option<String>, notes: Option<String> },
}

impl Target {
    pub fn path(&self) -> &str {
        let (Self::Path(path) | Self::Described { path, .. }) = self;
        path
    }
}

/// Declares a list item that may be written as a mapping, or as just its first field.
macro_rules! item {
    ($(#[$doc:meta])* $name:ident { $first:ident $(| $first_alias:literal)* $(, $(#[$how:meta])? $field:ident $(| $alias:literal)*)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(remote = "Self", default, rename_all = "kebab-case")]
        pub struct $name {
            $(#[serde(alias = $first_alias)])*
            pub $first: String,
            $($(#[$how])? $(#[serde(alias = $alias)])* pub $field: Option<String>,)*
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                struct Item;
                impl<'de> serde::de::Visitor<'de> for Item {
                    type Value = $name;

                    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                        f.write_str(concat!("an item with ", stringify!($first $(, $field)*)))
                    }

                    fn visit_str<E>(self, text: &str) -> Result<$name, E> {
                        Ok($name { $first: text.to_owned(), ..$name::default() })
                    }

                    fn visit_map<A: serde::de::MapAccess<'de>>(self, map: A) -> Result<$name, A::Error> {
                        $name::deserialize(serde::de::value::MapAccessDeserializer::new(map))
                    }
                }
                deserializer.deserialize_any(Item)
            }
        }

        impl Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                Self::serialize(self, serializer)
            }
        }
    };
}

item! {
    /// A doubt or a discovery that awaits a person.
    Question { title, observation, question }
}
item! {
    /// A file or spec that this spec was derived from.
    Provenance { path, hash, r#type, timestamp }
}
item! {
    /// An alternative that was considered and turned down.
    Rejection { title, rationale }
}
item! {
    /// A principle that this spec may break.
    Override { principle, rationale, timestamp }
}
item! {
    /// One approved version of the spec.
    ChangelogEntry { hash | "intent-hash" | "intent_hash", timestamp, operation, prior_hash | "prior_hash" | "prior-intent-hash" | "prior_intent_hash" }
}
item! {
    /// A constraint that cannot be met yet, and from which the Builder may deviate.
    Permit { symbol, reason, resolution, #[serde(deserialize_with = "yaml::as_prose")] affects }
}
item! {
    /// A tail of the managed file that belongs to people.
    ProtectedRegion { marker, position, semantics, starts_at | "starts_at" }
}

impl ProtectedRegion {
    /// The number in `starts-at: "line 847"`.
    pub fn line(&self) -> Option<usize> {
        self.starts_at.as_deref()?.trim().trim_start_matches(char::is_alphabetic).trim().parse().ok()
    }
}
