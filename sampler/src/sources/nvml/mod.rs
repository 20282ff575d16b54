//! NVIDIA's desktop and laptop GPUs, through the library NVML that comes with their driver.

mod figures;
mod library;
mod sleep;

use std::time::Duration;

use figures::Figures;
use library::{Code, Functions, Session};
use sleep::Sleep;

use super::gpus::{self, Gpu};
use super::{Context, Report, Source};
use crate::model::{SourceState, Text};
use crate::os::Descriptor;

pub(super) const NAME: &str = "nvml";

/// The longest window that NVML measures over.
const POLL_INTERVAL: Duration = Duration::from_secs(1);

const ASLEEP: &str = "the GPU is powered off, and asking NVML would wake it";
const RESTING: &str = "the GPU was idle, so it is left alone for 30 s to let it power off";
const OTHER_ASLEEP: &str = "starting NVML could wake another GPU, which is powered off";

/// Why NVML cannot be read, and what to do about it.
#[derive(Clone)]
struct Failure(String, &'static str);

impl From<Failure> for SourceState {
    fn from(Failure(why, remedy): Failure) -> Self {
        Self::failing(NAME, why, remedy)
    }
}

struct Card {
    gpu: Gpu,
    sleep: Sleep,
    figures: Figures,
}

pub(super) struct Nvml {
    context: Context,
    has_kernel_pids: bool,
    cards: Vec<Card>,
    /// Or the failure that ends this source.
    functions: Result<Functions, Failure>,
    session: Option<Session>,
}

impl Nvml {
    pub fn new(context: Context) -> Self {
        let gpus = gpus::find(&context).into_iter().filter(|gpu| gpu.device.driver == "nvidia");
        let card =
            |gpu: Gpu| Card { figures: Figures::new(gpu.device.clone()), sleep: Sleep::WOKEN, gpu };
        let cards = Vec::from_iter(gpus.map(card));
        let functions = if cards.is_empty() {
            Err(Failure("no GPU has NVIDIA's own driver".into(), ""))
        } else {
            Functions::load().map_err(|error| {
                let why = std::error::Error::source(&error).unwrap_or(&error);
                let remedy = "install libnvidia-ml.so.1, which is part of NVIDIA's driver";
                Failure(format!("the library is not loaded: {why}"), remedy)
            })
        };
        let has_kernel_pids = functions.is_ok() && context.has_kernel_pids();
        Self { context, has_kernel_pids, cards, functions, session: None }
    }

    fn start(functions: Functions) -> Result<Session, Failure> {
        let no_pipe = |error| Failure(format!("no descriptor: {error}"), "");
        let witness = Descriptor::new(std::io::pipe().map_err(no_pipe)?.0);
        Session::start(functions, witness).map_err(|code| failure(&functions, code))
    }

    /// Returns the state of a source that can go on, or else the failure that ends it.
    fn read(&mut self, report: &mut Report) -> Result<SourceState, Failure> {
        let (functions, context, now_ns) = (self.functions.clone()?, &self.context, report.now_ns);
        if self.session.as_ref().is_some_and(|session| !session.is_intact()) {
            let remedy = "watch the app from outside, with `tilescope top`";
            return Err(Failure("the app has closed NVML's descriptors".into(), remedy));
        }
        self.cards.iter_mut().for_each(|card| card.sleep.look(context, &card.gpu, now_ns));
        let is_wanted = |cards: &[Card]| cards.iter().any(|card| card.sleep.is_awake());
        let may_start = self.cards.iter().all(|card| card.sleep != Sleep::Asleep);
        if self.session.is_none() && may_start && is_wanted(&self.cards) {
            self.session = Some(Self::start(functions)?);
        }

        let (mut details, mut failures) = (Vec::new(), Vec::new());
        for Card { gpu, sleep, figures } in &mut self.cards {
            let why: Text = match (*sleep, &self.session) {
                (Sleep::Asleep, _) => ASLEEP.into(),
                (Sleep::Resting { .. }, _) => RESTING.into(),
                (Sleep::Awake { .. }, None) => OTHER_ASLEEP.into(),
                (Sleep::Awake { .. }, Some(session)) => match session.gpu(&gpu.address) {
                    Ok(handle) => {
                        let load_pct = figures.read(&functions, &handle, report);
                        sleep.note(load_pct.is_ok_and(|pct| pct > 0.0), context, gpu, now_ns);
                        details.push(gpu.address.clone());
                        continue;
                    }
                    Err(code) => {
                        sleep.note(false, context, gpu, now_ns);
                        failures.push(failure(&functions, code));
                        functions.explain(code).into()
                    }
                },
            };
            details.push(format!("{} ({why})", gpu.address));
            figures.skip(why, *sleep == Sleep::Asleep, report);
        }
        if !is_wanted(&self.cards) {
            self.session = None;
        }
        let failed = (failures.len() == self.cards.len()).then(|| failures.swap_remove(0).into());
        Ok(failed.unwrap_or_else(|| SourceState::working(NAME, details.join(", "))))
    }
}

fn failure(functions: &Functions, code: Code) -> Failure {
    let remedy = match code {
        Code::NO_PERMISSION => "join the group that owns /dev/nvidia*",
        Code::VERSION_MISMATCH => "reboot, so that the kernel's driver is of the library's version",
        _ => "see whether nvidia-smi works; in a container, pass the GPU in",
    };
    Failure(functions.explain(code), remedy)
}

impl Source for Nvml {
    fn poll(&mut self, report: &mut Report) {
        let state = self.read(report).inspect_err(|last| self.functions = Err(last.clone()));
        let is_for_other_gpus = self.cards.is_empty();
        report.state(SourceState { is_for_other_gpus, ..state.unwrap_or_else(Into::into) });
        if !self.has_kernel_pids {
            report.forget_processes();
        }
    }

    fn min_poll_interval(&self) -> Option<Duration> {
        self.functions.is_ok().then_some(POLL_INTERVAL)
    }
}
