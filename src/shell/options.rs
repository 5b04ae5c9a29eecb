//! Splits a command line into options and operands, as `getopt_long` would.

use super::Arg;
use super::table::Row;

pub struct Options {
    pub row: &'static Row,
    /// Each option in order, spelled with its dashes, and its value if it has one.
    pub flags: Vec<(String, Option<Arg>)>,
    pub operands: Vec<Arg>,
    /// An unknown word stood where it could have been an option.
    pub may_hide_flags: bool,
}

/// Whether a space-separated list names the option. A long option may be abbreviated, unless the
/// abbreviation is itself an option of the program.
fn lists(row: &Row, list: &str, flag: &str) -> bool {
    let has = |list: &str| list.split(' ').any(|name| name == flag);
    has(list)
        || (flag.len() > 2
            && flag.starts_with("--")
            && list.split(' ').any(|name| name.starts_with(flag))
            && ![row.values, row.reading, row.writing, row.switches].into_iter().any(has))
}

impl Options {
    pub fn parse(row: &'static Row, words: &[Arg]) -> Self {
        let takes_value = |flag: &str| [row.values, row.reading, row.writing].iter().any(|list| lists(row, list, flag));
        let mut options = Self { row, flags: Vec::new(), operands: Vec::new(), may_hide_flags: false };
        let mut words = words.iter();
        while let Some(word) = words.next() {
            let mut next = || words.next().cloned().or(Some(Some(String::new())));
            match word.as_deref() {
                Some("--") => break,
                Some(long) if long.starts_with("--") => options.flags.push(match long.split_once('=') {
                    Some((flag, value)) => (flag.to_owned(), Some(Some(value.to_owned()))),
                    None => (long.to_owned(), if takes_value(long) { next() } else { None }),
                }),
                Some(cluster) if cluster.len() > 1 && cluster.starts_with('-') => {
                    for (at, letter) in cluster.char_indices().skip(1) {
                        let (flag, rest) = (format!("-{letter}"), &cluster[at + letter.len_utf8()..]);
                        let value = match rest {
                            "" if takes_value(&flag) => next(),
                            _ if takes_value(&flag) || lists(row, row.attached, &flag) => Some(Some(rest.to_owned())),
                            _ => None,
                        };
                        let ends_cluster = value.is_some();
                        options.flags.push((flag, value));
                        if ends_cluster {
                            break;
                        }
                    }
                }
                _ => {
                    options.may_hide_flags |= word.is_none();
                    options.operands.push(word.clone());
                    if row.stops_at_operand {
                        break;
                    }
                }
            }
        }
        options.operands.extend(words.cloned());
        options.may_hide_flags |= options.flags.iter().any(|(_, value)| *value == Some(None));
        options
    }

    pub fn has(&self, names: &str) -> bool {
        self.flags.iter().any(|(flag, _)| lists(self.row, names, flag))
    }

    /// Like [`Self::has`], without abbreviations.
    pub fn has_exactly(&self, names: &str) -> bool {
        self.flags.iter().any(|(flag, _)| names.split(' ').any(|name| name == flag))
    }

    /// Whether every option is one of these, spelled in full.
    pub fn has_only(&self, names: &str) -> bool {
        self.flags.iter().all(|(flag, _)| names.split(' ').any(|name| name == flag))
    }

    pub fn values<'a>(&'a self, names: &'a str) -> impl Iterator<Item = &'a Arg> {
        self.flags.iter().filter(move |(flag, _)| lists(self.row, names, flag)).filter_map(|(_, value)| value.as_ref())
    }

    /// The last value of an option, if the option is given.
    pub fn value(&self, names: &str) -> Option<Arg> {
        self.values(names).last().cloned()
    }
}
