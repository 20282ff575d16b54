//! `--fail-if-worse`.

use anyhow::{Result, bail};

use super::changes::Change;
use super::nature::Way;
use super::sides::Side;
use super::statistics::RISK;

#[derive(Clone)]
pub struct Gate {
    figure: String,
    /// From the limit's sign, if it has one.
    worse: Option<Way>,
    limit_pct: f64,
}

pub enum Finding {
    Failure(String),
    /// It is over its limit, but that may be noise.
    Doubt(String),
}

impl Gate {
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let gate = text.rsplit_once('=').and_then(|(figure, limit)| {
            let limit = limit.trim().strip_suffix('%')?.trim_end();
            let signs = [('+', Way::Rise), ('-', Way::Fall)];
            let worse = signs.into_iter().find(|(sign, _)| limit.starts_with(*sign)).map(|it| it.1);
            let limit_pct = limit.parse().ok().filter(|it: &f64| it.is_finite())?.abs();
            Some(Self { figure: figure.trim().into(), worse, limit_pct })
        });
        gate.ok_or("use a figure and a percentage, such as frame_ms.p99=5%")
    }

    /// A figure that a run lacks fails it.
    pub fn check(&self, sides: &[Side; 2], changes: &[Change]) -> Result<Option<Finding>> {
        let mut names = Vec::new();
        for run in sides.iter().flat_map(|it| &it.runs) {
            match run.figures.find(&self.figure) {
                Ok((name, Ok(_))) => names.push(name),
                Ok((name, Err(why))) => {
                    return Ok(Some(Finding::Failure(format!(
                        "{name} has a gate but was not measured in {}: {why}",
                        run.name
                    ))));
                }
                Err(error) => return Err(error.context(format!("in {}", run.name))),
            }
        }
        let name = names[0];
        let Some(change) = changes.iter().find(|it| it.name == name) else {
            bail!("\"{}\" is not the same figure in all runs", self.figure);
        };
        let worse = match (change.nature.worse, self.worse) {
            (Some(known), Some(typed)) if known != typed => {
                bail!(
                    "{name} is worse when it {}; leave out the sign",
                    if known == Way::Rise { "rises" } else { "falls" }
                );
            }
            (Some(way), _) | (_, Some(way)) => way,
            (None, None) => bail!(
                "which way is worse for {name}? Write +{0}% if a rise is, or -{0}% if a fall is",
                self.limit_pct
            ),
        };
        if (change.difference() > 0.0) != (worse == Way::Rise)
            || change.size_pct() <= self.limit_pct
        {
            return Ok(None);
        }
        let [size, interval] = change.texts();
        let failure = format!("{name} is worse by more than {} %: {size}", self.limit_pct);
        Ok(Some(match change.interval {
            Some(_) if change.is_beyond_noise(RISK) => {
                Finding::Failure(format!("{failure} ({interval})"))
            }
            Some(_) => Finding::Doubt(format!(
                "{failure}, but that may be noise ({interval}), so its gate passes. More runs would tell."
            )),
            None => Finding::Failure(format!(
                "{failure}, and these files cannot show that it is noise; give captures, or more runs"
            )),
        }))
    }
}
