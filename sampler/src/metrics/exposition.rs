//! Series, gathered by their metric.

use prometheus::TextEncoder;
use prometheus::proto::{
    Bucket, Counter, Gauge, Histogram, LabelPair, Metric, MetricFamily, MetricType,
};

use crate::diagnostics::printable;

/// A metric's name after `tilescope_`, and its help.
pub(super) type Name = (&'static str, &'static str);
pub(super) type Labels<'a> = &'a [(&'static str, &'a str)];

#[derive(Default)]
pub struct Exposition {
    families: Vec<MetricFamily>,
    /// The label that each series gets for now, if any.
    pub(super) app: Option<String>,
}

impl Exposition {
    /// A name that ends in `_total` is a counter's. An absent value is left out.
    pub(super) fn add(&mut self, name: Name, labels: Labels<'_>, value: Option<f64>) {
        let Some(value) = value.filter(|it| it.is_finite()) else { return };
        let (mut metric, mut counter, mut gauge) = <(Metric, Counter, Gauge)>::default();
        counter.set_value(value);
        gauge.set_value(value);
        metric.set_counter(counter);
        metric.set_gauge(gauge);
        let kind = if name.0.ends_with("_total") { MetricType::COUNTER } else { MetricType::GAUGE };
        self.push(name, kind, labels, metric);
    }

    /// `counts` has one more than `bounds`, for what is above them all.
    pub(super) fn add_histogram(&mut self, name: Name, bounds: &[f64], counts: &[u64], sum: f64) {
        let (mut metric, mut histogram, mut so_far) = <(Metric, Histogram, u64)>::default();
        let buckets = bounds.iter().zip(counts).map(|(bound, count)| {
            let mut bucket = Bucket::default();
            so_far += count;
            bucket.set_upper_bound(*bound);
            bucket.set_cumulative_count(so_far);
            bucket
        });
        histogram.set_bucket(buckets.collect());
        histogram.set_sample_count(counts.iter().sum());
        histogram.set_sample_sum(sum);
        metric.set_histogram(histogram);
        self.push(name, MetricType::HISTOGRAM, &[], metric);
    }

    fn push(
        &mut self,
        (name, help): Name,
        kind: MetricType,
        labels: Labels<'_>,
        mut metric: Metric,
    ) {
        let app = self.app.as_deref().map(|app| ("app", app));
        let labels = app.iter().chain(labels).filter(|(_, value)| !value.is_empty());
        let pairs = labels.map(|(name, value)| {
            let mut pair = LabelPair::default();
            pair.set_name((*name).into());
            pair.set_value(printable(value));
            pair
        });
        metric.set_label(pairs.collect());
        let name = format!("tilescope_{name}");
        let index = self.families.iter().position(|it| it.name() == name).unwrap_or_else(|| {
            let mut family = MetricFamily::default();
            family.set_name(name);
            family.set_help(help.into());
            family.set_field_type(kind);
            self.families.push(family);
            self.families.len() - 1
        });
        // Two names may be spelled out alike, and a series that comes twice spoils a scrape.
        let series = self.families[index].mut_metric();
        if series.iter().all(|it| it.get_label() != metric.get_label()) {
            series.push(metric);
        }
    }

    pub fn text(&self) -> String {
        TextEncoder::new().encode_to_string(&self.families).unwrap_or_default()
    }
}
