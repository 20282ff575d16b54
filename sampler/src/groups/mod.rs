//! Derived counters and named groups of counters, and their file. `docs/counters.md` describes it.

mod equation;
mod sheet;
#[cfg(test)]
mod tests;

use std::io::{self, Read as _, Write as _};
use std::os::unix::fs::MetadataExt as _;
use std::path::Path;

pub(crate) use equation::EquationError;
pub use equation::{Equation, MAX_EQUATION_CHARACTERS};
use serde::{Deserialize, Serialize};

use crate::parse::excerpt;

const VERSION: u32 = 1;
const MAX_FILE_BYTES: usize = 1 << 20;
/// The limit for derived counters, for groups, and for each list of counters.
const MAX_ENTRIES: usize = 256;
pub(crate) const MAX_HARDWARE_GROUP: u32 = 1023;

/// Counters are named by reference, such as `system/CPU user`, so a file outlives a run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Groups {
    version: u32,
    /// Shown on the HUD.
    pub pinned: Vec<String>,
    /// Shown in the timeline.
    pub graphed: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub derived: Vec<Derived>,
    #[serde(rename = "group", skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<Group>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Derived {
    pub name: String,
    pub equation: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub unit: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub description: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Group {
    pub name: String,
    #[serde(default)]
    pub counters: Vec<String>,
    /// The hardware counter group to switch to when this group is chosen.
    pub hardware_group: Option<u32>,
}

impl Default for Groups {
    fn default() -> Self {
        let (pinned, graphed) = Default::default();
        Self { version: VERSION, pinned, graphed, derived: Vec::new(), groups: Vec::new() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Toml,
    Csv,
}

impl Format {
    pub fn of(path: &Path) -> Self {
        let is_csv = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("csv"));
        if is_csv { Self::Csv } else { Self::Toml }
    }

    pub fn extension(self) -> &'static str {
        if self == Self::Csv { "csv" } else { "toml" }
    }
}

/// Names ignore letter case, and which spaces part their words.
pub fn folded(name: &str) -> String {
    Vec::from_iter(name.split_whitespace()).join(" ").to_lowercase()
}

impl Groups {
    pub fn parse(text: &str, format: Format) -> Result<Self, String> {
        let text = text.trim_start_matches('\u{feff}');
        let groups = match format {
            Format::Toml => parse_toml(text)?,
            Format::Csv => sheet::parse(text)?,
        };
        groups.check()?;
        Ok(groups)
    }

    pub fn to_text(&self, format: Format) -> Result<String, String> {
        match format {
            Format::Toml => toml::to_string(self).map_err(|error| error.to_string()),
            Format::Csv => sheet::write(self).map_err(|error| error.to_string()),
        }
    }

    /// `None` if there is no such file yet.
    pub fn load(path: &Path) -> Result<Option<Self>, String> {
        let failure = |why: &dyn std::fmt::Display| format!("{}: {why}", path.display());
        match path.metadata() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            // Opening a pipe would wait for its writer.
            Ok(found) if !found.is_file() => return Err(failure(&"it is not a plain file")),
            _ => {}
        }
        let mut bytes = Vec::new();
        (std::fs::File::open(path))
            .and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(|error| failure(&error))?;
        if bytes.len() > MAX_FILE_BYTES {
            return Err(failure(&"it is over the limit of 1 MiB"));
        }
        let text = String::from_utf8(bytes).map_err(|_| failure(&"save it as UTF-8"))?;
        Self::parse(&text, Format::of(path)).map(Some).map_err(|why| failure(&why))
    }

    /// Replaces the file in one step.
    pub fn save(&self, path: &Path) -> Result<(), String> {
        let write = || {
            let text = self.to_text(Format::of(path)).map_err(io::Error::other)?;
            if text.len() > MAX_FILE_BYTES {
                return Err(io::Error::other("it would be over the limit of 1 MiB"));
            }
            let path = crate::staging::destination(path)?;
            let mode = path.metadata().ok().map(|it| it.mode());
            let mut file = crate::staging::file_beside(&path, mode)?;
            file.as_file_mut().write_all(text.as_bytes())?;
            file.as_file().sync_all()?;
            file.persist(&path).map(drop).map_err(|failure| failure.error)
        };
        write().map_err(|error| format!("cannot save {}: {error}", path.display()))
    }

    /// Says what, if anything, would keep a file of these from loading.
    pub fn check(&self) -> Result<(), String> {
        let lengths =
            [self.pinned.len(), self.graphed.len(), self.derived.len(), self.groups.len()];
        let members = self.groups.iter().map(|group| group.counters.len());
        if lengths.into_iter().chain(members).any(|length| length > MAX_ENTRIES) {
            return Err(too_many());
        }
        let mut references = (self.pinned.iter().chain(&self.graphed))
            .chain(self.groups.iter().flat_map(|group| &group.counters));
        if references.any(|reference| reference.trim().is_empty()) {
            return Err("a list of counters has an empty name".into());
        }
        if let Some(it) = self.groups.iter().find(|it| it.hardware_group > Some(MAX_HARDWARE_GROUP))
        {
            let name = excerpt(&it.name);
            return Err(format!("the hardware_group of \"{name}\" is over {MAX_HARDWARE_GROUP}"));
        }
        check_names("derived counter", self.derived.iter().map(|it| &it.name))?;
        check_names("group", self.groups.iter().map(|it| &it.name))?;
        self.derived.iter().try_for_each(Derived::check)
    }
}

impl Derived {
    fn check(&self) -> Result<(), String> {
        let failure = |error| format!("the equation of \"{}\", {error}", excerpt(&self.name));
        Equation::parse(&self.equation).map(drop).map_err(failure)
    }
}

fn too_many() -> String {
    format!("a list has more than the limit of {MAX_ENTRIES} entries")
}

fn check_names<'a>(kind: &str, names: impl Iterator<Item = &'a String>) -> Result<(), String> {
    let mut seen = std::collections::BTreeSet::new();
    for name in names {
        if name.trim().is_empty() {
            return Err(format!("a {kind} has no name"));
        }
        if !seen.insert(folded(name)) {
            return Err(format!("there is already a {kind} named \"{}\"", excerpt(name)));
        }
    }
    Ok(())
}

fn check_version(version: u32) -> Result<(), String> {
    match version {
        VERSION => Ok(()),
        0 => Err("there is no version 0; the first is 1".into()),
        _ => Err(format!(
            "it is in version {version} of the format, and this release reads version {VERSION}: \
             use a newer Tilescope"
        )),
    }
}

fn parse_toml(text: &str) -> Result<Groups, String> {
    #[derive(Deserialize)]
    struct Versioned {
        version: Option<u32>,
    }
    let located = |error: toml::de::Error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        format!("line {}: {}", before.matches('\n').count() + 1, error.message().trim())
    };
    // The version comes first, since it may explain an unknown key.
    check_version(toml::from_str::<Versioned>(text).map_err(located)?.version.unwrap_or(VERSION))?;
    toml::from_str(text).map_err(located)
}
