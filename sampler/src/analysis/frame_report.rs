//! The part of the summary that says what a frame is made of, and its text for people.

use std::fmt::{self, Formatter};

use serde::Serialize;

use super::Analysis;
use crate::diagnostics::printable;
use crate::model::{
    Advice, Explanation, Memory, Pass, ProgramInUse, ShaderStatistics, Traffic, target_title,
};

const NOT_INSPECTED: &str =
    "no frames were inspected: it takes seven, hooked GL calls, and passes=on";
const LISTED_OBJECTS: usize = 5;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct FrameReport {
    pub passes: Vec<Pass>,
    pub passes_basis: Option<String>,
    pub advice: Vec<Advice>,
    pub driver_warnings: Vec<String>,
    pub gpu_memory: Option<Memory>,
    pub shaders: Vec<ProgramInUse>,
    pub explanation: Option<Explanation>,
    #[serde(skip)]
    pub no_statistics: Option<String>,
}

impl Analysis {
    pub(super) fn frame_report(&self) -> FrameReport {
        let usual = self.reviews.usual();
        let programs = usual.iter().flat_map(|it| &it.programs);
        FrameReport {
            passes: usual.map(|it| it.passes.clone()).unwrap_or_default(),
            passes_basis: usual.map(|it| it.basis.clone()),
            advice: self.reviews.advice(),
            driver_warnings: self.reviews.warnings().into(),
            gpu_memory: self.reviews.memory(),
            shaders: programs.filter(|it| !it.statistics.is_empty()).cloned().collect(),
            explanation: self.catalog.explanation.as_deref().filter(|it| !it.is_running()).cloned(),
            no_statistics: usual.and_then(|it| it.no_statistics.clone()),
        }
    }
}

impl FrameReport {
    pub(super) fn absent(&self) -> Vec<(String, String)> {
        let mut absent = Vec::from_iter(self.no_statistics.clone().map(|why| ("shaders", why)));
        if self.gpu_memory.is_none() {
            absent.extend(["passes_basis", "gpu_memory"].map(|key| (key, NOT_INSPECTED.into())));
        }
        if self.gpu_memory.as_ref().is_some_and(|it| it.growth_bytes_per_s.is_none()) {
            absent.push(("gpu_memory.growth_bytes_per_s", "it does not keep rising".into()));
        }
        if self.explanation.is_none() {
            absent.push(("explanation", "none has been made".into()));
        }
        absent.into_iter().map(|(key, why)| (key.into(), why)).collect()
    }
}

/// A number of bytes in a few characters.
pub fn size_text(bytes: u64) -> String {
    match bytes {
        ..1000 => format!("{bytes} B"),
        1000..999_500 => format!("{:.0} kB", bytes as f64 / 1e3),
        999_500..999_950_000 => format!("{:.1} MB", bytes as f64 / 1e6),
        _ => format!("{:.1} GB", bytes as f64 / 1e9),
    }
}

impl Pass {
    /// Such as `2.1 MB, 1 draw, 36 vertices`.
    pub fn load_text(&self) -> String {
        let (size, plural) =
            (size_text(self.traffic_bytes), if self.draws == 1 { "" } else { "s" });
        format!("{size}, {} draw{plural}, {} vertices", self.draws, self.vertices)
    }

    /// Such as `loads color0; stores color0, depth`.
    pub fn traffic_text(&self) -> String {
        let list = |verb, bytes: fn(&Traffic) -> u64| {
            let moved = Vec::from_iter(
                self.attachments.iter().filter(|it| bytes(it) > 0).map(|it| &*it.point),
            );
            (!moved.is_empty()).then(|| format!("{verb} {}", moved.join(", ")))
        };
        let numbers = Vec::from_iter(self.inputs.iter().map(|it| it.saturating_add(1).to_string()));
        let parts = [
            self.split_by.as_ref().map(|call| format!("split by {call}")),
            list("loads", |it| it.load_bytes),
            list("stores", |it| it.store_bytes),
            (!numbers.is_empty()).then(|| format!("uses {}", numbers.join(", "))),
        ];
        Vec::from_iter(parts.into_iter().flatten()).join("; ")
    }
}

impl Advice {
    /// The rule, its subject and its cost.
    pub fn headline(&self) -> String {
        let bytes = (self.bytes_per_frame > 0)
            .then(|| format!("up to {}", size_text(self.bytes_per_frame)));
        let time = self.ms_per_frame.filter(|ms| *ms >= 0.05 || bytes.is_none());
        let costs = Vec::from_iter(time.map(|ms| format!("{ms:.1} ms")).into_iter().chain(bytes));
        let target = target_title(&self.label, self.framebuffer);
        format!("{}: {target}, {} a frame", self.rule, costs.join(" and "))
    }
}

impl Memory {
    pub fn headline(&self) -> String {
        let growth = self
            .growth_bytes_per_s
            .map(|it| format!(", growing by {} a second", size_text(it as u64)));
        format!(
            "about {} in {} objects{}",
            size_text(self.total_bytes),
            self.objects,
            growth.unwrap_or_default()
        )
    }
}

impl fmt::Display for ShaderStatistics {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let figures = self.figures.iter().filter(|it| *it.1 != 0.0);
        let figures = Vec::from_iter(figures.map(|(name, value)| format!("{value} {name}")));
        let flag = if self.spills() { " SPILLS" } else { "" };
        write!(out, "{}{flag}: {}", printable(&self.stage), printable(&figures.join(", ")))
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "{}", printable(&self.sentence))?;
        let mut table = |title: &str, rows: &mut dyn Iterator<Item = (f64, f64, String)>| {
            rows.enumerate().try_for_each(|(index, (ms, error_ms, name))| {
                if index == 0 {
                    write!(out, "\n\n{:>10} {:>7}  {title}", "ms", "± ms")?;
                }
                write!(out, "\n{ms:>10.2} {error_ms:>7.2}  {}", printable(&name))
            })
        };
        let programs = self.programs.iter();
        table("Program", &mut programs.map(|it| (it.ms, it.error_ms, it.title())))?;
        table("Pass", &mut self.passes.iter().map(|it| (it.ms, it.error_ms, it.title())))?;
        let experiments = self.experiments.iter();
        let title =
            format!("The frame, if {} had", self.programs.first().map_or("", |it| &it.label));
        table(
            &printable(&title),
            &mut experiments.map(|it| (it.frame_ms, it.error_ms, it.name.clone())),
        )?;
        let gap = |index| if index == 0 { "\n\n" } else { "\n" };
        self.skipped
            .iter()
            .enumerate()
            .try_for_each(|(index, it)| write!(out, "{}{}", gap(index), printable(it)))
    }
}

/// Each part starts with an empty line.
impl fmt::Display for FrameReport {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        if let Some(basis) = &self.passes_basis {
            write!(out, "\n\nPasses      {}", printable(basis))?;
        }
        for (number, pass) in (1..).zip(&self.passes) {
            let label = printable(&pass.label);
            write!(out, "\n{number:>10}  {label}: {}", pass.load_text())?;
            write!(out, "\n{:14}{}", "", printable(&pass.traffic_text()))?;
        }
        for (index, advice) in self.advice.iter().enumerate() {
            write!(
                out,
                "\n{:12}{}",
                if index == 0 { "Advice" } else { "" },
                printable(&advice.headline())
            )?;
            [&advice.problem, &advice.fix]
                .iter()
                .try_for_each(|it| write!(out, "\n{:14}{}", "", printable(it)))?;
        }
        for warning in &self.driver_warnings {
            write!(out, "\nDriver      {}", printable(warning))?;
        }
        for program in &self.shaders {
            write!(out, "\nShaders     {}", printable(&program.label))?;
            program.statistics.iter().try_for_each(|it| write!(out, "\n{:14}{it}", ""))?;
        }
        if let Some(memory) = &self.gpu_memory {
            write!(out, "\nGPU memory  {}", memory.headline())?;
            for it in memory.largest.iter().take(LISTED_OBJECTS) {
                write!(out, "\n{:>22}  {}", size_text(it.bytes), printable(&it.title()))?;
            }
        }
        self.explanation.iter().try_for_each(|it| write!(out, "\n\n{it}"))
    }
}
