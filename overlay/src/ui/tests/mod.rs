//! Drives the real panels as a user would, on a scripted run.

mod counters;
mod frame;
mod nonsense;
mod script;
mod snapshots;
mod tables;
mod timeline;

use egui::{Event, Pos2, Rect};
use egui_kittest::Harness;
use egui_kittest::kittest::{NodeT as _, Queryable as _};
use tilescope_sampler::display::{Display, HudSize, View};
use tilescope_sampler::model::Batch;

use super::{Host, Panels, theme};
use crate::Input;
use crate::history::Replay;
use crate::input::Router;
use crate::layout::Layout;

const SMALL_PT: [u32; 2] = [480, 272];
const LARGE_PT: [u32; 2] = [1097, 617];

struct State {
    panels: Panels,
    history: Replay,
    view: View,
}

struct Rig {
    harness: Harness<'static, State>,
    batches: Box<dyn Iterator<Item = Batch>>,
    router: Router,
    layout: Layout,
}

impl Rig {
    /// The app's full view after 240 frames.
    fn new(size_pt: [u32; 2]) -> Self {
        Self::showing(size_pt, script::batches())
    }

    fn showing(size_pt: [u32; 2], batches: impl Iterator<Item = Batch> + 'static) -> Self {
        let state = State {
            panels: Panels::new(Host::App, None),
            history: Replay::default(),
            view: View::Full,
        };
        let harness =
            (Harness::builder().with_size(size_pt.map(|side| side as f32)).with_step_dt(0.02))
                .with_max_steps(100)
                .with_context_setup(theme::install)
                .build_ui_state(
                    move |ui, State { panels, history, view }: &mut State| {
                        let whole = egui::UiBuilder::new().max_rect(ui.ctx().content_rect());
                        let ui = &mut ui.new_child(whole);
                        ui.set_clip_rect(ui.max_rect());
                        let mut display = Display { hud: HudSize::Standard, ..Display::default() };
                        display.set_view(*view);
                        let layout = Layout { display, surface_px: size_pt, max_texture_px: 2048 };
                        panels.show(ui, history.current(), layout);
                    },
                    state,
                );
        let display = Display { full: true, scale: Some(1.0), ..Display::default() };
        let layout = Layout { display, surface_px: size_pt, max_texture_px: 2048 };
        let mut rig =
            Self { harness, batches: Box::new(batches), router: Router::default(), layout };
        rig.advance(40);
        rig
    }

    fn advance(&mut self, batches: usize) {
        let state = self.harness.state_mut();
        self.batches.by_ref().take(batches).for_each(|batch| state.history.push(&batch));
        self.harness.run();
    }

    fn panels(&mut self) -> &mut Panels {
        &mut self.harness.state_mut().panels
    }

    /// Each input gets a picture of its own.
    fn input(&mut self, inputs: impl IntoIterator<Item = Input>) {
        let placement = self.layout.place(self.layout.surface_px);
        for input in inputs {
            let events = &mut self.harness.input_mut().events;
            self.router.route(input, Some(&placement), true, |event: Event| events.push(event));
            self.harness.step();
        }
        self.harness.run();
    }

    fn touch(&mut self, Pos2 { x, y }: Pos2) {
        self.input([Input::TouchDown { id: 1, x, y }, Input::TouchUp { id: 1, x, y }]);
    }

    fn drag(&mut self, from: Pos2, to: Pos2) {
        let moves = [0.0, 0.5, 1.0]
            .map(|share| from.lerp(to, share))
            .map(|Pos2 { x, y }| Input::TouchMoved { id: 1, x, y });
        let [down, up] = [
            Input::TouchDown { id: 1, x: from.x, y: from.y },
            Input::TouchUp { id: 1, x: to.x, y: to.y },
        ];
        self.input([down].into_iter().chain(moves).chain([up]));
    }

    #[track_caller]
    fn area(&self, label: &str) -> Rect {
        let found = self.harness.query_all_by_label(label).next();
        let area = found.or_else(|| self.harness.query_all_by_label_contains(label).next());
        area.unwrap_or_else(|| panic!("no {label} in:\n{}", self.text())).rect()
    }

    /// Taps each in turn with a finger.
    #[track_caller]
    fn tap(&mut self, labels: &[&str]) {
        for label in labels {
            let area = self.area(label);
            let point = area.left_center() + egui::vec2(area.width().min(40.0) / 2.0, 0.0);
            assert!(self.harness.ctx.content_rect().contains(point), "{label} is off the screen");
            self.touch(point);
        }
    }

    /// Answers a prompt from a keyboard.
    fn answer(&mut self, text: &str) {
        self.input(text.chars().chain(['\r']).map(Input::Text));
    }

    /// All that is said on the screen, a line for each widget, with single spaces.
    fn text(&self) -> String {
        let nodes = self.harness.root().children_recursive().map(|node| node.accesskit_node());
        let said = nodes
            .filter(|it| it.role() != egui::Role::TextRun)
            .filter_map(|it| it.label().or(it.value()));
        said.map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ") + "\n").collect()
    }

    #[track_caller]
    fn shows(&self, lines: &[&str]) {
        let text = self.text();
        lines.iter().for_each(|line| assert!(text.contains(line), "no {line:?} in:\n{text}"));
    }
}
