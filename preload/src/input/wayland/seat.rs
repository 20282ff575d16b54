//! Decides whose each pointer, touch and key event is.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{LazyLock, Mutex};

use tilescope::Input;
use tilescope_sampler::{diagnostics, process};

use super::library::lock;
use super::surfaces;
use crate::input::keys::Keyboard;

const LEFT_BUTTON: u32 = 0x110;
const UNITS_PER_LINE: f32 = 10.0;
const REMEMBERED: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Device {
    Pointer,
    Keyboard,
    Touch,
}

impl Device {
    /// In the order of a seat's capabilities, and of its requests.
    pub const ALL: [(Self, &[u8]); 3] = [
        (Self::Pointer, b"wl_pointer"),
        (Self::Keyboard, b"wl_keyboard"),
        (Self::Touch, b"wl_touch"),
    ];

    pub fn of_class(class: &[u8]) -> Option<Self> {
        Self::ALL.into_iter().find(|it| it.1 == class).map(|it| it.0)
    }
}

/// Where the pointer or a finger is, and whether a finger is the overlay's.
#[derive(Clone, Copy, Default)]
struct Contact {
    surface: usize,
    point: [f32; 2],
    is_ours: bool,
}

impl Contact {
    fn offer(&mut self, input: impl FnOnce(f32, f32) -> Input) -> bool {
        surfaces::locate(self.surface, self.point).is_some_and(|(gate, [x, y])| {
            let input = input(x, y);
            gate.watch(input);
            gate.offer(input)
        })
    }
}

/// An event's device, its number and its first two arguments.
type EventKey = (Device, u32, [u32; 2]);

#[derive(Default)]
struct Seat {
    pointer: Contact,
    /// The buttons other than the left that are down, and whether each is the overlay's.
    other_buttons: BTreeMap<u32, bool>,
    /// The arguments of the last motion, if the app did not get it.
    withheld_motion: Option<[usize; 3]>,
    touches: BTreeMap<u32, Contact>,
    keyboard: Keyboard,
    /// An app may have several listeners for one device, which all get each event.
    verdicts: VecDeque<(EventKey, bool)>,
}

static SEAT: LazyLock<Mutex<Seat>> = LazyLock::new(Mutex::default);

/// The motion that must come before an event which the app gets, since a button has no place.
pub fn motion_before(device: Device, opcode: u32) -> Option<[usize; 3]> {
    let needs_place = device == Device::Pointer && matches!(opcode, 3 | 4);
    (needs_place && !process::is_forked_child()).then(|| lock(&SEAT).withheld_motion).flatten()
}

/// Returns whether the app must not get it. `argument` is asked only for those that the event has.
pub fn takes(device: Device, opcode: u32, argument: &dyn Fn(usize) -> usize) -> bool {
    let decide = || lock(&SEAT).takes(device, opcode, argument);
    !process::is_forked_child()
        && diagnostics::contain("the overlay's input", decide).unwrap_or(false)
}

impl Seat {
    fn takes(&mut self, device: Device, opcode: u32, argument: &dyn Fn(usize) -> usize) -> bool {
        // These start with a serial number or a time, and must not be acted on twice.
        let is_unique = matches!(
            (device, opcode),
            (Device::Pointer, 3 | 4) | (Device::Keyboard, 3) | (Device::Touch, 0 | 1)
        );
        let key = is_unique.then(|| (device, opcode, [0, 1].map(|it| argument(it) as u32)));
        if let Some((_, verdict)) = self.verdicts.iter().find(|it| Some(it.0) == key) {
            return *verdict;
        }
        let verdict = match device {
            Device::Pointer => self.point(opcode, argument),
            Device::Touch => self.touch(opcode, argument),
            Device::Keyboard => self.key(opcode, argument),
        };
        self.verdicts.extend(key.map(|key| (key, verdict)));
        self.verdicts.drain(..self.verdicts.len().saturating_sub(REMEMBERED));
        verdict
    }

    fn point(&mut self, opcode: u32, argument: &dyn Fn(usize) -> usize) -> bool {
        let (pointer, number) = (&mut self.pointer, |index| argument(index) as u32);
        let moved = |x, y| Input::PointerMoved { x, y };
        match opcode {
            // The app must know where the pointer is, to set its cursor.
            0 => {
                (pointer.surface, pointer.point) = (argument(1), point_at(argument, 2));
                self.withheld_motion = None;
                pointer.offer(moved);
                false
            }
            // No release follows, as when the compositor takes the press to move the window.
            1 => {
                self.other_buttons.clear();
                pointer.offer(|_, _| Input::PointerUp { x: f32::INFINITY, y: f32::INFINITY });
                pointer.offer(|_, _| Input::PointerLeft)
            }
            2 => {
                pointer.point = point_at(argument, 1);
                let is_ours = self.other_buttons.values().all(|it| *it) && pointer.offer(moved);
                self.withheld_motion = is_ours.then(|| [0, 1, 2].map(argument));
                is_ours
            }
            3 => match (number(2), number(3) != 0) {
                (LEFT_BUTTON, true) => pointer.offer(|x, y| Input::PointerDown { x, y }),
                (LEFT_BUTTON, false) => pointer.offer(|x, y| Input::PointerUp { x, y }),
                (button, true) => {
                    *self.other_buttons.entry(button).insert_entry(pointer.offer(moved)).get()
                }
                (button, false) => self.other_buttons.remove(&button) == Some(true),
            },
            4 if number(1) == 0 => pointer.offer(|x, y| Input::Scroll {
                x,
                y,
                lines: -fixed(argument(2)) / UNITS_PER_LINE,
            }),
            // The other axis, and the details of a scroll. A frame is always passed on.
            4 | 6..=10 => pointer.offer(moved),
            _ => false,
        }
    }

    fn touch(&mut self, opcode: u32, argument: &dyn Fn(usize) -> usize) -> bool {
        let place_of_id = match opcode {
            0 => 3,
            1 => 2,
            2 => 1,
            5 | 6 => 0,
            4 => {
                self.touches.iter_mut().for_each(|(id, it)| {
                    _ = it.offer(|_, _| Input::TouchCancelled { id: (*id).into() })
                });
                return false;
            }
            _ => return false,
        };
        if self.touches.len() > REMEMBERED {
            self.touches.pop_first();
        }
        let id = argument(place_of_id) as u32;
        let (touch, id) = (self.touches.entry(id).or_default(), id.into());
        match opcode {
            0 => {
                (touch.surface, touch.point) = (argument(2), point_at(argument, 4));
                touch.is_ours = touch.offer(|x, y| Input::TouchDown { id, x, y });
            }
            1 => _ = touch.offer(|x, y| Input::TouchUp { id, x, y }),
            2 => {
                touch.point = point_at(argument, 2);
                touch.offer(|x, y| Input::TouchMoved { id, x, y });
            }
            _ => {}
        }
        touch.is_ours
    }

    /// Keys come only while the app has the focus.
    fn key(&mut self, opcode: u32, argument: &dyn Fn(usize) -> usize) -> bool {
        if opcode == 2 {
            self.keyboard.lose_focus();
        }
        opcode == 3 && {
            let (code, is_down, gates) =
                (argument(2) as u32, argument(3) as u32 != 0, surfaces::gates());
            self.keyboard.watch(code, is_down, || gates.first().cloned());
            self.keyboard.offer(
                code,
                is_down,
                gates.iter().find(|it| it.wants_text()).map(|it| &**it),
            )
        }
    }
}

fn fixed(argument: usize) -> f32 {
    argument as i32 as f32 / 256.0
}

fn point_at(argument: &dyn Fn(usize) -> usize, index: usize) -> [f32; 2] {
    [index, index + 1].map(|it| fixed(argument(it)))
}
