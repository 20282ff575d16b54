//! Chooses each frame's trial. Every trial lies between two normal frames, and is compared with
//! those alone, so a scene that changes slowly does not mislead.

use super::estimate::Estimate;

const LEAST_TRIALS: usize = 3;
const ENOUGH_TRIALS: usize = 12;
const MOST_TRIALS: usize = 60;
/// The share of a frame that is too little to search for, or to measure more closely.
const NEGLIGIBLE: f64 = 0.01;
/// The share of a frame from which a program is named, and gets what-ifs.
pub const NOTABLE: f64 = 0.05;
const LISTED_PROGRAMS: usize = 8;
/// How much of the time may have gone when the search ends, and when the programs are done.
const SEARCH_UNTIL: f64 = 0.55;
const PROGRAMS_UNTIL: f64 = 0.72;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WhatIf {
    TinyViewport,
    FlatFragmentShader,
    TinyTextures,
    NoBlending,
}

impl WhatIf {
    const ALL: [Self; 4] =
        [Self::TinyViewport, Self::FlatFragmentShader, Self::TinyTextures, Self::NoBlending];

    pub fn name(self) -> &'static str {
        match self {
            Self::TinyViewport => "tiny-viewport",
            Self::FlatFragmentShader => "flat-fragment-shader",
            Self::TinyTextures => "tiny-textures",
            Self::NoBlending => "no-blending",
        }
    }
}

/// The draws of some programs are left out, or else changed.
#[derive(Clone, Debug, Default)]
pub struct Trial {
    pub programs: Vec<u32>,
    pub what_if: Option<WhatIf>,
    savings_ms: Vec<f64>,
    /// The frames in which it found no draw to change.
    misses: usize,
    pub saving: Option<Estimate>,
    /// Its first frame makes the driver compile a shader, and is not counted.
    is_cold: bool,
}

impl Trial {
    fn of(programs: &[u32], what_if: Option<WhatIf>) -> Self {
        let is_cold = what_if.is_some_and(|it| it != WhatIf::TinyViewport);
        Self { programs: programs.into(), what_if, is_cold, ..Self::default() }
    }

    fn ms(&self) -> f64 {
        self.saving.map_or(0.0, |it| it.ms)
    }

    fn is_possible(&self) -> bool {
        self.misses < LEAST_TRIALS
    }

    fn is_rough(&self, frame_ms: f64) -> bool {
        let is_close = self.saving.is_some_and(|it| it.error_ms <= NEGLIGIBLE * frame_ms);
        self.is_possible()
            && self.savings_ms.len() < if is_close { ENOUGH_TRIALS } else { MOST_TRIALS }
    }
}

#[derive(Default)]
pub struct Plan {
    /// Those that leave out, the dearest first, and then the what-ifs.
    pub trials: Vec<Trial>,
    current: Option<usize>,
    /// A trial that waits for the normal frame after it, with its time unless it missed.
    pending: Option<(usize, Option<f64>)>,
    last_normal_ms: f64,
}

impl Plan {
    /// `room` is how many trial frames there will be time for.
    pub fn new(programs: &[u32], room: usize, last_normal_ms: f64) -> Self {
        let groups = (room / (3 * LEAST_TRIALS)).clamp(4, 2 * LISTED_PROGRAMS);
        let trials =
            programs.chunks(programs.len().div_ceil(groups).max(1)).map(|it| Trial::of(it, None));
        let mut plan = Self { trials: trials.collect(), last_normal_ms, ..Self::default() };
        plan.current = plan.choose(0.0);
        plan
    }

    /// That of the frame which is being drawn.
    pub fn current(&self) -> Option<&Trial> {
        self.trials.get(self.current?)
    }

    /// Takes a frame's time, and returns whether another is wanted. `spent` is from 0 to 1.
    pub fn advance(&mut self, frame_ms: f64, has_changed_a_draw: bool, spent: f64) -> bool {
        if let Some(index) = self.current.take() {
            self.pending = Some((index, has_changed_a_draw.then_some(frame_ms)));
            return true;
        }
        let normal_ms = (std::mem::replace(&mut self.last_normal_ms, frame_ms) + frame_ms) / 2.0;
        if let Some((index, trial_ms)) = self.pending.take() {
            let trial = &mut self.trials[index];
            let counts = |_: &f64| !std::mem::take(&mut trial.is_cold);
            trial.savings_ms.extend(trial_ms.filter(counts).map(|it| normal_ms - it));
            trial.misses += usize::from(trial_ms.is_none());
            trial.saving = Estimate::of(&trial.savings_ms);
        }
        self.trials.sort_by(|a, b| match (a.what_if, b.what_if) {
            (None, None) => b.ms().total_cmp(&a.ms()),
            (a, b) => a.map(|it| it as u8).cmp(&b.map(|it| it as u8)),
        });
        self.current = self.choose(spent).filter(|_| spent < 1.0);
        self.current.is_some()
    }

    /// The trials of one program each, the dearest first.
    pub fn singles(&self) -> impl Iterator<Item = &Trial> {
        self.trials.iter().filter(|it| it.what_if.is_none() && it.programs.len() == 1)
    }

    fn least_tried(&self, is_wanted: impl Fn(&Trial) -> bool) -> Option<usize> {
        let wanted =
            self.trials.iter().enumerate().filter(|it| it.1.is_possible() && is_wanted(it.1));
        wanted.min_by_key(|(_, it)| it.savings_ms.len() + it.misses).map(|it| it.0)
    }

    fn choose(&mut self, spent: f64) -> Option<usize> {
        let (frame_ms, has_what_ifs) =
            (self.last_normal_ms, self.trials.iter().any(|it| it.what_if.is_some()));
        if has_what_ifs {
            return self.least_tried(|it| it.what_if.is_some() && it.is_rough(frame_ms));
        }
        if let untried @ Some(_) = self.least_tried(|it| it.savings_ms.len() < LEAST_TRIALS) {
            return untried;
        }
        let last_listed_ms = self.singles().nth(LISTED_PROGRAMS - 1).map(Trial::ms);
        let least_ms = last_listed_ms.unwrap_or(0.0).max(NEGLIGIBLE * frame_ms);
        // The dearest of all is searched to the end, whatever the time.
        let groups = self.trials.iter().take(if spent < SEARCH_UNTIL { usize::MAX } else { 1 });
        if let Some(index) =
            groups.into_iter().position(|it| it.programs.len() > 1 && it.ms() > least_ms)
        {
            let programs = self.trials.remove(index).programs;
            self.trials
                .extend(programs.chunks(programs.len().div_ceil(2)).map(|it| Trial::of(it, None)));
            return Some(self.trials.len() - 1);
        }
        let is_listed =
            |it: &Trial| it.programs.len() == 1 && last_listed_ms.is_none_or(|ms| it.ms() >= ms);
        let rough = self.least_tried(|it| is_listed(it) && it.is_rough(frame_ms));
        if rough.is_some() && spent < PROGRAMS_UNTIL {
            return rough;
        }
        let Some(dearest) = self
            .singles()
            .next()
            .filter(|it| it.saving.is_some_and(|it| it.ms > it.error_ms.max(NOTABLE * frame_ms)))
        else {
            return rough;
        };
        let what_ifs = WhatIf::ALL.map(|it| Trial::of(&dearest.programs, Some(it)));
        self.trials.extend(what_ifs);
        self.choose(spent)
    }
}
