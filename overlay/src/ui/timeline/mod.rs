//! Tasks, calls, blocks and counters on one axis of time.

mod axis;
mod details;
mod graph;
mod notes;
mod overview;
mod plot;
mod rows;
mod search;
mod spans;

use std::collections::BTreeSet;
use std::ops::Range;

use axis::{Axis, SHORTEST_VIEW_NS};
use egui::{Rangef, Ui};
use rows::{Row, RowId};
use search::Search;
pub(super) use search::suggestions;
use tilescope_sampler::model::Frame;

use super::prompt::{Prompt, Purpose};
use super::scene::Scene;
use super::selection::{Found, Selection};
use super::shared::Shared;
use super::{format, theme, widgets};
use crate::history::LaneKey;

#[derive(Default)]
pub(super) struct Timeline {
    /// The right edge of the view. Unless paused, it follows the newest data.
    end_ns: f64,
    pub length_ns: f64,
    /// Until the user zooms, the length suits the screen and the pace.
    is_zoomed: bool,
    scroll_pt: f32,
    /// The height of all lanes together.
    lanes_pt: f32,
    hidden: BTreeSet<RowId>,
    shows_lanes: bool,
    selection: Option<Selection>,
    row_to_reveal: Option<RowId>,
    search: Option<Search>,
    /// Where a drag along the ruler began.
    anchor_ns: Option<u64>,
}

impl Timeline {
    pub fn show(&mut self, ui: &mut Ui, scene: Scene<'_>, shared: &mut Shared) {
        if self.length_ns == 0.0 || !self.is_zoomed && !shared.is_paused() {
            // Enough for several frames of a slow app.
            let frames_ns = axis::round_up(4e6 * scene.figures.window.p50_ms.unwrap_or(1.0));
            self.length_ns =
                frames_ns.max(if ui.available_width() > 700.0 { 250e6 } else { 120e6 });
            if !scene.is_live() {
                let kept_ns = scene.records.end_ns.saturating_sub(scene.records.start_ns) as f64;
                self.length_ns = self.length_ns.min(kept_ns).max(SHORTEST_VIEW_NS);
            }
        }
        if !shared.is_paused() {
            self.end_ns = scene.records.end_ns as f64;
        }
        if let Some(destination) = shared.destination.take() {
            self.search = None;
            self.frame(destination, scene, shared);
        }
        if !shared.board.groups.graphed.is_empty() {
            shared.board.refresh(scene);
        }
        ui.horizontal_wrapped(|ui| self.toolbar(ui, scene, shared));
        let (mut area, mut rows) =
            (ui.available_rect_before_wrap(), rows::all(scene, &shared.board));
        if self.shows_lanes {
            self.shows_lanes =
                widgets::sheet(ui, &mut area, "Lanes to show", |ui| self.choose_lanes(ui, &rows));
        } else if let Some(selection) = self.selection.clone() {
            let stays = widgets::sheet(ui, &mut area, &details::title(&selection, scene), |ui| {
                if widgets::button(ui, "Zoom to it") {
                    self.frame(selection.clone(), scene, shared);
                }
                details::show(ui, &selection, scene);
            });
            self.selection.take_if(|_| !stays);
        }
        rows.retain(|row| !self.hidden.contains(&row.id));
        self.plot(ui, area, &rows, scene, shared);
    }

    fn toolbar(&mut self, ui: &mut Ui, scene: Scene<'_>, shared: &mut Shared) {
        shared.pause_button(ui, scene);
        for (sign, name, factor) in [("−", "Zoom out", 0.5), ("+", "Zoom in", 2.0)] {
            if widgets::sign_button(ui, sign, name) {
                self.zoom(factor, 0.5, scene);
            }
        }
        if widgets::button(ui, "Fit") {
            self.is_zoomed = true;
            let all = scene.records.start_ns..scene.records.end_ns;
            let Range { start, end } =
                shared.selected_ns.clone().inspect(|_| shared.pause(scene)).unwrap_or(all);
            (self.end_ns, self.length_ns) =
                (end as f64, (end.saturating_sub(start) as f64).max(SHORTEST_VIEW_NS));
        }
        ui.add_space(4.0);
        if widgets::sign_button(ui, "‹", "Previous frame") {
            self.step_frame(false, scene, shared);
        }
        if widgets::sign_button(ui, "Go to", "Go to a frame") {
            let question = format!("Go to a frame: {}", kept_frames(scene));
            shared.prompt = Some(Prompt::new(Purpose::Frame, question, ""));
        }
        if widgets::sign_button(ui, "›", "Next frame") {
            self.step_frame(true, scene, shared);
        }
        ui.add_space(4.0);
        self.search_buttons(ui, scene, shared);
        ui.add_space(4.0);
        if widgets::toggle(ui, self.shows_lanes, "Lanes", "Choose lanes").clicked() {
            self.shows_lanes = !self.shows_lanes;
        }
        if scene.is_live() && widgets::button(ui, "Mark") {
            shared.prompt = Some(Prompt::new(Purpose::Mark, "Add a mark that says", "mark"));
        }
        if scene.records.shortest_span_ns > 0 {
            let shortest = format::time(scene.records.shortest_span_ns);
            ui.colored_label(theme::WARNING, format!(" spans under {shortest} were not kept"));
        }
    }

    fn search_buttons(&mut self, ui: &mut Ui, scene: Scene<'_>, shared: &mut Shared) {
        let text = self.search.as_ref().map(|search| search.text.clone());
        if text.is_some() && widgets::sign_button(ui, "‹", "Previous match") {
            self.step_match(false, scene, shared);
        }
        let label = text.as_ref().map_or("Find".into(), |text| format::elided(text, 6));
        if widgets::toggle(ui, text.is_some(), &label, "Find").clicked()
            && self.search.take().is_none()
        {
            shared.prompt = Some(Prompt::new(Purpose::Search, "Find spans and marks by name", ""));
        }
        if text.is_some() && widgets::sign_button(ui, "›", "Next match") {
            self.step_match(true, scene, shared);
        }
    }

    fn choose_lanes(&mut self, ui: &mut Ui, rows: &[Row]) {
        ui.horizontal_wrapped(|ui| {
            for row in rows {
                let is_shown = !self.hidden.contains(&row.id);
                let (label, name) = (format::elided(&row.title, 28), format!("Show {}", row.title));
                if widgets::toggle(ui, is_shown, &label, &name).clicked()
                    && !self.hidden.remove(&row.id)
                {
                    self.hidden.insert(row.id.clone());
                }
            }
        });
        widgets::heading(ui, "To graph a counter here, tick it under Counters.");
    }

    /// Keeps some of the data in view.
    fn axis(
        &mut self,
        x: Rangef,
        pixels_per_point: f32,
        scene: Scene<'_>,
        shared: &Shared,
    ) -> Axis {
        let (first_ns, last_ns) = (scene.records.start_ns as f64, scene.records.end_ns as f64);
        let margin_ns = (self.length_ns / 2.0).min((last_ns - first_ns) / 8.0);
        self.end_ns = match shared.is_paused() {
            true => self.end_ns.max(first_ns + self.length_ns - margin_ns).min(last_ns + margin_ns),
            false => last_ns,
        };
        Axis {
            start_ns: self.end_ns - self.length_ns,
            length_ns: self.length_ns,
            x,
            pixels_per_point,
        }
    }

    /// The time at `from_right`, a share of the width, stays where it is.
    fn zoom(&mut self, factor: f64, from_right: f64, scene: Scene<'_>) {
        let kept_ns = scene.records.end_ns.saturating_sub(scene.records.start_ns) as f64;
        let length_ns =
            (self.length_ns / factor).clamp(SHORTEST_VIEW_NS, (kept_ns * 1.25).max(1e9));
        self.end_ns += (length_ns - self.length_ns) * from_right;
        (self.length_ns, self.is_zoomed) = (length_ns, true);
    }

    fn center_on(&mut self, time_ns: u64, scene: Scene<'_>, shared: &mut Shared) {
        shared.pause(scene);
        self.end_ns = time_ns as f64 + self.length_ns / 2.0;
    }

    /// Selects something and brings it to the middle, zooming out if it does not fit.
    fn reveal(&mut self, selection: Selection, scene: Scene<'_>, shared: &mut Shared) {
        let Range { start, end } = selection.range_ns();
        self.length_ns = self.length_ns.max(end.saturating_sub(start) as f64 * 1.25);
        self.center_on(start.midpoint(end), scene, shared);
        if let Some(lane) = selection.lane(scene) {
            self.hidden.remove(&RowId::Lane(lane));
            self.row_to_reveal = Some(RowId::Lane(lane));
        }
        (self.selection, self.shows_lanes) = (Some(selection), false);
    }

    /// The same, zooming until it takes half of the width.
    fn frame(&mut self, selection: Selection, scene: Scene<'_>, shared: &mut Shared) {
        let range_ns = selection.range_ns();
        self.length_ns = match range_ns.is_empty() {
            true => self.length_ns / 4.0,
            false => (range_ns.end - range_ns.start) as f64 * 2.0,
        }
        .max(SHORTEST_VIEW_NS);
        self.reveal(selection, scene, shared);
    }

    /// The start of the selection if it is in view, else the middle of the view.
    fn focus_ns(&self) -> u64 {
        let view_ns = (self.end_ns - self.length_ns) as u64..=self.end_ns as u64;
        let selected_ns = self.selection.as_ref().map(|selection| selection.range_ns().start);
        selected_ns
            .filter(|it| view_ns.contains(it))
            .unwrap_or((self.end_ns - self.length_ns / 2.0) as u64)
    }

    fn reveal_frame(&mut self, frame: &Frame, scene: Scene<'_>, shared: &mut Shared) {
        let lane = LaneKey::Frames(frame.surface);
        let levels = scene.records.lanes.get(&lane).into_iter().flatten();
        let mut near = levels.flat_map(|level| level.touching(frame.end_ns, frame.end_ns));
        match near.find(|item| item.end_ns == frame.end_ns) {
            Some(&item) => self.reveal(Selection::Span(Found { lane, item }), scene, shared),
            None => self.center_on(frame.end_ns, scene, shared),
        }
    }

    fn step_frame(&mut self, is_forward: bool, scene: Scene<'_>, shared: &mut Shared) {
        let (frames, focus_ns) = (&scene.records.frames, self.focus_ns());
        let (before, after) = {
            let current = frames.partition_point(|frame| frame.end_ns <= focus_ns);
            (frames.range(0..current), frames.iter_from(current))
        };
        let is_shown = |frame: &&Frame| Some(frame.surface) == scene.surface;
        let next = match is_forward {
            true => after.filter(is_shown).find(|frame| frame.start_ns() > focus_ns),
            false => before.rev().find(is_shown),
        };
        next.into_iter().for_each(|frame| self.reveal_frame(frame, scene, shared));
    }

    pub fn go_to_frame(
        &mut self,
        text: &str,
        scene: Scene<'_>,
        shared: &mut Shared,
    ) -> Result<(), String> {
        let number = text.trim().replace(',', "").parse().ok();
        let is_it = |it: &&Frame| Some(it.surface) == scene.surface && Some(it.number) == number;
        let frame = scene.records.frames.iter().find(is_it);
        self.reveal_frame(
            frame.ok_or_else(|| format!("no such frame: {}", kept_frames(scene)))?,
            scene,
            shared,
        );
        Ok(())
    }

    pub fn search(
        &mut self,
        text: &str,
        scene: Scene<'_>,
        shared: &mut Shared,
    ) -> Result<(), String> {
        if text.trim().is_empty() {
            return Ok(());
        }
        let (search, focus_ns) = (Search::new(text, scene), self.focus_ns());
        let next = search.next(scene, focus_ns.saturating_sub(1), true);
        let found = next.or_else(|| search.next(scene, focus_ns, false));
        self.reveal(
            found.ok_or("no span or mark that is kept has that in its name")?,
            scene,
            shared,
        );
        self.search = Some(search);
        Ok(())
    }

    /// Goes round at either end.
    fn step_match(&mut self, is_forward: bool, scene: Scene<'_>, shared: &mut Shared) {
        let Some(search) = &self.search else { return };
        let far_end_ns = if is_forward { 0 } else { u64::MAX };
        let found = [self.focus_ns(), far_end_ns]
            .into_iter()
            .find_map(|it| search.next(scene, it, is_forward));
        found.into_iter().for_each(|found| self.reveal(found, scene, shared));
    }
}

fn kept_frames(scene: Scene<'_>) -> String {
    let own = || scene.records.frames.iter().filter(|it| Some(it.surface) == scene.surface);
    match own().next().zip(own().next_back()) {
        Some((first, last)) => format!("{} to {} are kept", first.number, last.number),
        None => "there are none".into(),
    }
}
