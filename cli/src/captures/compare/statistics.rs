//! The interval of a difference, by Student's t.

use statrs::distribution::{ContinuousCDF as _, Normal, StudentsT};

/// The share of intervals that miss the true difference.
pub const RISK: f64 = 0.01;

/// How uncertain an estimate is.
#[derive(Clone, Copy, Debug)]
pub struct Noise {
    pub variance: f64,
    /// Infinite where the variance is known, and not estimated.
    pub freedom: f64,
}

pub fn mean(values: &[f64]) -> f64 {
    // Equal values must give exactly that value, and so no variance.
    values[0] + values.iter().map(|it| it - values[0]).sum::<f64>() / values.len() as f64
}

impl Noise {
    /// That of one of some independent values. It takes two.
    pub fn of_one(values: &[f64]) -> Option<Self> {
        let freedom = values.len().checked_sub(1).filter(|it| *it > 0)? as f64;
        let mean = mean(values);
        Some(Self {
            variance: values.iter().map(|it| (it - mean).powi(2)).sum::<f64>() / freedom,
            freedom,
        })
    }

    pub fn of_mean(values: &[f64]) -> Option<Self> {
        Some(Self::of_one(values)?.times(1.0 / values.len() as f64))
    }

    pub fn times(self, factor: f64) -> Self {
        Self { variance: self.variance * factor, ..self }
    }

    /// That of a difference of two independent estimates, by Welch's rule.
    pub fn and(self, other: Self) -> Self {
        let variance = self.variance + other.variance;
        let parts = [self, other].map(|it| (it.variance / variance).powi(2) / it.freedom);
        Self { variance, freedom: if variance > 0.0 { 1.0 / (parts[0] + parts[1]) } else { 1.0 } }
    }

    /// Half of the width of an interval that misses with the chance `risk`.
    pub fn margin(self, risk: f64) -> f64 {
        let quantile = 1.0 - risk / 2.0;
        let student =
            StudentsT::new(0.0, 1.0, self.freedom).ok().filter(|_| self.freedom.is_finite());
        let errors = student.map_or_else(
            || Normal::standard().inverse_cdf(quantile),
            |it| it.inverse_cdf(quantile),
        );
        errors * self.variance.sqrt()
    }
}

/// All of one side's values lie beyond all of the other's. One wild run widens a t interval without
/// limit, but cannot undo this.
#[derive(Clone, Copy)]
pub struct Gap {
    /// From the nearest value before to the nearest after.
    pub difference: f64,
    /// The chance of such an order, if the sides were alike.
    pub chance: f64,
}

impl Gap {
    pub fn between(before: &[f64], after: &[f64]) -> Option<Self> {
        let ends = |values: &[f64]| {
            values.iter().fold([f64::MAX, f64::MIN], |[a, b], it| [it.min(a), it.max(b)])
        };
        let ([before_low, before_high], [after_low, after_high]) = (ends(before), ends(after));
        let (rise, fall) = (after_low - before_high, after_high - before_low);
        let orders = statrs::function::factorial::binomial(
            (before.len() + after.len()) as u64,
            before.len() as u64,
        );
        let difference = (rise > 0.0).then_some(rise).or((fall < 0.0).then_some(fall))?;
        Some(Self { difference, chance: 2.0 / orders })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn margins_match_the_tables() {
        for (freedom, errors) in [(1.0, 63.657), (4.0, 4.604), (9.0, 3.250), (f64::INFINITY, 2.576)]
        {
            assert!((Noise { variance: 4.0, freedom }.margin(RISK) / 2.0 - errors).abs() < 1e-3);
        }
    }

    #[test]
    fn unequal_sides_get_welchs_degrees_of_freedom() {
        let [wide, narrow] =
            [&[1.0, 3.0, 5.0][..], &[7.0, 7.0, 8.0, 8.0]].map(|it| Noise::of_mean(it).unwrap());
        let both = wide.and(narrow);
        assert!((both.variance - 17.0 / 12.0).abs() < 1e-12 && (both.freedom - 2.252).abs() < 1e-3);
    }

    #[test]
    fn equal_values_have_no_noise() {
        let noise = Noise::of_mean(&[0.1; 7]).unwrap();
        assert_eq!((mean(&[0.1; 7]), noise.and(noise).margin(RISK)), (0.1, 0.0));
    }
}
