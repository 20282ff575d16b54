//! The app's tunables, edited live.

use std::collections::BTreeMap;

use egui::{Align, Layout, Ui, vec2};
use tilescope_sampler::clock::SECOND_NS;
use tilescope_sampler::model::Request;
use tilescope_sampler::model::TunableValue;

use super::prompt::{Prompt, Purpose};
use super::scene::Scene;
use super::shared::Shared;
use super::{format, theme, widgets};

#[derive(Default)]
pub(super) struct Tunables {
    /// Values that the app has yet to confirm, each with the time until which it is shown.
    asked: BTreeMap<String, (TunableValue, u64)>,
    /// The slider that is held. Each edit leaves a mark, so it is sent only when let go.
    held: Option<(String, f64)>,
}

impl Tunables {
    pub fn set(
        &mut self,
        name: &str,
        text: &str,
        scene: Scene<'_>,
        shared: &mut Shared,
    ) -> Result<(), String> {
        let old = scene.catalog.tunables.get(name).ok_or("the app no longer has this tunable")?;
        let new = old.with_text(text).map_err(|valid| format!("use {valid}"))?;
        shared.ask(Request::Tune { name: name.into(), value: new.to_string() });
        let patience_ns = SECOND_NS.max(scene.catalog.origin.period_ns.saturating_mul(2));
        self.asked.insert(name.into(), (new, scene.history.now_ns().saturating_add(patience_ns)));
        Ok(())
    }

    pub fn show(&mut self, ui: &mut Ui, scene: Scene<'_>, shared: &mut Shared) {
        let tunables = &scene.catalog.tunables;
        self.asked.retain(|name, (value, until_ns)| {
            scene.history.now_ns() < *until_ns && tunables.get(&name[..]) != Some(value)
        });
        if tunables.is_empty() {
            return widgets::heading(ui, "There are no tunables. tilescope::Tunable makes one.");
        }
        let note = match scene.is_live() {
            true => "Each change leaves a mark in the timeline.",
            false => "These are the last values. Only a running app's can be changed.",
        };
        widgets::heading(ui, note);
        let longest = tunables.keys().map(|name| format::columns(name)).max().unwrap_or(0);
        let characters =
            longest.min((ui.available_width() * 0.35 / theme::BODY_ADVANCE_PT) as usize);
        widgets::scroll([false, true], "tunables").show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 6.0;
            ui.set_max_width(ui.available_width().min(760.0) - 12.0);
            if !scene.is_live() {
                ui.disable();
            }
            for (name, value) in tunables.iter() {
                let value = self.asked.get(&**name).map_or(value, |(asked, _)| asked).clone();
                let row = |ui: &mut Ui| {
                    ui.label(format!(" {:characters$} ", format::elided(name, characters)));
                    let layout = Layout::left_to_right(Align::Center).with_main_wrap(true);
                    let room = vec2(ui.available_width(), theme::ROW_PT);
                    let editor = |ui: &mut Ui| self.editor(ui, name, &value, shared);
                    ui.allocate_ui_with_layout(room, layout, editor).inner
                };
                if let Some(text) = ui.horizontal(row).inner {
                    shared.notice = self.set(name, &text, scene, shared).err();
                }
            }
        });
    }

    /// Returns the new value, as text.
    fn editor(
        &mut self,
        ui: &mut Ui,
        name: &str,
        value: &TunableValue,
        shared: &mut Shared,
    ) -> Option<String> {
        let (mut shown, mut new) = (value.to_string(), None);
        let (number, range, is_whole) = match *value {
            TunableValue::Bool(is_on) => {
                let is_tapped =
                    widgets::toggle(ui, is_on, &format!("{shown:^5}"), &format!("Toggle {name}"))
                        .clicked();
                return is_tapped.then(|| (!is_on).to_string());
            }
            TunableValue::Choice { index, ref choices } => {
                let mut choices = choices.iter().enumerate();
                return choices
                    .find(|(at, it)| widgets::chip(ui, *at == index, it))
                    .map(|it| it.1.clone());
            }
            TunableValue::Int { value, min, max } => {
                (value as f64, Some(min as f64..=max as f64), true)
            }
            TunableValue::Float { value, min, max } => (value, Some(min..=max), false),
            TunableValue::Text(_) => (0.0, None, false),
        };
        if let Some(range) = range {
            let held = self.held.take_if(|(held, _)| held == name);
            let mut position = held.as_ref().map_or(number, |(_, position)| *position);
            ui.spacing_mut().slider_width = (ui.available_width() - 100.0).max(40.0);
            let slider = egui::Slider::new(&mut position, range).show_value(false);
            let slider = slider.clamping(egui::SliderClamping::Edits).trailing_fill(true);
            let response = ui.add(if is_whole { slider.step_by(1.0) } else { slider });
            response
                .widget_info(|| egui::WidgetInfo::slider(true, position, format!("Slide {name}")));
            if position != number {
                shown = if is_whole { (position as i64).to_string() } else { position.to_string() };
                match response.is_pointer_button_down_on() {
                    true => self.held = Some((name.into(), position)),
                    false => new = Some(shown.clone()),
                }
            }
            ui.add_space(6.0);
        }
        let room = (ui.available_size_before_wrap().x / theme::BODY_ADVANCE_PT) as usize;
        let room = if shown.parse::<f64>().is_ok() { usize::MAX } else { room.saturating_sub(2) };
        let label = format!("{:^7}", format::elided(&shown, room));
        if widgets::toggle(ui, false, &label, &format!("Type {name}")).clicked() {
            let question = format!("{name}: {}", value.valid());
            shared.prompt = Some(Prompt::new(Purpose::Tunable(name.into()), question, shown));
        }
        new
    }
}
