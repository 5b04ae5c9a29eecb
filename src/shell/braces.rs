//! Brace expansion: `a{b,c}` and `{1..3}`.

use super::expand::Piece;

/// The most pieces that one word may expand to, over all its alternatives.
const MAX_PIECES: usize = 1 << 20;
const MAX_SEQUENCE: u64 = 10_000;

/// `None` if the result would be too large, or is a sequence of a kind that is not worked out.
pub fn expand(word: Vec<Piece<'_>>) -> Option<Vec<Vec<Piece<'_>>>> {
    let (mut done, mut pending, mut size) = (Vec::new(), vec![word], 0);
    while let Some(word) = pending.pop() {
        let Some((open, cuts)) = first_group(&word) else {
            done.push(word);
            continue;
        };
        let close = cuts[cuts.len() - 1];
        let alternatives = if cuts.len() > 1 {
            let starts = std::iter::once(open).chain(cuts.iter().copied());
            starts.zip(&cuts).map(|(start, &end)| word[start + 1..end].to_vec()).collect()
        } else {
            sequence(&word[open + 1..close])?
        };
        for alternative in alternatives.into_iter().rev() {
            size += word.len() + 1;
            if size > MAX_PIECES {
                return None;
            }
            pending.push([&word[..open], &alternative, &word[close + 1..]].concat());
        }
    }
    Some(done)
}

/// The leftmost group that expands: its `{`, then its commas and its `}`.
fn first_group(word: &[Piece<'_>]) -> Option<(usize, Vec<usize>)> {
    let (mut open, mut first) = (Vec::<(usize, Vec<usize>, bool)>::new(), None::<(usize, Vec<usize>)>);
    for (index, piece) in word.iter().enumerate() {
        match (piece, open.last_mut()) {
            (Piece::Bare('{'), _) => open.push((index, Vec::new(), false)),
            (Piece::Bare(','), Some((_, commas, _))) => commas.push(index),
            (Piece::Bare('.'), Some((_, _, has_dots))) => *has_dots |= matches!(word[index - 1], Piece::Bare('.')),
            (Piece::Bare('}'), Some(_)) => {
                let (start, mut cuts, has_dots) = open.pop()?;
                if (has_dots || !cuts.is_empty()) && first.as_ref().is_none_or(|(earlier, _)| start < *earlier) {
                    cuts.push(index);
                    first = Some((start, cuts));
                }
            }
            _ => {}
        }
    }
    first
}

fn sequence<'a>(inside: &[Piece<'a>]) -> Option<Vec<Vec<Piece<'a>>>> {
    let text: String =
        inside.iter().map(|p| if let Piece::Bare(c) = p { Some(*c) } else { None }).collect::<Option<_>>()?;
    let number = |text: &str| text.parse::<u32>().ok().filter(|number| number.to_string() == text);
    let (from, to) = text.split_once("..")?;
    let (from, to) = (number(from)?, number(to)?);
    let items = (from..=to).map(|item| item.to_string().chars().map(Piece::Bare).collect());
    (from <= to && u64::from(to - from) < MAX_SEQUENCE).then(|| items.collect())
}
