//! The noise within one run, by batch means: its stretches are analysed as if each were a run.
//! Neighbouring frames are alike, but long stretches are nearly independent.

use anyhow::Result;
use tilescope_sampler::analysis::Analysis;
use tilescope_sampler::groups::Derived;
use tilescope_sampler::model::Batch;

use super::nature::Kind;
use super::sides::Side;
use super::statistics::Noise;
use crate::captures::figures::Figures;
use crate::captures::input::Pass;
use crate::captures::range::Range;
use crate::captures::run::{Run, summary_json};

const STRETCHES: u64 = 10;
const LEAST_STRETCHES: usize = 4;
/// With fewer frames, a stretch's slowest 1 % is its one slowest frame.
const LEAST_FRAMES_FOR_TAILS: u64 = 100 * STRETCHES;

pub struct Stretches<'a> {
    run: &'a Run,
    figures: Vec<Figures>,
}

impl<'a> Stretches<'a> {
    /// Of a side's first run.
    pub fn read(side: &'a Side, derived: &[Derived]) -> Result<Self> {
        let (run, mut figures) = (&side.runs[0], Vec::new());
        let (Some(input), Some(course)) = (&side.only_capture, &run.course) else {
            return Ok(Self { run, figures });
        };
        let [start_ns, end_ns] = course.frames.span_ns;
        let length_ns = end_ns.saturating_sub(start_ns).div_ceil(STRETCHES);
        let edge_ns =
            |index: usize| start_ns.saturating_add(length_ns.saturating_mul(index as u64));
        let mut open: Option<Analysis> = None;
        input.read(Pass::Preview, |piece| {
            while figures.len() < STRETCHES as usize && piece.batch.end_ns > edge_ns(figures.len())
            {
                let [after_ns, until_ns] = [figures.len(), figures.len() + 1].map(edge_ns);
                let mut batch = Batch { definitions: Vec::new(), ..piece.batch.clone() };
                Range { after_ns: Some(after_ns), until_ns: Some(until_ns), ..Range::default() }
                    .trim(&mut batch);
                batch.definitions = match open {
                    Some(_) => piece.batch.definitions.clone(),
                    None => piece.catalog.definitions(),
                };
                open.get_or_insert_default().push(&batch);
                let Some(whole) = open.take_if(|_| piece.batch.end_ns >= until_ns.min(end_ns))
                else {
                    break;
                };
                let json = summary_json(&whole.summary(), &whole, derived)?;
                figures.push(Run::of_summary(String::new(), &json)?.figures);
            }
            Ok(())
        })?;
        Ok(Self { run, figures })
    }

    /// That of the whole run's value, if the stretches tell it.
    pub fn noise(&self, name: &str, kind: Kind) -> Option<Noise> {
        let values = Vec::from_iter(self.figures.iter().filter_map(|it| it.value(name)));
        if values.len() < LEAST_STRETCHES {
            return self.noise_by_rates(name);
        }
        let (one, count) = (Noise::of_one(&values)?, values.len() as f64);
        match kind {
            Kind::Tail if self.run.facts.frames < LEAST_FRAMES_FOR_TAILS => Some(one),
            Kind::Mean | Kind::Tail => Some(one.times(1.0 / count)),
            Kind::Total => Some(one.times(count)),
            // The largest of more values is larger, but varies about as much.
            Kind::Extreme => Some(one),
            Kind::Single => None,
        }
    }

    /// A summary has only its stretches' frame rates. Frame times are taken to be no steadier.
    fn noise_by_rates(&self, name: &str) -> Option<Noise> {
        let rates_fps = &self.run.facts.stretches_fps;
        if !["fps", "active_fps", "frame_ms.p50", "fast_frame_ms"].contains(&name)
            || rates_fps.len() < LEAST_STRETCHES
        {
            return None;
        }
        let (value, fps) = (self.run.figures.value(name)?, self.run.figures.value("fps")?);
        Noise::of_mean(&Vec::from_iter(rates_fps.iter().map(|it| value * fps / it)))
    }
}
