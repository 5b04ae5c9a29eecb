//! Content hashes: the first 12 hex digits of SHA-256.

use bstr::ByteSlice;
use sha2::{Digest, Sha256};

use crate::project::text;

/// The hash that headers store: of the text without a BOM, with LF endings, trimmed.
pub fn of(bytes: &[u8]) -> String {
    exact(trim(&text::normalise(bytes)))
}

/// The hash of the bytes as they are.
pub fn exact(bytes: &[u8]) -> String {
    hex(&Sha256::digest(bytes)[..6])
}

pub fn hex(bytes: &[u8]) -> String {
    let digit = |nibble: u8| char::from(b"0123456789abcdef"[usize::from(nibble)]);
    bytes.iter().flat_map(|byte| [digit(byte >> 4), digit(byte & 15)]).collect()
}

/// Whether `stored` is the hash of this text in any form that an unslop tool has written.
pub fn matches(stored: &str, bytes: &[u8]) -> bool {
    let is_hash_of = |form: &[u8]| exact(form).eq_ignore_ascii_case(stored);
    let normal = text::normalise(bytes);
    let was_normal = normal.len() == bytes.len();
    is_hash_of(trim(&normal))
        || is_hash_of(&normal)
        || (!was_normal && is_hash_of(bytes))
        || (bytes.starts_with(text::BOM) && is_hash_of(trim(&[text::BOM, &normal].concat())))
}

/// Trims as Python does, because the format was defined by a Python program.
fn trim(bytes: &[u8]) -> &[u8] {
    bytes.trim_with(|c| c.is_whitespace() || ('\x1c'..='\x1f').contains(&c))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn endings_bom_and_outer_space_do_not_count() {
        assert_eq!(of(b"abc"), "ba7816bf8f01");
        assert_eq!(of("\u{feff} a\r\nb\rc\x1f\u{a0}\n".as_bytes()), of(b"a\nb\nc"));
    }

    #[test]
    fn untrimmed_and_raw_hashes_are_accepted() {
        assert!(matches(&exact(b"a\nb\n"), b"a\r\nb\r\n"));
        assert!(matches(&exact(b"a\r\nb\r\n"), b"a\r\nb\r\n"));
        assert!(matches(&exact("\u{feff}a".as_bytes()), "\u{feff}a\n".as_bytes()));
        assert!(!matches(&of(b"a\nb"), b"a\n b"));
    }
}
