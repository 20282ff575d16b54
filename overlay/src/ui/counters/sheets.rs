//! What opens beside the tree: one counter's properties, and the groups.

use std::collections::BTreeSet;

use egui::{Rect, Ui};
use tilescope_sampler::groups::{Equation, Format, Group};
use tilescope_sampler::model::Request;

use super::ask;
use crate::ui::prompt::Edit;
use crate::ui::scene::{Host, Scene};
use crate::ui::shared::Shared;
use crate::ui::{format, theme, widgets};
use tilescope_sampler::analysis::counters::Entry;

/// Why a counter has no value.
fn absence(entry: &Entry, scene: Scene<'_>) -> String {
    let Some(counter) = entry.counter(scene.catalog) else {
        return entry.why_underived();
    };
    let groups = &counter.info.groups;
    match (&counter.absent, active_hardware_group(scene)) {
        (_, Some(active)) if !groups.is_empty() && !groups.contains(&active) => {
            format!("hardware group {active} is being read; switch it under Groups")
        }
        (Some(why), _) => why.to_string(),
        (None, _) => "no reading lately".into(),
    }
}

fn active_hardware_group(scene: Scene<'_>) -> Option<u32> {
    scene.catalog.sources.values().find_map(|source| source.counter_group)
}

fn facts(entry: &Entry, scene: Scene<'_>, shared: &Shared) -> Vec<(&'static str, String)> {
    let (now, window_ns) = (scene.value_of(entry), shared.window_ns(scene));
    let spread = entry.spread(scene.samples(), window_ns.start, window_ns.end);
    let figures = [("Now", now), ("Mean", spread.mean()), ("Min", spread.min), ("Max", spread.max)];
    let known = figures.into_iter().filter(|(_, value)| value.is_finite());
    let mut facts: Vec<_> =
        known.map(|(name, it)| (name, format::quantity(it, &entry.unit))).collect();
    facts.push(("Over", format::time(window_ns.end - window_ns.start)));
    facts.extend(now.is_nan().then(|| ("Absent", absence(entry, scene))));
    if let Some(info) = entry.counter(scene.catalog).map(|counter| &counter.info) {
        let groups: Vec<_> = info.groups.iter().map(u32::to_string).collect();
        facts.push(("Meaning", info.description.to_string()));
        facts.extend([("Source", info.source.to_string()), ("HW group", groups.join(", "))]);
    } else if let Some(derived) = shared.board.derived(&entry.name) {
        let inputs = Equation::parse(&derived.equation).unwrap_or_default().inputs;
        facts.extend([("Meaning", derived.description.clone()), ("Source", "derived".into())]);
        facts.push(("Equation", derived.equation.clone()));
        facts.extend(inputs.into_iter().map(|input| {
            let found = shared.board.directory.find(&input.reference);
            let valued = |it: &Entry| {
                format!("{} = {}", it.reference, format::compact(scene.value_of(it), &it.unit))
            };
            ("Input", found.map_or_else(|why| why, valued))
        }));
    }
    facts.extend([("Unit", entry.unit.clone()), ("Name", Equation::quote(&entry.reference))]);
    facts
}

/// Returns whether the sheet stays open.
pub(super) fn properties(
    ui: &mut Ui,
    area: &mut Rect,
    reference: &str,
    scene: Scene<'_>,
    shared: &mut Shared,
) -> bool {
    let board = &shared.board;
    let Ok(entry) = board.directory.find(reference) else { return false };
    let (title, facts) = (entry.title(scene.catalog), facts(entry, scene, shared));
    let derived =
        board.derived(&entry.name).filter(|_| entry.counter(scene.catalog).is_none()).cloned();
    let membership = |it: &Group| (it.name.clone(), board.lists(&it.counters, entry));
    let memberships: Vec<_> = board.groups.groups.iter().map(membership).collect();
    widgets::sheet(ui, area, &title, |ui| {
        if let Some(derived) = derived {
            ui.horizontal_wrapped(|ui| {
                if widgets::button(ui, "Equation") {
                    ask(shared, Edit::Equation(derived.name.clone()), &derived.equation);
                }
                if widgets::button(ui, "Unit") {
                    ask(shared, Edit::Unit(derived.name.clone()), &derived.unit);
                }
                if widgets::button(ui, "Delete") {
                    shared.notice = shared.board.delete_derived(&derived.name).err();
                }
            });
        }
        widgets::facts(ui, &facts);
        if !memberships.is_empty() {
            widgets::heading(ui, "In groups");
        }
        ui.horizontal_wrapped(|ui| {
            for (index, (name, is_member)) in memberships.iter().enumerate() {
                if widgets::chip(ui, *is_member, name) {
                    let toggled =
                        shared.board.toggle(reference, |it| &mut it.groups[index].counters);
                    shared.notice = toggled.err();
                }
            }
        });
    })
}

/// Returns whether the sheet stays open.
pub(super) fn groups(
    ui: &mut Ui,
    area: &mut Rect,
    chosen: &mut Option<String>,
    scene: Scene<'_>,
    shared: &mut Shared,
) -> bool {
    widgets::sheet(ui, area, "Counter groups", |ui| {
        ui.horizontal_wrapped(|ui| {
            if widgets::chip(ui, chosen.is_none(), "All counters") {
                *chosen = None;
            }
            for group in shared.board.groups.groups.clone() {
                if widgets::chip(ui, chosen.as_ref() == Some(&group.name), &group.name) {
                    shared.notice = shared.board.change(|it| it.graphed = group.counters).err();
                    let hardware = group.hardware_group.filter(|_| scene.is_live());
                    hardware.into_iter().for_each(|number| switch_hardware(number, shared));
                    *chosen = Some(group.name);
                }
            }
        });
        ui.horizontal_wrapped(|ui| {
            if widgets::button(ui, "New group") {
                ask(shared, Edit::NewGroup, "");
            }
            if let Some(name) = chosen.take_if(|_| widgets::button(ui, "Delete group")) {
                let deleted =
                    shared.board.change(|it| it.groups.retain(|group| group.name != name));
                shared.notice = deleted.err();
            }
        });
        hardware(ui, scene, shared);
        file(ui, scene, shared);
    })
}

fn switch_hardware(group: u32, shared: &mut Shared) {
    shared.ask(Request::Set { key: "counter_group".into(), value: group.to_string() });
}

fn hardware(ui: &mut Ui, scene: Scene<'_>, shared: &mut Shared) {
    let counters = scene.catalog.counters.values();
    let numbers: BTreeSet<&u32> = counters.flat_map(|counter| &counter.info.groups).collect();
    if numbers.is_empty() {
        return;
    }
    widgets::heading(ui, "Hardware group being read");
    ui.horizontal_wrapped(|ui| {
        if !scene.is_live() {
            ui.disable();
        }
        for number in numbers {
            let is_active = active_hardware_group(scene) == Some(*number);
            let name = format!("Hardware group {number}");
            if widgets::toggle(ui, is_active, &number.to_string(), &name).clicked() {
                switch_hardware(*number, shared);
            }
        }
    });
}

fn file(ui: &mut Ui, scene: Scene<'_>, shared: &mut Shared) {
    let Some(path) = shared.board.file.clone() else {
        let how = if scene.host == Host::App { "groups=FILE" } else { "--groups FILE" };
        return widgets::heading(ui, &format!("To save and load these, start with {how}."));
    };
    widgets::heading(ui, "File");
    widgets::paragraph(ui, &path.display().to_string(), theme::LABEL);
    ui.horizontal_wrapped(|ui| {
        for (label, format) in [("Save TOML", Format::Toml), ("Save CSV", Format::Csv)] {
            if widgets::button(ui, label) {
                let saved = shared.board.save(format);
                shared.notice =
                    Some(saved.map_or_else(|why| why, |it| format!("Saved {}", it.display())));
            }
        }
        if widgets::button(ui, "Load") {
            let missing = (!path.exists()).then(|| format!("there is no {} yet", path.display()));
            shared.notice = shared.board.load(&path).err().or(missing);
        }
    });
}
