//! An X server with a touch screen. Xvfb has none, so this is Xorg with its `inputtest` driver.

use std::io::{Read as _, Write as _};
use std::os::unix::net::UnixStream;
use std::process::Command;

use crate::{Xvfb, wait_for};

const CLIENT_VERSION: u32 = 0;
const WAIT_FOR_SYNC: u32 = 1;
const TOUCH: u32 = 6;
const AXIS_MAX: f64 = 65_535.0;
const VALUATORS: usize = 64;

/// The numbers are XInput's.
#[derive(Clone, Copy)]
pub enum Finger {
    Down = 18,
    Move = 19,
    Up = 20,
}

pub struct TouchScreen {
    driver: UnixStream,
    size_px: [u32; 2],
    _folder: tempfile::TempDir,
}

impl TouchScreen {
    pub fn start(size_px @ [width, height]: [u32; 2]) -> (Xvfb, Self) {
        let folder = tempfile::tempdir().unwrap();
        let [socket, config, log] = ["touch", "xorg.conf", "log"].map(|it| folder.path().join(it));
        let settings = format!(
            include_str!("touch_screen.conf"),
            socket = socket.display(),
            width = width,
            height = height
        );
        std::fs::write(&config, settings).unwrap();
        let mut xorg = Command::new("/usr/lib/xorg/Xorg");
        xorg.arg("-config").arg(config).arg("-logfile").arg(log);
        xorg.args(["-nocursor", "-novtswitch", "-sharevts"]);
        // The server waits for the driver's client before it takes any of its own.
        let server = std::thread::spawn(move || Xvfb::of(&mut xorg));
        let driver = wait_for("Xorg's touch screen", || UnixStream::connect(&socket).ok());
        let screen = Self { driver, size_px, _folder: folder };
        screen.send(CLIENT_VERSION, &[1u16, 1].map(u16::to_ne_bytes).concat());
        (&screen.driver).read_exact(&mut [0; 12]).unwrap();
        (server.join().unwrap(), screen)
    }

    fn send(&self, kind: u32, body: &[u8]) {
        let header = [8 + body.len() as u32, kind].map(u32::to_ne_bytes).concat();
        (&self.driver).write_all(&[&header, body].concat()).unwrap();
    }

    pub fn touch(&self, id: u32, finger: Finger, at_px: [usize; 2]) {
        // The third word says that there are no unaccelerated values, and a mask of axes follows.
        let mut body = [id, finger as u32, 0].map(u32::to_ne_bytes).concat();
        body.extend([0b11, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]);
        let axis = |index: usize| (at_px[index] as f64 + 0.5) / f64::from(self.size_px[index]);
        let values = (0..2 * VALUATORS).map(|it| if it < 2 { axis(it) * AXIS_MAX } else { 0.0 });
        body.extend(values.flat_map(f64::to_ne_bytes));
        self.send(TOUCH, &body);
        self.send(WAIT_FOR_SYNC, &[]);
        (&self.driver).read_exact(&mut [0; 8]).unwrap();
    }

    pub fn tap(&self, at_px: [usize; 2]) {
        [Finger::Down, Finger::Up].into_iter().for_each(|finger| self.touch(1, finger, at_px));
    }
}
