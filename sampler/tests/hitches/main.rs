//! Limits and hitches, on scripted time.

mod causes;
mod detection;
mod limits;
mod script;
