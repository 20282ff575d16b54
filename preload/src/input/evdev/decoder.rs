//! Turns a device's events into touches, pointer moves and keys.

use std::collections::BTreeSet;

use tilescope::Input;

const SYNC: u16 = 0;
pub const KEY: u16 = 1;
pub const RELATIVE: u16 = 2;
pub const ABSOLUTE: u16 = 3;
const REPORT: u16 = 0;
const DROPPED: u16 = 3;
pub const X: u16 = 0;
const Y: u16 = 1;
const WHEEL: u16 = 8;
pub const SLOT: u16 = 0x2f;
const FINGER_X: u16 = 0x35;
const FINGER_Y: u16 = 0x36;
const TRACKING_ID: u16 = 0x39;
pub const LEFT_BUTTON: u16 = 0x110;
pub const TOUCH: u16 = 0x14a;
const FIRST_BUTTON: u16 = 0x100;
const SLOTS: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Fingers,
    /// As resistive panels are.
    OneFinger,
    /// A mouse that gives its place, as in a virtual machine.
    Tablet,
    Mouse,
    Keyboard,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Heard {
    Pointer(Input),
    Key(u32, bool),
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Contact {
    /// Tells a touch from the next in the same slot.
    press: Option<i32>,
    place: [i32; 2],
}

pub struct Decoder {
    pub kind: Kind,
    /// The least and the most of each axis.
    ranges: [[i32; 2]; 2],
    matrix: [f32; 6],
    slot: usize,
    /// As last reported, and as they stand.
    contacts: [[Contact; 2]; SLOTS],
    keys: BTreeSet<u16>,
    /// The kernel has dropped events, and the rest of this report is not whole.
    is_broken: bool,
}

impl Decoder {
    /// `axis` gives an axis's value, its least and its most.
    pub fn new(kind: Kind, axis: impl Fn(u16) -> [i32; 3], matrix: Option<[f32; 6]>) -> Self {
        let axes = if kind == Kind::Fingers { [FINGER_X, FINGER_Y] } else { [X, Y] }.map(&axis);
        Self {
            kind,
            ranges: axes.map(|[_, least, most]| [least, most]),
            matrix: matrix.unwrap_or([1.0, 0.0, 0.0, 0.0, 1.0, 0.0]),
            slot: if kind == Kind::Fingers { axis(SLOT)[0] as usize } else { 0 },
            contacts: [[Contact { press: None, place: axes.map(|it| it[0]) }; 2]; SLOTS],
            keys: BTreeSet::new(),
            is_broken: false,
        }
    }

    pub fn is_pressed(&self) -> bool {
        !self.keys.is_empty() || self.contacts.as_flattened().iter().any(|it| it.press.is_some())
    }

    fn place_px(&self, place: [i32; 2], size_px: [u32; 2]) -> [f32; 2] {
        if self.kind == Kind::Mouse {
            return place.map(|it| it as f32);
        }
        let [u, v] = [0, 1].map(|at| {
            let [least, most] = self.ranges[at].map(|it| it as f32);
            (place[at] as f32 - least) / (most - least + 1.0)
        });
        [0, 1].map(|at| {
            (self.matrix[3 * at] * u + self.matrix[3 * at + 1] * v + self.matrix[3 * at + 2])
                * size_px[at] as f32
        })
    }

    pub fn take(
        &mut self,
        (kind, code, value): (u16, u16, i32),
        size_px: [u32; 2],
        mut emit: impl FnMut(Heard),
    ) {
        let mut unused = Contact::default();
        let contact = self.contacts.get_mut(self.slot).map_or(&mut unused, |it| &mut it[1]);
        match (kind, code, self.kind) {
            (SYNC, REPORT, _) => self.report(size_px, emit),
            (SYNC, DROPPED, _) => self.is_broken = true,
            (ABSOLUTE, SLOT, Kind::Fingers) => self.slot = value as usize,
            (ABSOLUTE, TRACKING_ID, Kind::Fingers) => contact.press = (value >= 0).then_some(value),
            (ABSOLUTE, FINGER_X | FINGER_Y, Kind::Fingers) => {
                contact.place[usize::from(code - FINGER_X)] = value
            }
            (_, _, Kind::Fingers) => {}
            (ABSOLUTE, X | Y, _) => contact.place[usize::from(code)] = value,
            (RELATIVE, X | Y, Kind::Mouse) => {
                let (place, side_px) =
                    (&mut contact.place[usize::from(code)], size_px[usize::from(code)]);
                *place = place.saturating_add(value).clamp(0, side_px.saturating_sub(1) as i32);
            }
            (RELATIVE, WHEEL, _) => {
                let place = contact.place;
                let [x, y] = self.place_px(place, size_px);
                emit(Heard::Pointer(Input::Scroll { x, y, lines: value as f32 }));
            }
            (KEY, TOUCH, Kind::OneFinger) | (KEY, LEFT_BUTTON, Kind::Tablet | Kind::Mouse) => {
                contact.press = (value != 0).then_some(0)
            }
            // A 2 is a repeat.
            (KEY, _, Kind::Tablet | Kind::Mouse | Kind::Keyboard) if value < 2 => {
                let _ = if value == 1 { self.keys.insert(code) } else { self.keys.remove(&code) };
                (code < FIRST_BUTTON).then(|| emit(Heard::Key(code.into(), value == 1)));
            }
            _ => {}
        }
    }

    fn report(&mut self, size_px: [u32; 2], mut emit: impl FnMut(Heard)) {
        let (is_broken, is_touch) = (
            std::mem::take(&mut self.is_broken),
            matches!(self.kind, Kind::Fingers | Kind::OneFinger),
        );
        self.keys.retain(|_| !is_broken);
        for slot in 0..SLOTS {
            let [before, mut now] = self.contacts[slot];
            now.press.take_if(|_| is_broken);
            self.contacts[slot] = [now; 2];
            let ([x, y], id, is_new) =
                (self.place_px(now.place, size_px), slot as u64, before.press != now.press);
            let ending = match is_touch {
                true if is_broken || now.press.is_some() => Input::TouchCancelled { id },
                true => Input::TouchUp { id, x, y },
                false => Input::PointerUp { x, y },
            };
            let inputs = [
                (before.press.is_some() && is_new, ending),
                (
                    now.press.is_some() && is_new,
                    if is_touch {
                        Input::TouchDown { id, x, y }
                    } else {
                        Input::PointerDown { x, y }
                    },
                ),
                (
                    !is_new && before.place != now.place,
                    if is_touch {
                        Input::TouchMoved { id, x, y }
                    } else {
                        Input::PointerMoved { x, y }
                    },
                ),
            ];
            inputs.into_iter().filter(|it| it.0).for_each(|it| emit(Heard::Pointer(it.1)));
        }
    }
}
