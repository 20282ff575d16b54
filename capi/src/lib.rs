//! The C interface. The header is generated from these files, so their comments are its manual.

// What every function needs of its caller is said once, at the top of the header.
#![allow(unsafe_code, non_camel_case_types, clippy::missing_safety_doc)]
#![deny(clippy::print_stdout, clippy::exit)]

mod boundary;
mod figures;
mod overlay;
mod recording;
mod session;
mod set_log;
mod tunables;
