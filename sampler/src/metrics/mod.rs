//! The analysis as Prometheus metrics.

mod app;
mod board;
mod exposition;
mod totals;

pub use board::Board;
pub use exposition::Exposition;
pub use totals::Totals;
