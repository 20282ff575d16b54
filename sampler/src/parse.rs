//! Values as people type them. Each parser's error says what a valid value looks like.

use std::ops::RangeInclusive;
use std::path::PathBuf;

pub fn excerpt(text: &str) -> &str {
    &text[..text.floor_char_boundary(80)]
}

pub fn choice<T: Copy>(text: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let found = choices.iter().find(|(name, _)| match *name {
        "on" => is_among(text, &ON),
        "off" => is_among(text, &OFF),
        name => name.eq_ignore_ascii_case(text),
    });
    let names = || Vec::from_iter(choices.iter().map(|(name, _)| *name)).join(", ");
    found.map(|(_, value)| *value).ok_or_else(|| format!("one of {}", names()))
}

const ON: [&str; 4] = ["on", "true", "yes", "1"];
const OFF: [&str; 5] = ["off", "false", "no", "none", "0"];

fn is_among(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| word.eq_ignore_ascii_case(text))
}

pub fn switch(text: &str) -> Result<bool, String> {
    let is_on = is_among(text, &ON);
    (is_on || is_among(text, &OFF)).then_some(is_on).ok_or_else(|| "one of on, off".into())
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

/// `0` is left to `parse`, as it may be a port.
pub fn off_or<T>(text: &str, parse: fn(&str) -> Result<T, String>) -> Result<Option<T>, String> {
    if text != "0" && is_among(text, &OFF) {
        return Ok(None);
    }
    parse(text).map(Some).map_err(|valid| format!("off or {valid}"))
}

/// People mean something else by these than a file.
const NO_NAMES: [&str; 7] = ["-", "disable", "disabled", "enable", "enabled", "null", "stdout"];

/// Whether a path goes on after the name of one of our files, as if with another entry.
fn has_entry_inside(path: &str) -> bool {
    let is_entry = |rest: &str| {
        rest.starts_with(';')
            || rest.contains('=')
                && !rest.starts_with(['/', '.'])
                && !rest.starts_with(char::is_alphanumeric)
    };
    [".tsc", ".json", ".prom"]
        .iter()
        .any(|end| path.split_once(end).is_some_and(|(_, rest)| is_entry(rest)))
}

/// A word for on or off names no file.
pub fn off_or_path(text: &str) -> Result<Option<PathBuf>, String> {
    match switch(text) {
        Ok(false) => Ok(None),
        Err(_) if has_entry_inside(text) => {
            Err("off or a path; put a comma between entries".into())
        }
        Err(_) if !is_among(text, &NO_NAMES) && !text.starts_with('=') => off_or(text, path),
        _ => Err(format!("off or a path; for a file of that name, ./{text}")),
    }
}

/// Made absolute at once, since the host may change its folder later. A shell expands no `~` in the
/// middle of a list, so that is done here. On Android, a relative path starts at the app's cache folder.
pub fn path(text: &str) -> Result<PathBuf, String> {
    const MAX_PATH_BYTES: usize = 4096;
    let path = PathBuf::from(text.replace("%p", &std::process::id().to_string()));
    let path = match path.strip_prefix("~") {
        Ok(rest) => {
            std::env::home_dir().ok_or("a path without ~, as there is no home folder")?.join(rest)
        }
        Err(_) if text.starts_with(['~', '$']) => {
            return Err("a path; of a shell's short forms, only ~/ is expanded".into());
        }
        Err(_) if text.starts_with(is_quote) || text.ends_with(is_quote) => {
            return Err("a path with both its quotes, or none".into());
        }
        Err(_) => crate::android::cache_folder().unwrap_or_default().join(path),
    };
    (std::path::absolute(path).ok().filter(|_| text.len() < MAX_PATH_BYTES))
        .ok_or_else(|| format!("a path of under {MAX_PATH_BYTES} bytes"))
}

/// Word processors and chat programs turn the plain ones into these.
const QUOTES: [(char, char); 4] = [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’')];

fn is_quote(character: char) -> bool {
    QUOTES.iter().any(|(open, close)| [open, close].contains(&&character))
}

/// What is inside the quotes that `text` starts with, and what follows them.
pub fn quoted(text: &str) -> Option<(&str, &str)> {
    QUOTES.iter().find_map(|(open, close)| text.strip_prefix(*open)?.split_once(*close))
}

/// Without the white space and the one pair of quotes round it.
pub fn bare(text: &str) -> &str {
    let text = text.trim_matches(|it: char| it.is_whitespace() || it == '\u{feff}');
    quoted(text).filter(|(_, rest)| rest.is_empty()).map_or(text, |(inside, _)| inside)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_words_for_on_and_off_hold_among_other_choices() {
        let choices = [("on", 1), ("always", 2), ("off", 0)];
        for (text, value) in [("Yes", 1), ("1", 1), ("ALWAYS", 2), ("none", 0), ("0", 0)] {
            assert_eq!(super::choice(text, &choices), Ok(value));
        }
        assert_eq!(super::choice("yes", &choices[1..]), Err("one of always, off".into()));
    }
}
