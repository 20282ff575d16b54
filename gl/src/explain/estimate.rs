//! A figure and its error from a few noisy measurements.

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Estimate {
    /// The median, as a lost time slice makes single frames far too long.
    pub ms: f64,
    /// Half of an interval that holds the true value 19 times in 20.
    pub error_ms: f64,
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}

impl Estimate {
    /// `None` for fewer than two.
    pub fn of(samples_ms: &[f64]) -> Option<Self> {
        let count = Some(samples_ms.len() as f64).filter(|count| *count >= 2.0)?;
        let ms = median(samples_ms.into());
        let distances = Vec::from_iter(samples_ms.iter().map(|it| (it - ms).abs()));
        // The median distance of a handful can be near zero by chance.
        let deviation = match samples_ms.len() {
            ..6 => 1.25 * distances.iter().sum::<f64>() / (count - 1.0),
            _ => 1.4826 * median(distances),
        };
        // Close to Student's t. A median varies 1.25 times as much as a mean.
        let factor = 2.0 + 6.0 / (count - 1.0).powf(1.5);
        Some(Self { ms, error_ms: factor * 1.25 * deviation / count.sqrt() })
    }
}
