//! One device, through the `adb` program.

use std::ffi::OsStr;
use std::os::unix::process::CommandExt as _;
use std::process::{Command, Stdio};

use anyhow::{Context as _, Result, bail, ensure};

/// A command for the device's shell, in which each word stays one word of plain text.
pub fn line<'a>(words: impl IntoIterator<Item = &'a str>) -> Result<String> {
    Ok(shlex::try_join(words)?)
}

fn adb(arguments: &[&OsStr]) -> Result<String> {
    // In a group of its own, so that Ctrl-C cannot cut a change in half.
    let output =
        (Command::new("adb").args(arguments).stdin(Stdio::null()).process_group(0).output())
            .context("cannot run adb; install Android's platform tools, or Debian's package adb")?;
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    ensure!(output.status.success(), "{}", format!("{} {}", stderr.trim(), stdout.trim()).trim());
    Ok(stdout.trim_end().into())
}

pub struct Device {
    pub serial: String,
}

impl Device {
    /// The one with that serial number, or else the only one.
    pub fn choose(serial: Option<&str>) -> Result<Self> {
        let list = adb(&["devices".as_ref()])?;
        let all = Vec::from_iter(list.lines().filter_map(|line| line.split_once('\t')));
        let names = || Vec::from_iter(all.iter().map(|it| it.0)).join(", ");
        let chosen = Vec::from_iter(all.iter().filter(|it| serial.is_none_or(|own| own == it.0)));
        match (&chosen[..], serial) {
            _ if all.is_empty() => bail!("adb sees no device; connect one, with USB debugging on"),
            ([(serial, "device")], _) => Ok(Self { serial: (*serial).into() }),
            ([(serial, "unauthorized")], _) => {
                bail!("{serial} has not allowed this machine; accept the question on its screen")
            }
            ([(serial, state)], _) => bail!("{serial} is not ready: adb says \"{state}\""),
            ([], Some(serial)) => bail!("adb sees no device {serial}, only {}", names()),
            _ => bail!("adb sees several devices; choose one with --serial: {}", names()),
        }
    }

    pub fn adb<Word: AsRef<OsStr>>(&self, arguments: &[Word]) -> Result<String> {
        let mut all = vec![OsStr::new("-s"), self.serial.as_ref()];
        all.extend(arguments.iter().map(AsRef::as_ref));
        adb(&all)
    }

    /// Runs what [`line`] has made, or several of those.
    pub fn script(&self, script: &str) -> Result<String> {
        self.adb(&["shell", script])
    }

    pub fn shell(&self, words: &[&str]) -> Result<String> {
        self.script(&line(words.iter().copied())?)
    }
}
