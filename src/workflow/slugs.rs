//! What the names that are made from a title share.

/// The title's words in lower case. Whatever is not `is_kept` parts them.
pub fn words(title: &str, is_kept: impl Fn(char) -> bool) -> Vec<String> {
    title.to_lowercase().split(|c| !is_kept(c)).filter(|word| !word.is_empty()).map(str::to_owned).collect()
}
