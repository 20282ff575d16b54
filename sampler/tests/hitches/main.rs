//! Limits and hitches, on scripted time.

mod causes;
mod detection;
mod flight;
mod limits;
mod script;
