//! What an inspection of a few frames found. Captures and the summary hold these as the same JSON,
//! so fields are only ever added.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Review {
    pub time_ns: u64,
    /// The numbers of the first and the last frame that were inspected.
    pub frames: [u64; 2],
    /// Which GPU the loads and stores are worked out for, as a sentence.
    pub basis: String,
    /// Those of the most usual frame, in the order in which the GPU gets them.
    pub passes: Vec<Pass>,
    pub advice: Vec<Advice>,
    pub driver_warnings: Vec<String>,
    pub memory: Memory,
    pub programs: Vec<ProgramInUse>,
    /// Why no program has statistics, and what would bring them.
    pub no_statistics: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pass {
    pub framebuffer: u32,
    pub label: String,
    pub draws: u64,
    /// An upper estimate of all that is loaded and stored.
    pub traffic_bytes: u64,
    pub vertices: u64,
    pub size_px: [u32; 2],
    pub attachments: Vec<Traffic>,
    /// The passes of this frame whose results it uses, by their index.
    pub inputs: Vec<usize>,
    /// What ended the pass before it on the same target, which this one carries on.
    pub split_by: Option<String>,
}

/// What one attachment moves between memory and the tiles.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Traffic {
    /// `color0` and so on, `depth`, `stencil` or `depth-stencil`.
    pub point: String,
    pub format: String,
    pub load_bytes: u64,
    pub store_bytes: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Advice {
    pub rule: String,
    pub framebuffer: u32,
    pub label: String,
    /// The GL function at fault, if one is.
    pub call: Option<String>,
    pub bytes_per_frame: u64,
    /// The time inside that function, where that is the cost.
    pub ms_per_frame: Option<f64>,
    pub problem: String,
    pub fix: String,
}

impl Advice {
    pub fn is_about_the_same(&self, other: &Self) -> bool {
        (&self.rule, self.framebuffer, &self.call) == (&other.rule, other.framebuffer, &other.call)
    }

    /// Only for ranking: a board's GPU moves about this many bytes in a millisecond.
    pub fn weight(&self) -> f64 {
        const BYTES_PER_MS: f64 = 4e6;
        self.bytes_per_frame as f64 + self.ms_per_frame.unwrap_or(0.0) * BYTES_PER_MS
    }
}

/// Estimated from sizes and formats.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    pub total_bytes: u64,
    pub objects: u64,
    /// Set while the total keeps rising.
    pub growth_bytes_per_s: Option<f64>,
    pub largest: Vec<Allocation>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Allocation {
    /// `texture`, `renderbuffer` or `buffer`.
    pub kind: String,
    pub name: u32,
    pub label: String,
    pub bytes: u64,
}

impl Allocation {
    pub fn title(&self) -> String {
        format!("{} {} {}", self.kind, self.name, self.label).trim_end().into()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ProgramInUse {
    pub program: u32,
    pub label: String,
    pub statistics: Vec<ShaderStatistics>,
}

/// The driver's own figures for one shader, in its own words.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ShaderStatistics {
    pub stage: String,
    pub figures: std::collections::BTreeMap<String, f64>,
}

impl ShaderStatistics {
    /// Mesa's form: `STAGE shader: 12 inst, 0:0 spills:fills`.
    pub fn parse(text: &str) -> Option<Self> {
        const MAX_FIGURES: usize = 40;
        let (stage, list) = text.trim().split_once(" shader: ")?;
        let pairs = list.split(',').filter_map(|item| item.trim().split_once(' '));
        let pairs = pairs.flat_map(|(values, names)| names.split(':').zip(values.split(':')));
        let figure = |(name, value): (&str, &str)| {
            Some((name.into(), value.parse().ok().filter(|it: &f64| it.is_finite())?))
        };
        let figures =
            std::collections::BTreeMap::from_iter(pairs.filter_map(figure).take(MAX_FIGURES));
        let stage = stage.rsplit(' ').next()?.trim_start_matches("MESA_SHADER_").to_lowercase();
        (!figures.is_empty()).then_some(Self { stage, figures })
    }

    /// Whether it ran out of registers. freedreno counts its spills as `stp`.
    pub fn spills(&self) -> bool {
        ["spills", "stp"].iter().any(|name| self.figures.get(*name).is_some_and(|it| *it > 0.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn statistics_are_any_list_and_spills_are_flagged() {
        let found = ShaderStatistics::parse(
            "MESA_SHADER_FRAGMENT shader: 90 inst, 1.25 cycles, 3:4 spills:fills\n",
        );
        let found = found.unwrap();
        assert_eq!(found.to_string(), "fragment SPILLS: 1.25 cycles, 4 fills, 90 inst, 3 spills");
        assert!(!ShaderStatistics::parse("VERT shader: 9 inst, 0 stp").unwrap().spills());
        assert_eq!(ShaderStatistics::parse("Recompiling fragment shader: for a new key"), None);
    }
}
