//! What the user has made of the counters: derived ones, groups, graphs and pins.

use std::path::{Path, PathBuf};

use tilescope_sampler::analysis::counters::{Directory, Entry};
use tilescope_sampler::groups::{Derived, Equation, Format, Group, Groups, folded};
use tilescope_sampler::warn_once;

use super::prompt::{Edit, Suggestion};
use super::scene::Scene;

#[derive(Default)]
pub(super) struct Board {
    pub groups: Groups,
    pub directory: Directory,
    /// The ends of the records that the directory was made from.
    directory_ns: Option<(u64, u64)>,
    pub file: Option<PathBuf>,
    /// As they were last loaded or saved.
    saved: Groups,
    /// Files that saving may replace, with what they held when last read or written.
    known_files: Vec<(PathBuf, Groups)>,
}

fn copy_beside(file: &Path) -> PathBuf {
    file.with_extension("unsaved.toml")
}

impl Board {
    pub fn load(&mut self, path: &Path) -> Result<(), String> {
        self.file = Some(path.to_owned());
        if let Some(groups) = Groups::load(path)? {
            self.groups = groups;
            self.directory_ns = None;
            self.remember(path);
        }
        Ok(())
    }

    pub fn has_unsaved_edits(&self) -> bool {
        self.groups != self.saved
    }

    /// The app may end at any moment, and the user's own file is replaced only on request.
    fn keep_a_copy(&self) -> Result<(), String> {
        let Some(copy) = self.file.as_deref().map(copy_beside) else {
            warn_once!(
                "edits to the counters are lost at exit, as no file was named for the groups"
            );
            return Ok(());
        };
        warn_once!("edits to the counters are not saved yet; {} has a copy", copy.display());
        self.groups.save(&copy).map_err(|why| format!("no copy of the edits is kept: {why}"))
    }

    fn remember(&mut self, path: &Path) {
        self.saved = self.groups.clone();
        self.known_files.retain(|(known, _)| known != path);
        self.known_files.push((path.to_owned(), self.groups.clone()));
    }

    /// Saves to the file, or beside it in the other format. What someone else wrote is kept.
    pub fn save(&mut self, format: Format) -> Result<PathBuf, String> {
        let file = self.file.clone().ok_or("there is no file to save to")?;
        let path = if Format::of(&file) == format {
            file
        } else {
            file.with_extension(format.extension())
        };
        let found = Groups::load(&path).map_err(|why| format!("nothing was saved over {why}"))?;
        if found.is_some_and(|found| {
            found != self.groups && !self.known_files.contains(&(path.clone(), found))
        }) {
            return Err(format!("{} holds other changes; load or move it first", path.display()));
        }
        self.groups.save(&path)?;
        self.remember(&path);
        let _ = std::fs::remove_file(copy_beside(&path));
        Ok(path)
    }

    pub fn refresh(&mut self, scene: Scene<'_>) {
        let now = Some((scene.records.start_ns, scene.settled_ns));
        if std::mem::replace(&mut self.directory_ns, now) != now {
            self.directory = Directory::new(scene.samples(), &self.groups.derived);
        }
    }

    /// Makes a change only if a file could hold the result.
    pub fn change(&mut self, change: impl FnOnce(&mut Groups)) -> Result<(), String> {
        let mut changed = self.groups.clone();
        change(&mut changed);
        changed.check()?;
        (self.groups, self.directory_ns) = (changed, None);
        self.keep_a_copy().unwrap_or_else(|why| warn_once!("{why}"));
        Ok(())
    }

    fn names(&self, reference: &str, entry: &Entry) -> bool {
        self.directory.find(reference).is_ok_and(|found| std::ptr::eq(found, entry))
    }

    pub fn lists(&self, references: &[String], entry: &Entry) -> bool {
        references.iter().any(|reference| self.names(reference, entry))
    }

    /// Adds a counter to a list, or takes it out.
    pub fn toggle(
        &mut self,
        reference: &str,
        list: impl Fn(&mut Groups) -> &mut Vec<String>,
    ) -> Result<(), String> {
        let mut references = list(&mut self.groups).clone();
        let (entry, before) = (self.directory.find(reference).ok(), references.len());
        references
            .retain(|it| it != reference && !entry.is_some_and(|entry| self.names(it, entry)));
        references.extend((references.len() == before).then(|| reference.to_owned()));
        self.change(|groups| *list(groups) = references)
    }

    pub fn add_group(&mut self, name: &str) -> Result<(), String> {
        let (name, counters) = (name.trim().to_owned(), self.groups.graphed.clone());
        self.change(|groups| groups.groups.push(Group { name, counters, hardware_group: None }))
    }

    pub fn derived(&self, name: &str) -> Option<&Derived> {
        self.groups.derived.iter().find(|derived| derived.name == name)
    }

    /// Adds or replaces a derived counter, if all its inputs are known.
    pub fn define(&mut self, new: Derived, scene: Scene<'_>) -> Result<(), String> {
        let mut all = self.groups.derived.clone();
        let index = all.iter().position(|it| it.name == new.name).unwrap_or(all.len());
        all.splice(index..all.len().min(index + 1), [new]);
        let entries = Directory::new(scene.samples(), &all).entries;
        entries[entries.len() - all.len() + index].formula.as_ref().map_err(String::clone)?;
        self.change(|groups| groups.derived = all)
    }

    pub fn delete_derived(&mut self, name: &str) -> Result<(), String> {
        let mut changed = self.groups.clone();
        if let Ok(entry) = self.directory.find(&format!("derived/{name}")) {
            let lists = changed.groups.iter_mut().map(|group| &mut group.counters);
            for list in lists.chain([&mut changed.pinned, &mut changed.graphed]) {
                list.retain(|reference| !self.names(reference, entry));
            }
        }
        changed.derived.retain(|derived| derived.name != name);
        self.change(|groups| *groups = changed)
    }

    /// Counters that complete the name at the end of an equation.
    pub fn suggestions(&self, edit: &Edit, text: &str) -> Vec<Suggestion> {
        let Edit::Equation(own) = edit else { return Vec::new() };
        let open = text.rfind('[').filter(|open| !text[*open..].contains(']'));
        let before = open.map_or(text.trim_end_matches(char::is_alphabetic), |open| &text[..open]);
        let begun = folded(text[before.len()..].trim_start_matches('['));
        let others = self.directory.entries.iter().filter(|entry| entry.name != *own);
        let matching = others.filter(|entry| folded(&entry.reference).contains(&begun));
        let suggest = |Entry { reference, .. }: &Entry| {
            (reference.clone(), format!("{before}{}", Equation::quote(reference)))
        };
        matching.take(40).map(suggest).collect()
    }
}
