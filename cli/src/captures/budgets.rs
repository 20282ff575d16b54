//! Limits on the figures of a summary, named as in its JSON.

use anyhow::Result;

use super::figures::Figures;

#[derive(clap::Args)]
pub struct Budgets {
    /// Exit with 1 if a figure of the JSON summary is above a limit, as in frame_ms.p99=20
    #[arg(long, value_name = "FIGURE=LIMIT", value_parser = parse)]
    max: Vec<Budget>,
    /// Exit with 1 if a figure is below a limit, as in fps=55
    #[arg(long, value_name = "FIGURE=LIMIT", value_parser = parse)]
    min: Vec<Budget>,
}

#[derive(Clone)]
struct Budget {
    figure: String,
    limit: f64,
}

fn parse(text: &str) -> Result<Budget, &'static str> {
    let budget = text.rsplit_once('=').and_then(|(figure, limit)| {
        let limit = limit.trim().parse().ok().filter(|limit: &f64| limit.is_finite())?;
        Some(Budget { figure: figure.trim().into(), limit })
    });
    budget.ok_or("use a figure and a plain number, such as frame_ms.p99=16.7")
}

impl Budgets {
    /// A sentence for each budget that is not met. A figure that is absent meets none.
    pub fn failures(&self, figures: &Figures) -> Result<Vec<String>> {
        let mut failures = Vec::new();
        let budgets =
            self.max.iter().map(|it| (it, true)).chain(self.min.iter().map(|it| (it, false)));
        for (Budget { figure, limit }, is_max) in budgets {
            match figures.find(figure)? {
                (name, Ok(value)) if is_max && value > limit => {
                    failures.push(format!("{name} is {value}, above the budget of {limit}"));
                }
                (name, Ok(value)) if !is_max && value < limit => {
                    failures.push(format!("{name} is {value}, below the budget of {limit}"));
                }
                (_, Ok(_)) => {}
                (name, Err(why)) => {
                    failures.push(format!("{name} has a budget but was not measured: {why}"));
                }
            }
        }
        Ok(failures)
    }
}
