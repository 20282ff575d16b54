use std::fmt;
use std::sync::Arc;

use super::MAX_TEXT_BYTES;
use crate::parse::{number, switch};

/// A tunable's value, with the values that it may take. `Display` gives text that sets it.
#[derive(Clone, Debug, PartialEq)]
pub enum TunableValue {
    Bool(bool),
    Int { value: i64, min: i64, max: i64 },
    Float { value: f64, min: f64, max: f64 },
    Choice { index: usize, choices: Arc<[String]> },
    Text(Arc<str>),
}

impl TunableValue {
    /// The same tunable with the value that `text` names, or what would be valid.
    pub fn with_text(&self, text: &str) -> Result<Self, String> {
        let word = text.trim();
        Ok(match *self {
            Self::Bool(_) => Self::Bool(switch(word).map_err(|_| self.valid())?),
            Self::Int { min, max, .. } => Self::Int { value: number(word, min..=max)?, min, max },
            Self::Float { min, max, .. } => {
                Self::Float { value: number(word, min..=max)?, min, max }
            }
            Self::Choice { ref choices, .. } => {
                let similar = |it: &String| it.trim().to_lowercase() == word.to_lowercase();
                let exact = choices.iter().position(|it| it == text);
                let index = exact.or_else(|| choices.iter().position(similar));
                Self::Choice { index: index.ok_or_else(|| self.valid())?, choices: choices.clone() }
            }
            Self::Text(_) if text.len() > MAX_TEXT_BYTES => return Err(self.valid()),
            Self::Text(_) => Self::Text(text.into()),
        })
    }

    /// The values that it may take, for people.
    pub fn valid(&self) -> String {
        match self {
            Self::Bool(_) => "on or off".into(),
            Self::Int { min, max, .. } => format!("a whole number from {min} to {max}"),
            Self::Float { min, max, .. } => format!("a number from {min} to {max}"),
            Self::Choice { choices, .. } => format!("one of {}", choices.join(", ")),
            Self::Text(_) => format!("text of up to {MAX_TEXT_BYTES} bytes"),
        }
    }

    /// Whether the value is one of those that it may take.
    pub(crate) fn is_valid(&self) -> bool {
        match self {
            Self::Bool(_) => true,
            Self::Int { value, min, max } => (min..=max).contains(&value),
            Self::Float { value, min, max } => {
                min.is_finite() && max.is_finite() && (min..=max).contains(&value)
            }
            Self::Choice { index, choices } => *index < choices.len(),
            Self::Text(text) => text.len() <= MAX_TEXT_BYTES,
        }
    }
}

impl fmt::Display for TunableValue {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(on) => out.pad(if *on { "on" } else { "off" }),
            Self::Int { value, .. } => value.fmt(out),
            Self::Float { value, .. } => value.fmt(out),
            Self::Choice { index, choices } => out.pad(choices.get(*index).map_or("", |it| it)),
            Self::Text(text) => out.pad(text),
        }
    }
}
