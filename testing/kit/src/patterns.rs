//! Frames for `patterns.c`, which has the words. A capital binds a target.

use std::path::PathBuf;

pub fn source() -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("src/patterns.c")
}

/// Frames with nothing to advise on, whatever the driver.
pub const INNOCENT: [&str; 21] = [
    "A clear draw drop",
    "A scissor-whole clear draw drop",
    "A clear draw clear-depth draw drop",
    "A clear draw drop-all",
    "A clear no-test draw drop",
    "C clear draw drop",
    "A clear B clear draw A draw drop",
    "L clear draw drop-all",
    "A clear draw drop flush B clear draw",
    "A clear draw renew-buffer draw drop",
    "sample-T write-texture A clear draw drop",
    // Drawing over old content on purpose.
    "A draw",
    "B draw",
    "A clear-depth draw drop",
    "B blend cover",
    "A scissor-part clear draw drop",
    // A shadow map, and ping-pong.
    "S clear draw A clear sample-S draw drop",
    "B sample-T cover T sample-B cover",
    // The second target needs the first half.
    "A clear draw B clear sample-A draw sample-U A draw drop",
    "A clear draw flush B clear sample-A draw sample-U A only-test draw drop",
    "A clear-but-stencil draw drop",
];

/// The rule that a frame breaks on some driver, the frame, and the frame with the advice followed.
pub const MISTAKES: [(&str, &str, &str); 18] = [
    ("depth-stored", "A clear draw", "A clear draw drop"),
    ("depth-stored", "A clear draw drop-half", "A clear draw drop"),
    ("depth-stored", "C clear draw", "C clear draw drop"),
    ("depth-stored", "M clear draw resolve", "M clear draw drop resolve"),
    ("no-clear", "B cover", "B clear cover"),
    ("no-clear", "A clear-depth draw cover drop", "A clear draw cover drop"),
    ("no-clear", "A mask-alpha clear unmask draw drop", "A clear draw drop"),
    ("no-clear", "A drop-all draw drop", "A clear draw drop"),
    ("depth-stored", "A clear-but-stencil draw", "A clear draw drop"),
    ("msaa-blit", "M clear draw drop resolve", "X clear draw"),
    ("pass-split", "A clear draw flush draw drop", "A clear draw draw drop flush"),
    ("pass-split", "A clear draw fence draw drop", "A clear draw draw drop fence"),
    ("pass-split", "A clear draw B clear draw A draw drop", "B clear draw A clear draw draw drop"),
    ("stall", "A clear draw read draw drop", "A clear draw draw drop read-later"),
    ("stall", "A clear draw finish draw drop", "A clear draw draw drop"),
    (
        "busy-write",
        "A clear sample-T draw write-texture draw drop",
        "sample-T write-texture A clear draw draw drop",
    ),
    (
        "busy-write",
        "A clear draw write-buffer draw drop",
        "A clear draw renew-buffer write-buffer draw drop",
    ),
    (
        "busy-write",
        "A clear draw write-whole-buffer draw drop",
        "A clear draw renew-buffer draw drop",
    ),
];
