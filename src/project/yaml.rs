//! The one place that reads YAML.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer, StrDeserializer};
use serde::de::{self, Deserialize, DeserializeOwned, Deserializer, Visitor};

use super::Problem;

pub const MAX_BYTES: usize = 1 << 20;
/// The scanner's work grows with the square of the bracket depth.
pub const MAX_BRACKET_DEPTH: usize = 128;

/// Parses `yaml`, which starts on the first line of `file`.
pub fn parse<T: DeserializeOwned>(file: &str, yaml: &str) -> Result<T, Problem> {
    if yaml.len() > MAX_BYTES {
        return Err(Problem::new(file, 1, "the YAML is larger than the limit of 1 MiB", "shorten it"));
    }
    if let Some(offset) = too_deep(yaml) {
        let message = format!("brackets nest deeper than the limit of {MAX_BRACKET_DEPTH}");
        return Err(Problem::new(file, super::text::line_at(yaml.as_bytes(), offset), message, "flatten the value"));
    }
    let is_too_wide = |error: &serde_yaml::Error| error.to_string().contains("128, expected any YAML value");
    let parsed = serde_yaml::from_str(yaml).or_else(|error| {
        if is_too_wide(&error) { serde_yaml::from_str(&with_wide_integers_quoted(yaml)) } else { Err(error) }
    });
    parsed.map_err(|error| {
        let message = error.to_string();
        let line = repeated_key_line(yaml, &message).or(error.location().map(|location| location.line()));
        Problem::new(file, line.unwrap_or(1), format!("bad YAML: {message}"), hint_for(&message))
    })
}

/// The library's values hold no integer past 64 bits, though YAML and the languages that specs describe do.
fn with_wide_integers_quoted(yaml: &str) -> String {
    let ends_scalar = |c: char| c.is_whitespace() || "[]{},".contains(c);
    let quoted = |piece: &str| {
        let word = piece.trim_end_matches(ends_scalar);
        let number = word
            .strip_prefix("0x")
            .map_or_else(|| word.parse::<f64>().ok(), |hex| Some(u128::from_str_radix(hex, 16).ok()? as f64));
        let is_wide =
            number.is_some_and(|number| number.abs() >= i64::MAX as f64) && word.len() > 18 && !word.contains('.');
        if is_wide { format!("'{word}'{}", &piece[word.len()..]) } else { piece.to_owned() }
    };
    yaml.split_inclusive(ends_scalar).map(quoted).collect()
}

/// A list that may be empty, or stand under `key`.
pub fn list<T: DeserializeOwned>(file: &str, yaml: &str, key: &str) -> Result<Vec<T>, Problem> {
    let items = match yaml.lines().any(|line| starts_entry(line, key)) || yaml.trim_start().starts_with('{') {
        true => parse::<std::collections::BTreeMap<String, Option<Vec<T>>>>(file, yaml)?.into_values().next().flatten(),
        false => parse(file, yaml)?,
    };
    Ok(items.unwrap_or_default())
}

fn too_deep(yaml: &str) -> Option<usize> {
    let mut depth = 0_usize;
    yaml.bytes().position(|byte| {
        match byte {
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > MAX_BRACKET_DEPTH
    })
}

/// The library places a repeated key at the start of its mapping.
fn repeated_key_line(yaml: &str, message: &str) -> Option<usize> {
    let key = message.strip_prefix("duplicate field `")?.split('`').next()?;
    yaml.lines().enumerate().filter(|(_, line)| starts_entry(line, key)).nth(1).map(|(index, _)| index + 1)
}

/// Whether the line opens the top-level entry `key`, however it is spelled.
pub fn starts_entry(line: &str, key: &str) -> bool {
    top_level_key(line).is_some_and(|written| super::text::canonical_key(written.trim_matches(['"', '\'']), '-') == key)
}

fn top_level_key(line: &str) -> Option<&str> {
    line.split_once(':')
        .map(|(written, _)| written.trim_end())
        .filter(|key| key.starts_with(|c: char| c.is_alphabetic() || "\"'".contains(c)))
}

/// The text with each top-level key that has capitals respelled in lower case with hyphens.
pub fn with_lower_case_keys(yaml: &str) -> Cow<'_, str> {
    let odd_key = |line| top_level_key(line).filter(|key| key.contains(|c: char| c.is_ascii_uppercase()));
    if yaml.lines().all(|line| odd_key(line).is_none()) {
        return Cow::Borrowed(yaml);
    }
    let respelled = |line| {
        odd_key(line).map_or(str::to_owned(line), |key| super::text::canonical_key(key, '-') + &line[key.len()..])
    };
    yaml.split_inclusive('\n').map(respelled).collect()
}

fn hint_for(message: &str) -> &'static str {
    if message.contains("duplicate") {
        "keep one of the two entries; `_` and `-` in a key mean the same"
    } else if message.contains("mapping values are not allowed") || message.contains("cannot start any token") {
        "indent with spaces, and quote a value that holds `: ` or starts with a backtick or `@`"
    } else if message.contains("invalid type") || message.contains("missing field") || message.contains("unknown") {
        "give the field the shape that the message names"
    } else {
        "check the indentation, and that each quote and bracket is closed"
    }
}

/// Reads a list that may also be written as its single item, or left empty.
pub fn one_or_many<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Vec<T>, D::Error> {
    struct Items<T>(PhantomData<T>);

    impl<'de, T: Deserialize<'de>> Visitor<'de> for Items<T> {
        type Value = Vec<T>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a list")
        }

        fn visit_unit<E: de::Error>(self) -> Result<Vec<T>, E> {
            Ok(Vec::new())
        }

        fn visit_str<E: de::Error>(self, text: &str) -> Result<Vec<T>, E> {
            if text.is_empty() { Ok(Vec::new()) } else { Ok(vec![T::deserialize(StrDeserializer::new(text))?]) }
        }

        fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<Vec<T>, A::Error> {
            Ok(vec![T::deserialize(MapAccessDeserializer::new(map))?])
        }

        fn visit_seq<A: de::SeqAccess<'de>>(self, items: A) -> Result<Vec<T>, A::Error> {
            Vec::deserialize(SeqAccessDeserializer::new(items))
        }
    }

    deserializer.deserialize_any(Items(PhantomData))
}

/// Reads a number or a boolean, quoted or not.
pub fn unquoted<'de, D: Deserializer<'de>, T: std::str::FromStr<Err: fmt::Display>>(
    deserializer: D,
) -> Result<T, D::Error> {
    let written = prose(&Value::deserialize(deserializer)?);
    written.parse().map_err(|error| de::Error::custom(format!("`{written}`: {error}")))
}

/// Reads any value as one line of text.
pub fn as_prose<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    Ok(Some(prose(&Value::deserialize(deserializer)?)).filter(|text| !text.is_empty()))
}

pub fn written(value: &impl serde::Serialize) -> anyhow::Result<String> {
    Ok(serde_yaml::to_string(value)?)
}

/// One item of a block list, without its empty fields.
pub fn list_item(indent: &str, item: &impl serde::Serialize) -> anyhow::Result<String> {
    let mut value = serde_yaml::to_value(item)?;
    value.as_mapping_mut().into_iter().for_each(|fields| fields.retain(|_, field| !field.is_null()));
    Ok(serde_yaml::to_string(&[value])?.lines().map(|line| format!("{indent}{line}\n")).collect())
}

/// Any YAML value, for documents whose shape is open.
pub type Value = serde_yaml::Value;

/// The words of a value as one line of prose. `- note: text` is a mapping to YAML and a sentence to its author.
pub fn prose(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::Bool(flag) => flag.to_string(),
        Value::Number(number) => number.to_string(),
        Value::String(text) => text.split_whitespace().collect::<Vec<_>>().join(" "),
        Value::Sequence(items) => items.iter().map(prose).collect::<Vec<_>>().join(", "),
        Value::Mapping(entries) => entries
            .iter()
            .map(|(key, value)| format!("{}: {}", prose(key), prose(value)))
            .collect::<Vec<_>>()
            .join(", "),
        Value::Tagged(tagged) => prose(&tagged.value),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_integer_of_any_width_is_read() {
        let yaml = "a: 59999999999999999940\nb: [1,-9223372036854775809, 0x1ffffffffffffffff]\n";
        let expected = "a: 59999999999999999940, b: 1, -9223372036854775809, 0x1ffffffffffffffff";
        assert_eq!(prose(&parse("", yaml).unwrap()), expected);
    }
}
