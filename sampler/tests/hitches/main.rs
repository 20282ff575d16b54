//! Limits and hitches, on scripted time.

mod causes;
mod detection;
mod flight;
mod functions;
mod limits;
mod rests;
mod script;
