//! An explanation on the render thread: it learns the frame, makes the trials, and gives the result.

mod estimate;
mod plan;
mod safety;
mod stopwatch;
mod verdict;
mod what_if;

use std::collections::BTreeMap;

use plan::Plan;
use safety::Safety;
use stopwatch::Stopwatch;
use tilescope_sampler::clock::{self, MILLISECOND_NS};
use tilescope_sampler::explaining::{BUDGET_NS, Claim};
use tilescope_sampler::model::{Explanation, Status};
use tilescope_sampler::passes::{Harm, Presented, Step};
use tilescope_sampler::recording;
use tilescope_sampler::session::{self, Command};
use what_if::{Changer, Undo};

use crate::driver::Driver;
use crate::watch::recorder::Upcoming;

/// Frames are only watched at first, to see what the app does now and then with its pictures.
const LEARNING_FRAMES: u32 = 4;
const LEARNING_NS: u64 = 700 * MILLISECOND_NS;
const MAX_PROGRAMS: usize = 512;
const MAX_NAMED: usize = 6;
const KEPT_A_TRIAL: &str = " It ended early, as the app began to keep or read a picture that a trial had \
    changed. That picture may lack some draws until the app redraws it.";

const OTHER_DRAWS: &str = "Draws with the fixed functions, with a program pipeline or in another \
    context were not left out.";

/// What the overlay is to do with a frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Showing {
    /// No explanation is under way.
    #[default]
    Normal,
    /// It is the app's own picture, but counts toward nothing.
    Uncounted,
    /// Keep it, to cover the trials with.
    LastGood,
    Covered,
}

#[derive(Default)]
struct Seen {
    label: String,
    has_harmless_draws: bool,
    harm: Option<Harm>,
}

pub struct Explainer {
    claim: Claim,
    /// The context that presents. Draws in others are never changed.
    home: Option<Driver>,
    start_ns: u64,
    frames: u32,
    pub stopwatch: Stopwatch,
    safety: Safety,
    programs: BTreeMap<u32, Seen>,
    plan: Option<Plan>,
    changer: Changer,
    undo: Option<Undo>,
    has_changed_a_draw: bool,
    /// With no program, or in another context.
    has_other_draws: bool,
}

impl Explainer {
    pub fn new(claim: Claim) -> Self {
        recording::set_in_trials(true);
        Self {
            claim,
            home: None,
            start_ns: clock::now_ns(),
            frames: 0,
            stopwatch: Stopwatch::default(),
            safety: Safety::default(),
            programs: BTreeMap::new(),
            plan: None,
            changer: Changer::default(),
            undo: None,
            has_changed_a_draw: false,
            has_other_draws: false,
        }
    }

    fn is_home(&self, driver: &Driver) -> bool {
        self.home.as_ref().is_some_and(|it| std::sync::Arc::ptr_eq(&it.context, &driver.context))
    }

    /// Returns whether the draw is to be made.
    pub fn before_draw(&mut self, driver: &Driver, draw: &Upcoming) -> bool {
        let (name, harm) = (draw.program.name, self.safety.harm_of(draw));
        if name == 0 || !self.is_home(driver) {
            self.has_other_draws |= self.home.is_some();
            return true;
        }
        let Some(plan) = &self.plan else {
            if self.programs.len() < MAX_PROGRAMS {
                let seen = self.programs.entry(name).or_insert_with(|| Seen {
                    label: draw.program.label.clone(),
                    ..Seen::default()
                });
                (seen.has_harmless_draws, seen.harm) =
                    (seen.has_harmless_draws || harm.is_none(), seen.harm.or(harm));
            }
            return true;
        };
        let is_tried = |it: &&plan::Trial| {
            harm.is_none() && it.programs.contains(&name) && self.claim.still_holds()
        };
        let Some(trial) = plan.current().filter(is_tried) else { return true };
        self.undo = trial.what_if.and_then(|it| self.changer.apply(it, driver, &draw.program));
        self.has_changed_a_draw |= trial.what_if.is_none() || self.undo.is_some();
        self.safety.note_change(draw);
        trial.what_if.is_some()
    }

    pub fn after_draw(&mut self, driver: &Driver) {
        self.undo.take().into_iter().for_each(|it| it.apply(driver));
    }

    /// Any program's locations may have changed.
    pub fn after_link(&mut self, driver: &Driver) {
        if self.is_home(driver) {
            self.changer.delete_objects(driver);
        }
    }

    /// Returns what to show, and whether the explanation goes on. `steps` is `None` if too many.
    pub fn end_frame(
        &mut self,
        driver: &Driver,
        steps: Option<Vec<Step>>,
        presented: Presented,
    ) -> (Showing, bool) {
        let is_normal = self.plan.as_ref().is_none_or(|it| it.current().is_none());
        let frame_ms = self.stopwatch.end_frame(driver, is_normal);
        self.home.get_or_insert_with(|| driver.clone());
        self.frames += 1;
        let elapsed_ns = clock::now_ns().saturating_sub(self.start_ns);
        // It leaves time for one more trial and the frame after it.
        let spent =
            (elapsed_ns + 2 * elapsed_ns / u64::from(self.frames)) as f64 / BUDGET_NS as f64;
        self.claim.report_progress((spent.min(0.99) * 100.0) as u8);
        let showing = if self.plan.is_some() && self.safety.may_cover() {
            Showing::Covered
        } else {
            Showing::Uncounted
        };
        let Some(steps) = steps else {
            self.finish(
                driver,
                Explanation::ended(
                    Status::Failed,
                    "A frame has too many changes of state to follow.",
                ),
            );
            return (showing, false);
        };
        let is_safe = self.safety.end_frame(&steps, presented);
        let has_changed_a_draw = std::mem::take(&mut self.has_changed_a_draw);
        let (showing, wants_more) = match &mut self.plan {
            Some(plan) => (showing, plan.advance(frame_ms, has_changed_a_draw, spent)),
            None if self.frames < LEARNING_FRAMES || elapsed_ns < LEARNING_NS => {
                (showing, spent < 1.0)
            }
            None => {
                let harmless =
                    self.programs.iter().filter(|it| it.1.has_harmless_draws).map(|it| *it.0);
                let room = (BUDGET_NS * u64::from(self.frames) / elapsed_ns.max(1) / 2) as usize;
                let has_trials = self
                    .plan
                    .insert(Plan::new(&Vec::from_iter(harmless), room, frame_ms))
                    .current()
                    .is_some();
                (
                    if has_trials && self.safety.may_cover() { Showing::LastGood } else { showing },
                    has_trials,
                )
            }
        };
        if wants_more && is_safe && self.claim.still_holds() {
            return (showing, true);
        }
        let mut result = self.result();
        if !is_safe {
            result.sentence += KEPT_A_TRIAL;
        }
        self.finish(driver, result);
        (if is_normal { Showing::Uncounted } else { showing }, false)
    }

    /// For a frame that ends with no known context current.
    pub fn can_wait(&self) -> bool {
        self.claim.still_holds() && self.plan.is_none()
    }

    fn result(&self) -> Explanation {
        let (Some(plan), Some(frame)) = (&self.plan, self.stopwatch.frame()) else {
            return Explanation::ended(
                Status::Failed,
                "The app drew too few frames. Keep it drawing, and ask again.",
            );
        };
        let mut result = verdict::conclude(plan, frame, |name| self.programs[&name].label.clone());
        result.passes = self.stopwatch.passes();
        let mut kept = BTreeMap::<_, Vec<_>>::new();
        for seen in self.programs.values() {
            seen.harm.inspect(|harm| {
                kept.entry((seen.has_harmless_draws, *harm)).or_default().push(&seen.label[..])
            });
        }
        result.skipped.extend(self.has_other_draws.then(|| OTHER_DRAWS.into()));
        if !kept.is_empty() || self.has_other_draws {
            result.sentence += &verdict::unexplained(&result).unwrap_or_default();
        }
        for ((is_partly_measured, harm), labels) in kept {
            let more =
                labels.len().checked_sub(MAX_NAMED + 1).map(|it| format!(" and {} more", it + 1));
            let names =
                labels[..labels.len().min(MAX_NAMED)].join(", ") + &more.unwrap_or_default();
            let which = if is_partly_measured { "Some" } else { "The" };
            result.skipped.push(format!(
                "{which} draws of {names} were not left out, since {}.",
                harm.reason()
            ));
        }
        result
    }

    fn finish(&mut self, driver: &Driver, result: Explanation) {
        self.after_link(driver);
        if self.claim.still_holds() {
            session::send(Command::Explained(Box::new(Explanation {
                number: self.claim.number,
                ..result
            })));
        }
    }
}

impl Drop for Explainer {
    fn drop(&mut self) {
        recording::set_in_trials(false);
    }
}
