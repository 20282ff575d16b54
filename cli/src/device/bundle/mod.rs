//! A bundle: what the sources read on one board, as a gzipped tar file that `--root` replays.

mod record;
mod replay;

use std::collections::BTreeSet;
use std::path::PathBuf;

pub use record::Recorder;
pub use replay::Replay;
use serde::{Deserialize, Serialize};

const MANIFEST: &str = "tilescope-bundle.json";
const VERSION: u32 = 1;

/// What files cannot show.
#[derive(Debug, Default, Serialize, Deserialize)]
struct Manifest {
    version: u32,
    tilescope: String,
    refusals: BTreeSet<Refusal>,
    /// What the sources said that use libraries, devices or the trace.
    sources: Vec<Stated>,
}

/// A look that failed, for another reason than that nothing was there.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Refusal {
    path: PathBuf,
    is_opening: bool,
    errno: i32,
}

#[derive(Debug, Serialize, Deserialize)]
struct Stated {
    name: String,
    working: bool,
    is_for_other_gpus: bool,
    detail: String,
    remedy: String,
}
