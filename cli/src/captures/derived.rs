//! The derived counters of a group file.

use std::path::PathBuf;

use anyhow::{Context as _, Result, anyhow};
use tilescope_sampler::groups::{Derived, Groups};

#[derive(clap::Args)]
pub struct GroupFile {
    /// A TOML or CSV file of derived counters, which join the measured ones
    #[arg(long, value_name = "FILE")]
    pub groups: Option<PathBuf>,
}

impl GroupFile {
    pub fn derived(&self) -> Result<Vec<Derived>> {
        let Some(path) = &self.groups else { return Ok(Vec::new()) };
        let groups =
            Groups::load(path).map_err(|why| anyhow!("cannot load the groups in {why}"))?;
        Ok(groups.with_context(|| format!("there is no group file {}", path.display()))?.derived)
    }
}
