//! The GPU sources, on fixture trees and in scripted time.

mod fdinfo;
mod files;
mod pvrscope;
mod rig;
mod software;
