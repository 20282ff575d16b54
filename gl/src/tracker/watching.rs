//! The slow way through the hooks, for the frames that are inspected or explained.

use std::sync::{Arc, Weak};

use tilescope_sampler::explaining::Claim;
use tilescope_sampler::passes::{INSPECTED_FRAMES, Presented, Timed};
use tilescope_sampler::settings::{Passes, live};
use tilescope_sampler::{clock, recording};

use super::Tracker;
use crate::call::{Call, Shape};
use crate::driver::Driver;
use crate::explain::{Explainer, Showing};
use crate::hook::Site;
use crate::listener::Listener;
use crate::queries::Queries;
use crate::shaders;
use crate::watch::Inspector;
use crate::watch::recorder::{Recorder, Scene};
use crate::window::Window;

/// A window that lets this many frames of others pass is taken to have stopped.
const MOST_OTHER_FRAMES: u32 = 32;

/// A frame that is about to be presented.
#[derive(Clone, Copy, Debug)]
pub struct FrameEnd {
    pub surface: u32,
    pub number: u64,
    pub time_ns: u64,
    pub presented: Presented,
}

enum Purpose {
    Inspection(Inspector),
    Explanation(Box<Explainer>),
}

pub struct Watch {
    window: Weak<Window>,
    other_frames: u32,
    purpose: Purpose,
    recorder: Recorder,
    /// That of the last call.
    driver: Option<Driver>,
    call_start_ns: u64,
    /// Our own time in this frame, and the least in one before it, which no preemption has swollen.
    cost_ns: [u64; 2],
}

impl Watch {
    fn new(window: &Arc<Window>, purpose: Purpose) -> Box<Self> {
        let (window, recorder) = (Arc::downgrade(window), Recorder::default());
        Box::new(Self {
            window,
            other_frames: 0,
            purpose,
            recorder,
            driver: None,
            call_start_ns: 0,
            cost_ns: [0, u64::MAX],
        })
    }

    fn charge(&mut self, start_ns: u64) -> u64 {
        let now_ns = clock::now_ns();
        self.cost_ns[0] += now_ns.saturating_sub(start_ns);
        now_ns
    }
}

fn scene<'a>(
    driver: &'a Driver,
    window: &'a Option<Arc<Window>>,
    watched: &Weak<Window>,
) -> Scene<'a> {
    let is_elsewhere = window.as_ref().is_some_and(|it| Arc::as_ptr(it) != watched.as_ptr());
    Scene { driver, window: window.as_deref(), is_elsewhere }
}

impl Tracker {
    /// Nothing may be asked between `glBegin` and `glEnd`, and a change of ours would go into a list.
    fn driver(&mut self, site: &Site<Queries>) -> Option<Driver> {
        let (context, queries) =
            self.meet(site).filter(|_| !self.is_between_begin_and_end && !self.has_open_list)?;
        let Some(watch) = &mut self.watch else { return Driver::new(context, queries) };
        if watch.driver.take_if(|it| !Arc::ptr_eq(&it.context, &context)).is_some() {
            watch.recorder.change_context();
        }
        if watch.driver.is_none() {
            watch.driver = Driver::new(context, queries);
        }
        watch.driver.clone()
    }

    /// Returns whether the call is to be made.
    #[cold]
    pub fn before_watched(&mut self, site: &Site<Queries>, call: Call<'_>) -> bool {
        let start_ns = clock::now_ns();
        let is_silent = matches!(
            call,
            Call::Swap | Call::SwitchContext | Call::EndVertices | Call::OpenList { .. }
        );
        let Some(driver) = (!is_silent).then(|| self.driver(site)).flatten() else { return true };
        let program = match call {
            Call::Link(name) => Some(name),
            Call::Draw { .. } if std::mem::take(&mut self.expects_first_draw) => {
                Some(driver.name(glow::CURRENT_PROGRAM)).filter(|it| shaders::take_first_draw(*it))
            }
            _ => None,
        };
        let program = program
            .filter(|_| driver.features.may_give_statistics() && live::passes() != Passes::Off);
        let (mut is_made, mut listens) = (true, program.is_some());
        if let Some(watch) = &mut self.watch {
            let scene = scene(&driver, &self.window, &watch.window);
            let (recorder, purpose) = (&mut watch.recorder, &mut watch.purpose);
            let mut explainer = match purpose {
                Purpose::Explanation(explainer) => Some(explainer),
                Purpose::Inspection(inspector) => {
                    listens |= inspector.listens();
                    None
                }
            };
            if let Some(explainer) = explainer.as_mut().filter(|_| call.is_drawing()) {
                explainer.stopwatch.turn_to(&recorder.bound(scene), &driver);
            }
            match call {
                Call::Draw { vertices, shape } => {
                    let draw =
                        recorder.draw(scene, shape, vertices.unwrap_or(0), explainer.is_some());
                    is_made = shape == Shape::FIXED
                        || explainer.is_none_or(|it| it.before_draw(&driver, &draw));
                }
                Call::BeginVertices => {
                    _ = recorder.draw(scene, Shape::FIXED, 0, explainer.is_some())
                }
                Call::RunList => recorder.run_list(scene),
                _ => {}
            }
        }
        // These may run the app's own code or leave no way to ask, and no driver warns of them.
        if listens
            && !matches!(
                call,
                Call::BeginVertices | Call::RunList | Call::PushGroup(_) | Call::PopGroup
            )
        {
            self.listener = Listener::start(&driver).map(|listener| (listener, program));
        }
        if let Some(watch) = &mut self.watch {
            watch.call_start_ns = watch.charge(start_ns);
        }
        is_made
    }

    /// `result` is `None` for a call that failed.
    #[cold]
    pub fn after_watched(
        &mut self,
        site: &Site<Queries>,
        meaning: Call<'_>,
        end_ns: u64,
        result: Option<usize>,
    ) {
        let heard = self.listener.take().map(|(listener, program)| (listener.stop(), program));
        let warnings = heard.map(|(heard, program)| {
            let kept = self.context.as_ref().zip(program);
            kept.inspect(|(context, name)| {
                _ = context.with_shaders(*name, |it| it.add(heard.statistics))
            });
            heard.warnings
        });
        let Some(watch) = &mut self.watch else { return };
        let start_ns = std::mem::take(&mut watch.call_start_ns);
        let Some(driver) = watch.driver.as_ref().filter(|_| start_ns > 0) else { return };
        let call = Timed { name: site.name, duration_ns: end_ns.saturating_sub(start_ns) };
        match &mut watch.purpose {
            Purpose::Inspection(inspector) => inspector.hear(warnings.unwrap_or_default()),
            Purpose::Explanation(explainer) => {
                explainer.stopwatch.add(call.duration_ns);
                match meaning {
                    Call::Draw { .. } => explainer.after_draw(driver),
                    Call::Flush | Call::CreateFence { .. } | Call::ReadBack { .. } => {
                        explainer.stopwatch.settle(driver)
                    }
                    Call::Link(_) => explainer.after_link(driver),
                    _ => {}
                }
            }
        }
        if let Some(result) = result.filter(|_| !self.is_between_begin_and_end) {
            watch.recorder.note(scene(driver, &self.window, &watch.window), meaning, call, result);
        }
        watch.charge(end_ns);
    }

    /// Returns what to show, and the time that an inspection has added to the frame.
    #[inline]
    pub(super) fn end_watched_frame(
        &mut self,
        window: &Arc<Window>,
        end: FrameEnd,
    ) -> (Showing, u64) {
        let ended =
            self.watch.take().map(|watch| self.go_on(watch, window, end)).unwrap_or_default();
        let is_explaining =
            self.watch.as_ref().is_some_and(|it| matches!(it.purpose, Purpose::Explanation(_)));
        if !is_explaining && let Some(claim) = Claim::take(end.surface) {
            self.watch =
                Some(Watch::new(window, Purpose::Explanation(Explainer::new(claim).into())));
        } else if self.watch.is_none() && recording::is_sampling() {
            let mode = live::passes();
            if mode == Passes::Always || mode == Passes::On && self.schedule.is_due(end.time_ns) {
                self.watch = Some(Watch::new(window, Purpose::Inspection(Inspector::default())));
            }
        }
        ended
    }

    #[cold]
    fn go_on(
        &mut self,
        mut watch: Box<Watch>,
        window: &Arc<Window>,
        end: FrameEnd,
    ) -> (Showing, u64) {
        if watch.window.as_ptr() != Arc::as_ptr(window) {
            watch.other_frames += 1;
            let is_explaining = matches!(watch.purpose, Purpose::Explanation(_));
            self.watch = (watch.other_frames < MOST_OTHER_FRAMES).then_some(watch);
            return (if is_explaining { Showing::Uncounted } else { Showing::Normal }, 0);
        }
        let start_ns = clock::now_ns();
        let is_current =
            |it: &Driver| self.context.as_ref().is_some_and(|own| Arc::ptr_eq(own, &it.context));
        let driver = watch.driver.clone().filter(|it| is_current(it) && !self.has_open_list);
        if let (Purpose::Explanation(_), Some(driver)) = (&watch.purpose, &driver) {
            for name in self.reads.habitual(start_ns) {
                watch.recorder.expect_read(scene(driver, &self.window, &watch.window), name);
            }
        }
        let steps = watch.recorder.end_frame();
        watch.other_frames = 0;
        let inspector = match (&mut watch.purpose, &driver) {
            (Purpose::Inspection(inspector), _) => inspector,
            (Purpose::Explanation(explainer), Some(driver)) => {
                let (showing, goes_on) = explainer.end_frame(driver, steps, end.presented);
                self.watch = goes_on.then_some(watch);
                return (showing, 0);
            }
            (Purpose::Explanation(explainer), None) => {
                self.watch = explainer.can_wait().then_some(watch);
                return (Showing::Uncounted, 0);
            }
        };
        let is_complete = steps.map(|steps| inspector.add(steps));
        if let (Some(true), Some(driver)) = (is_complete, &driver) {
            std::mem::take(inspector).submit(
                driver,
                &watch.recorder,
                end.presented,
                [end.surface.into(), end.number],
            );
        }
        let now_ns = watch.charge(start_ns);
        let [frame_ns, earlier_ns] = watch.cost_ns;
        watch.cost_ns = [0, earlier_ns.min(frame_ns)];
        if is_complete == Some(false) {
            self.watch = Some(watch);
        } else {
            self.schedule
                .note_inspection(now_ns, INSPECTED_FRAMES as u64 * earlier_ns.min(frame_ns));
        }
        (Showing::Normal, frame_ns)
    }
}
