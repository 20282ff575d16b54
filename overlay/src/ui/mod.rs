//! History in, shapes out. Nothing here knows how the shapes are painted.

mod blocks;
mod board;
mod canvas;
mod code_glyphs;
mod counters;
mod fonts;
mod format;
mod frame;
mod frame_graph;
mod full;
mod glsl;
mod hitches;
mod hud;
mod hud_line;
mod panels;
mod processes;
mod progress;
mod prompt;
mod scene;
mod selection;
mod shared;
mod sources;
#[cfg(test)]
mod tests;
mod theme;
mod thread;
mod timeline;
mod tunables;
mod widgets;

pub(crate) use canvas::{Canvas, Picture};
pub(crate) use panels::Panels;
pub(crate) use scene::Host;
pub(crate) use shared::Action;
pub(crate) use thread::{Line, Link};
