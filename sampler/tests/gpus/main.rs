//! The GPU sources, on fixture trees and in scripted time.

mod boards;
mod fdinfo;
mod files;
mod ftrace;
mod mali;
mod nvml;
mod pvrscope;
mod rig;
mod software;
mod traces;
