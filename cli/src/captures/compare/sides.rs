//! The runs before a change, or after it, from the files and folders that the user names.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use serde_json::Value;
use tilescope_sampler::capture;
use tilescope_sampler::groups::Derived;

use crate::captures::input::{Input, Part};
use crate::captures::run::Run;
use crate::captures::say;

const MAX_FILES: usize = 1000;
const MAX_SUMMARY_BYTES: u64 = 64 << 20;

pub struct Side {
    /// In the order in which they were made.
    pub runs: Vec<Run>,
    /// The files of its only run, if that is a capture.
    pub only_capture: Option<Input>,
}

enum Found {
    /// With what tells its run from others.
    Capture(Option<u64>),
    Summary(Value),
}

fn identify(path: &Path) -> Result<Found> {
    let file = path.metadata()?;
    ensure!(file.is_file(), "it is not a plain file");
    ensure!(file.len() > 0, "it is empty; the app may have ended before its first frame");
    match capture::open(path) {
        Ok(mut batches) => return Ok(Found::Capture(batches.next().and_then(|it| it.run()))),
        Err(error @ capture::Error::Version(_)) => return Err(error.into()),
        Err(_) => ensure!(
            file.len() <= MAX_SUMMARY_BYTES,
            "it is no capture, and too large for a summary"
        ),
    }
    const NEITHER: &str = "it is neither a capture nor a summary";
    let text = std::fs::read_to_string(path).context(NEITHER)?;
    let json: Value = serde_json::from_str(text.trim_start_matches('\u{feff}')).context(NEITHER)?;
    ensure!(
        json.get("frames").is_some() && json["frame_ms"].is_object(),
        "its JSON is not a summary"
    );
    ensure!(
        json["version"] == 1,
        "it is a summary of version {}, and this program reads 1",
        json["version"]
    );
    Ok(Found::Summary(json))
}

/// Each with whether it was found in a folder, where other files may lie too.
fn files(paths: &[PathBuf]) -> Result<Vec<(PathBuf, bool)>> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push((path.clone(), false));
            continue;
        }
        for entry in path.read_dir().with_context(|| format!("cannot read {}", path.display()))? {
            let entry = entry?;
            if !entry.file_name().as_encoded_bytes().starts_with(b".") && !entry.path().is_dir() {
                files.push((entry.path(), true));
            }
            ensure!(files.len() <= MAX_FILES, "{} has more than {MAX_FILES} files", path.display());
        }
    }
    files.sort();
    files.dedup_by(|a, b| a.0 == b.0);
    Ok(files)
}

impl Side {
    pub fn read(paths: &[PathBuf], part: &Part, derived: &[Derived]) -> Result<Self> {
        let (mut captures, mut summaries) = (BTreeMap::<_, Vec<PathBuf>>::new(), Vec::new());
        for (index, (path, is_in_folder)) in files(paths)?.into_iter().enumerate() {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            // `tilescope run` empties a summary, and an app that fails leaves it so.
            let is_emptied =
                name.ends_with(".json") && path.metadata().is_ok_and(|it| it.len() == 0);
            let may_be_other = is_in_folder && !name.ends_with(".tsc") && !is_emptied;
            match identify(&path) {
                Ok(Found::Capture(run)) => captures.entry(run.ok_or(index)).or_default().push(path),
                Ok(Found::Summary(json)) => summaries.push((path.display().to_string(), json)),
                Err(why) if may_be_other => say(format_args!("left out {}: {why}", path.display())),
                Err(why) => return Err(why.context(format!("cannot read {}", path.display()))),
            }
        }
        let mut inputs = Vec::from_iter(
            captures.into_values().map(|captures| Input { captures, part: part.clone() }),
        );
        let mut runs = Vec::new();
        for input in &inputs {
            let read = Run::of_capture(input, derived);
            runs.push(read.with_context(|| format!("in {}", input.captures[0].display()))?.0);
        }
        for (name, json) in summaries {
            let run = Run::of_summary(name.clone(), &json)
                .with_context(|| format!("cannot read {name}"))?;
            // One run must not count twice.
            if runs.iter().any(|it| is_same_run(it, &run)) {
                continue;
            }
            ensure!(part.is_whole(), "{name} is a summary, and --from and --to need captures");
            ensure!(derived.is_empty(), "{name} is a summary, and --groups needs captures");
            runs.push(run);
        }
        if runs.is_empty() {
            bail!("{} holds no capture and no summary", paths[0].display());
        }
        if let Some(run) = runs.iter().find(|it| it.figures.value("fps").is_none()) {
            bail!("{} has fewer than two frames to compare", run.name);
        }
        runs.sort_by(|a, b| start_s(a).total_cmp(&start_s(b)));
        Ok(Self { only_capture: inputs.pop().filter(|_| runs.len() == 1), runs })
    }

    /// The run with the median frame rate.
    pub fn typical(&self) -> &Run {
        let mut runs = Vec::from_iter(&self.runs);
        let fps = |run: &Run| run.figures.value("fps").unwrap_or_default();
        runs.sort_by(|a, b| fps(a).total_cmp(&fps(b)));
        runs[runs.len() / 2]
    }
}

pub fn start_s(run: &Run) -> f64 {
    run.facts.origin.start_unix_s.unwrap_or_default()
}

/// A summary of the first release has no start, and JSON may lose a number's last digit.
pub fn is_same_run(a: &Run, b: &Run) -> bool {
    match [a, b].map(|it| it.facts.origin.start_unix_s) {
        [Some(a), Some(b)] => (a - b).abs() < 1e-5,
        _ => a.facts.frames == b.facts.frames && (a.facts.seconds - b.facts.seconds).abs() < 1e-10,
    }
}
