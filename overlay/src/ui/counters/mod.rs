//! The tree of counters.

mod sheets;

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use egui::Ui;
use tilescope_sampler::analysis::counters::{Branch, Entry};
use tilescope_sampler::groups::{Derived, Groups, folded};

use super::board::Board;
use super::prompt::{Edit, Prompt, Purpose};
use super::scene::{Host, Scene};
use super::shared::Shared;
use super::widgets::{self, Table};
use super::{format, theme};

#[derive(Clone, PartialEq)]
enum Sheet {
    Properties(String),
    Groups,
}

#[derive(Default)]
pub(super) struct Counters {
    sheet: Option<Sheet>,
    /// The named group that the table is narrowed to.
    group: Option<String>,
    filter: String,
    /// The branches that are open though they start closed, or the reverse.
    flipped: HashSet<Branch>,
    /// Each counter's current value, mean, minimum and maximum.
    figures: HashMap<String, [f64; 4]>,
    figures_ns: (Range<u64>, u64),
}

type List = fn(&mut Groups) -> &mut Vec<String>;
const GRAPHED: List = |groups| &mut groups.graphed;
const PINNED: List = |groups| &mut groups.pinned;

fn ask(shared: &mut Shared, edit: Edit, text: &str) {
    let question = match &edit {
        Edit::Filter => "Show the counters whose name contains".into(),
        Edit::NewGroup => "Name a group of the counters that are graphed".into(),
        Edit::NewDerived => "Name the new counter".into(),
        Edit::Equation(name) => format!("{name} =   (use + - * / ( ) min max abs sqrt [counter])"),
        Edit::Unit(name) => format!("The unit of {name}, if it has one"),
    };
    shared.prompt = Some(Prompt::new(Purpose::Counters(edit), question, text));
}

/// The name and the value of each counter that is pinned to the HUD.
pub(super) fn pinned(board: &mut Board, scene: Scene<'_>) -> Vec<(String, String)> {
    if !board.groups.pinned.is_empty() {
        board.refresh(scene);
    }
    let row = |reference: &String| match board.directory.find(reference) {
        Ok(entry) => {
            (entry.title(scene.catalog), format::compact(scene.value_of(entry), &entry.unit))
        }
        Err(_) => (reference.clone(), "–".into()),
    };
    board.groups.pinned.iter().map(row).collect()
}

impl Counters {
    pub fn show(&mut self, ui: &mut Ui, scene: Scene<'_>, shared: &mut Shared) {
        ui.horizontal_wrapped(|ui| self.toolbar(ui, scene, shared));
        shared.board.refresh(scene);
        let mut area = ui.available_rect_before_wrap();
        let stays = match self.sheet.clone() {
            Some(Sheet::Properties(reference)) => {
                sheets::properties(ui, &mut area, &reference, scene, shared)
            }
            Some(Sheet::Groups) => sheets::groups(ui, &mut area, &mut self.group, scene, shared),
            None => false,
        };
        self.sheet.take_if(|_| !stays);
        let figures_ns = (shared.window_ns(scene), scene.settled_ns);
        if self.figures_ns != figures_ns || self.sheet == Some(Sheet::Groups) {
            self.figures.clear();
            self.figures_ns = figures_ns;
        }
        self.table(&mut widgets::region(ui, "counters", area), scene, shared);
    }

    fn toolbar(&mut self, ui: &mut Ui, scene: Scene<'_>, shared: &mut Shared) {
        shared.window_buttons(ui, scene);
        ui.add_space(6.0);
        let named =
            |name: Option<&str>, or: &str| name.map_or(or.into(), |it| format::elided(it, 10));
        let filter = Some(&self.filter[..]).filter(|filter| !filter.is_empty());
        if widgets::toggle(ui, filter.is_some(), &named(filter, "Filter"), "Filter").clicked() {
            ask(shared, Edit::Filter, &self.filter);
        }
        let (label, is_open) =
            (named(self.group.as_deref(), "Groups"), self.sheet == Some(Sheet::Groups));
        if widgets::toggle(ui, is_open || self.group.is_some(), &label, "Groups").clicked() {
            self.sheet = (!is_open).then_some(Sheet::Groups);
        }
        if widgets::sign_button(ui, "New", "New counter") {
            ask(shared, Edit::NewDerived, "");
        }
        if shared.board.has_unsaved_edits() {
            ui.colored_label(theme::WARNING, " unsaved");
        }
    }

    fn is_open(&self, branch: &Branch) -> bool {
        let starts_closed = matches!(branch, Branch::Process { is_other: true, .. });
        starts_closed == self.flipped.contains(branch) || !self.filter.is_empty()
    }

    /// Returns whether the branch is open.
    fn branch_row(
        &mut self,
        ui: &mut Ui,
        table: &Table,
        branch: &Branch,
        scene: Scene<'_>,
    ) -> bool {
        let is_open = self.is_open(branch);
        let (indent, title) = match branch {
            Branch::Device(id) => ("", format!("Device {id}")),
            Branch::Process { pid, .. } => (" ", scene.process(*pid)),
            other => ("", format!("{other:?}")),
        };
        let title = format!("{indent}{} {title}", if is_open { "▾" } else { "▸" });
        let background = ui.painter().add(egui::Shape::Noop);
        if let Some(row) = table.row(ui, false, || vec![title]) {
            ui.painter().set(background, egui::Shape::rect_filled(row.rect, 0.0, theme::SHEET));
            if row.clicked() && !self.flipped.remove(branch) {
                self.flipped.insert(branch.clone());
            }
        }
        is_open
    }

    fn table(&mut self, ui: &mut Ui, scene: Scene<'_>, shared: &mut Shared) {
        let board = &shared.board;
        let group = board.groups.groups.iter().find(|it| Some(&it.name) == self.group.as_ref());
        let filter = folded(&self.filter);
        let entries = board.directory.entries.iter().filter(|entry| {
            folded(&entry.reference).contains(&filter)
                && group.is_none_or(|group| board.lists(&group.counters, entry))
        });
        let entries: Vec<_> = entries.collect();
        // On a narrow screen the spread is left to the sheet.
        let figures = match ui.available_width() {
            440.0.. => 4,
            260.0.. => 1,
            _ => 0,
        };
        let mut columns = vec![("Counter", 14)];
        columns.extend(["Now", "Mean", "Min", "Max"].iter().take(figures).map(|it| (*it, 8)));
        columns.push(("Graph", 5));
        columns.extend((scene.host == Host::App).then_some(("Pin", 3)));
        let mut tapped = None;
        Table::show(ui, &columns, None, |ui, table| {
            let mut processes_are_open = None;
            for branch in entries.chunk_by(|a, b| a.branch == b.branch) {
                let is_process = matches!(branch[0].branch, Branch::Process { .. });
                let heading = || self.branch_row(ui, table, &Branch::Processes, scene);
                if is_process && !*processes_are_open.get_or_insert_with(heading)
                    || !self.branch_row(ui, table, &branch[0].branch, scene)
                {
                    continue;
                }
                for entry in branch {
                    let Some(row) = self.counter_row(ui, table, entry, figures, scene) else {
                        continue;
                    };
                    let groups = &board.groups;
                    let ticks =
                        [("Graph", &groups.graphed, GRAPHED), ("Pin", &groups.pinned, PINNED)];
                    for (column, (verb, listed, list)) in (figures + 1..columns.len()).zip(ticks) {
                        let name = format!("{verb} {}", entry.reference);
                        let area = table.cell(row, column).translate(egui::vec2(3.0, 0.0));
                        if widgets::tick(ui, area, board.lists(listed, entry), &name) {
                            tapped = Some((entry.reference.clone(), list));
                        }
                    }
                }
            }
        });
        if let Some((reference, list)) = tapped {
            shared.notice = shared.board.toggle(&reference, list).err();
        }
    }

    fn counter_row(
        &mut self,
        ui: &mut Ui,
        table: &Table,
        entry: &Entry,
        figure_count: usize,
        scene: Scene<'_>,
    ) -> Option<egui::Rect> {
        let this = Some(Sheet::Properties(entry.reference.clone()));
        let row = table.row(ui, self.sheet == this, || {
            let figures = self.figures.entry(entry.reference.clone()).or_insert_with(|| {
                let spread =
                    entry.spread(scene.samples(), self.figures_ns.0.start, self.figures_ns.0.end);
                [scene.value_of(entry), spread.mean(), spread.min, spread.max]
            });
            // A long unit goes with the name, so that the figures keep their room.
            let title = entry.title(scene.catalog);
            let (name, unit) = match format::columns(&entry.unit) {
                0..=2 => (format!("  {title}"), &entry.unit[..]),
                _ => (format!("  {title} ({})", entry.unit), ""),
            };
            let figures = figures.iter().take(figure_count).map(|it| format::compact(*it, unit));
            [name].into_iter().chain(figures).collect()
        })?;
        if row.clicked() {
            self.sheet = this;
        }
        Some(row.rect)
    }

    pub fn answer(
        &mut self,
        edit: &Edit,
        text: &str,
        scene: Scene<'_>,
        shared: &mut Shared,
    ) -> Result<(), String> {
        let (board, trimmed) = (&mut shared.board, text.trim().to_owned());
        self.figures.clear();
        match edit {
            Edit::Filter => self.filter = trimmed,
            Edit::NewGroup => board.add_group(text)?,
            Edit::NewDerived => {
                let mut trial = board.groups.clone();
                let (name, equation) = (trimmed.clone(), "0".into());
                trial.derived.push(Derived { name, equation, ..Derived::default() });
                trial.check()?;
                ask(shared, Edit::Equation(trimmed), "");
            }
            Edit::Equation(name) => {
                let old = board.derived(name).cloned().unwrap_or_default();
                board
                    .define(Derived { name: name.clone(), equation: text.into(), ..old }, scene)?;
                self.sheet = Some(Sheet::Properties(format!("derived/{name}")));
            }
            Edit::Unit(name) => board.change(|groups| {
                let derived = groups.derived.iter_mut().find(|it| it.name == *name);
                derived.into_iter().for_each(|it| it.unit.clone_from(&trimmed));
            })?,
        }
        Ok(())
    }
}
