//! Values as people type them. Each parser's error says what a valid value looks like.

use std::ops::RangeInclusive;
use std::path::PathBuf;

pub fn excerpt(text: &str) -> &str {
    &text[..text.floor_char_boundary(80)]
}

pub fn choice<T: Copy>(text: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let found = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
    let names = || Vec::from_iter(choices.iter().map(|(name, _)| *name)).join(", ");
    found.map(|(_, value)| *value).ok_or_else(|| format!("one of {}", names()))
}

pub fn switch(text: &str) -> Result<bool, String> {
    choice(text, &[("on", true), ("off", false)])
}

pub fn number<T>(text: &str, range: RangeInclusive<T>) -> Result<T, String>
where
    T: std::str::FromStr + PartialOrd + std::fmt::Display,
{
    let kind = if "0.5".parse::<T>().is_ok() { "a number" } else { "a whole number" };
    (text.parse().ok().filter(|value| range.contains(value)))
        .ok_or_else(|| format!("{kind} from {} to {}", range.start(), range.end()))
}

pub fn number_or_auto<T>(text: &str, range: RangeInclusive<T>) -> Result<Option<T>, String>
where
    T: std::str::FromStr + PartialOrd + std::fmt::Display,
{
    if text.eq_ignore_ascii_case("auto") {
        return Ok(None);
    }
    number(text, range).map(Some).map_err(|valid| format!("auto or {valid}"))
}

pub fn off_or<T>(text: &str, parse: fn(&str) -> Result<T, String>) -> Result<Option<T>, String> {
    if text.eq_ignore_ascii_case("off") {
        return Ok(None);
    }
    parse(text).map(Some).map_err(|valid| format!("off or {valid}"))
}

/// Made absolute at once, since the host may change its folder later.
pub fn path(text: &str) -> Result<PathBuf, String> {
    const MAX_PATH_BYTES: usize = 4096;
    let path = text.replace("%p", &std::process::id().to_string());
    (std::path::absolute(path).ok().filter(|_| text.len() < MAX_PATH_BYTES))
        .ok_or_else(|| format!("a path of under {MAX_PATH_BYTES} bytes"))
}
