//! Splits a list of settings into its entries.
//!
//! A comma always parts two. A semicolon or white space may be part of a path, and so parts two only
//! where the next looks like an entry. Nothing inside quotes parts any.

use super::table::ROWS;
use crate::parse::{bare, quoted};

fn is_gap(character: char) -> bool {
    character == ';' || character.is_whitespace()
}

pub(super) fn entries(list: &str) -> impl Iterator<Item = &str> {
    let mut rest = bare(list);
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|it| it == ',' || is_gap(it));
        let entry;
        (entry, rest) = rest.split_at(entry_bytes(rest));
        (!entry.is_empty()).then(|| bare(entry.trim_end_matches(is_gap)))
    })
}

fn entry_bytes(list: &str) -> usize {
    let value = list
        .split_once('=')
        .filter(|(key, _)| !key.contains(','))
        .map(|(_, value)| value.trim_start());
    let after_quotes = |text| quoted(text).map(|(_, rest)| rest);
    let open = after_quotes(list).or(value.and_then(after_quotes)).unwrap_or(list);
    let until_comma = open.split(',').next().unwrap_or_default();
    // Only the first of several gaps in a row is looked past, so that this takes linear time.
    let mut was_gap = false;
    let mut gaps = until_comma
        .char_indices()
        .filter(|(_, it)| !std::mem::replace(&mut was_gap, is_gap(*it)) && is_gap(*it));
    let next = gaps.find(|(at, _)| starts_an_entry(&until_comma[*at..]));
    list.len() - open.len() + next.map_or(until_comma.len(), |(at, _)| at)
}

/// `text` begins with a gap.
fn starts_an_entry(text: &str) -> bool {
    let word = text.trim_start_matches(is_gap).trim_start_matches(['"', '\'']);
    let (key, rest) = word.split_at(
        word.find(|it: char| !it.is_ascii_alphanumeric() && it != '_').unwrap_or(word.len()),
    );
    let Some(value) = rest.trim_start().strip_prefix('=').filter(|_| !key.is_empty()) else {
        return false;
    };
    // A misspelt key gets its message, where it cannot be the rest of a path.
    let is_path_like = || value.split(is_gap).next().is_some_and(|it| it.contains(['/', '.']));
    ROWS.iter().any(|row| row.key.eq_ignore_ascii_case(key))
        || text.starts_with(';')
        || !is_path_like()
}
