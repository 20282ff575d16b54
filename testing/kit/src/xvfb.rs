//! An X server of the test's own.

use std::ffi::OsStr;
use std::io::{BufRead as _, BufReader};
use std::process::{Command, Stdio};

use crate::{Image, Running, output_of};

pub struct Xvfb {
    _server: Running,
    display: String,
}

impl Xvfb {
    pub fn start([width, height]: [u32; 2]) -> Self {
        Self::of(Command::new("Xvfb").args(["-screen", "0", &format!("{width}x{height}x24")]))
    }

    pub(crate) fn of(server: &mut Command) -> Self {
        server.args(["-displayfd", "1", "-nolisten", "tcp", "-noreset"]);
        let mut server = Running::spawn(server.stdout(Stdio::piped()).stderr(Stdio::null()));
        let mut number = String::new();
        BufReader::new(server.stdout.as_mut().unwrap()).read_line(&mut number).unwrap();
        assert!(!number.is_empty(), "the X server did not start");
        Self { _server: server, display: format!(":{}", number.trim()) }
    }

    /// A command that will open its windows here.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env("DISPLAY", &self.display).env_remove("WAYLAND_DISPLAY").env_remove("TILESCOPE");
        command
    }

    pub fn xdotool(&self, arguments: &[&str]) {
        output_of(self.command("xdotool").args(arguments));
    }

    pub fn screenshot(&self) -> Image {
        let output = self.command("import").args(["-window", "root", "png24:-"]).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Image::decode(&output.stdout)
    }
}
