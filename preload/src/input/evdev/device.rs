//! One open input device.

#![allow(unsafe_code)]

use std::io::{self, Read as _};
use std::os::fd::AsRawFd as _;
use std::os::unix::fs::{MetadataExt as _, OpenOptionsExt as _};
use std::path::Path;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::ioctl::opcode;
use tilescope::internal::Gate;
use tilescope_sampler::os::Descriptor;
use tilescope_sampler::settings::Setting;

use super::decoder::{self, Decoder, Heard, Kind};
use crate::input::EARLY;
use crate::input::keys::{self, Keyboard};

/// Two words of time, then a type, a code and a value.
const EVENT_BYTES: usize = 2 * size_of::<usize>() + 8;
const PROPERTY_POINTER: u16 = 0;

pub struct Device {
    pub file: Descriptor,
    decoder: Decoder,
    pub is_grabbed: bool,
    /// Another reader has grabbed it.
    pub is_refused: bool,
}

/// For the requests that fill in a `T`. It is left as it is where they fail.
fn ask<T: Default>(file: &Descriptor, number: u16) -> T {
    let mut value = T::default();
    let request = opcode::read::<T>(b'E', number as u8);
    // SAFETY: the request states the size of the value, which is plain numbers.
    let _ =
        file.get().map(|it| unsafe { libc::ioctl(it.as_raw_fd(), request as _, &raw mut value) });
    value
}

/// What udev has for libinput.
fn calibration(device_number: u64) -> Option<[f32; 6]> {
    let path = format!(
        "/run/udev/data/c{}:{}",
        rustix::fs::major(device_number),
        rustix::fs::minor(device_number)
    );
    let facts = std::fs::read_to_string(path).ok()?;
    let text = facts.lines().find_map(|it| it.strip_prefix("E:LIBINPUT_CALIBRATION_MATRIX="))?;
    if let Ok(Setting::TouchMatrix(matrix)) = Setting::parse("touch_matrix", text) {
        matrix
    } else {
        None
    }
}

impl Device {
    /// `None` for one that is of no use, such as a touchpad or a power button.
    pub fn open(path: &Path) -> io::Result<Option<Self>> {
        let file = std::fs::File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)?;
        let (device_number, file) = (file.metadata()?.rdev(), Descriptor::new(file));
        let is_set = |number, bit: u16| {
            ask::<[u32; 24]>(&file, number)[usize::from(bit / 32)] >> (bit % 32) & 1 == 1
        };
        let has = |kind: u16, code| is_set(0x20 + kind, code);
        let has_place = has(decoder::ABSOLUTE, decoder::X)
            && !(is_set(0x09, PROPERTY_POINTER) && has(decoder::KEY, decoder::TOUCH));
        let kind = match () {
            () if has(decoder::ABSOLUTE, decoder::SLOT) && !is_set(0x09, PROPERTY_POINTER) => {
                Kind::Fingers
            }
            () if has_place && has(decoder::KEY, decoder::TOUCH) => Kind::OneFinger,
            () if has_place && has(decoder::KEY, decoder::LEFT_BUTTON) => Kind::Tablet,
            () if has(decoder::RELATIVE, decoder::X) && has(decoder::KEY, decoder::LEFT_BUTTON) => {
                Kind::Mouse
            }
            () if has(decoder::KEY, keys::F12 as u16) => Kind::Keyboard,
            () => return Ok(None),
        };
        // Its value, its least and its most.
        let axis =
            |code: u16| *ask::<[i32; 6]>(&file, 0x40 + code).first_chunk().unwrap_or(&[0; 3]);
        let matrix = EARLY.touch_matrix.or_else(|| calibration(device_number));
        let decoder = Decoder::new(kind, axis, matrix);
        Ok(Some(Self { file, decoder, is_grabbed: false, is_refused: false }))
    }

    pub fn is_pointer(&self) -> bool {
        self.decoder.kind != Kind::Keyboard
    }

    /// An error means that it is gone.
    pub fn read(&mut self, gate: Option<&Gate>, keyboard: &mut Keyboard) -> io::Result<()> {
        let (mut events, size_px) =
            ([[0; EVENT_BYTES]; 64], gate.and_then(Gate::size_px).unwrap_or_default());
        let (is_grabbed, is_mouse) = (self.is_grabbed, self.decoder.kind == Kind::Mouse);
        let mut pass_on = |heard, gate: &Gate| match heard {
            Heard::Key(code, is_down) => {
                keyboard.watch(code, is_down, || gate.is_live().then_some(gate));
                keyboard.offer(code, is_down, is_grabbed.then_some(gate));
            }
            // Until a mouse is ours, only the app knows where its cursor is.
            Heard::Pointer(_) if is_mouse && !is_grabbed => {}
            Heard::Pointer(input) => {
                gate.watch(input);
                if is_grabbed && gate.offer(input) && is_mouse {
                    gate.show_cursor();
                }
            }
        };
        loop {
            let count = match (&self.file).read(events.as_flattened_mut()) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Ok(()),
                Ok(0) => return Err(io::ErrorKind::UnexpectedEof.into()),
                bytes => bytes? / EVENT_BYTES,
            };
            for &[.., a, b, c, d, e, f, g, h] in &events[..count] {
                let event = (
                    u16::from_ne_bytes([a, b]),
                    u16::from_ne_bytes([c, d]),
                    i32::from_ne_bytes([e, f, g, h]),
                );
                self.decoder.take(event, size_px, |heard| {
                    gate.into_iter().for_each(|it| pass_on(heard, it))
                });
            }
        }
    }

    /// It waits until nothing is pressed, or the app would be left with a stuck finger. If it
    /// `is_urgent`, it lets go at once.
    pub fn set_grab(&mut self, is_wanted: bool, is_urgent: bool) {
        if is_wanted == self.is_grabbed || self.decoder.is_pressed() && !is_urgent {
            return;
        }
        let Ok(file) = self.file.get() else { return };
        let request = opcode::write::<i32>(b'E', 0x90);
        // SAFETY: the request takes a plain number.
        let grab =
            |on: bool| unsafe { libc::ioctl(file.as_raw_fd(), request as _, usize::from(on)) } == 0;
        self.is_refused = !grab(is_wanted) && is_wanted;
        self.is_grabbed = is_wanted && !self.is_refused;
        // What came in the meantime may have reached the app, which must then get the rest.
        let has_news = || {
            poll(&mut [PollFd::from_borrowed_fd(file, PollFlags::IN)], Some(&Timespec::default()))
                != Ok(0)
        };
        if self.is_grabbed && has_news() {
            self.is_grabbed = !grab(false);
        }
    }
}
