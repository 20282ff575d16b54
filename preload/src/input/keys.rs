//! The hotkeys, and text from the kernel's key codes, which Wayland passes on too.

use tilescope::Input;
use tilescope::internal::Gate;

use super::EARLY;

const LEFT_SHIFT: u32 = 42;
pub const RIGHT_SHIFT: u32 = 54;
pub const F11: u32 = 87;
pub const F12: u32 = 88;
const MAX_TAKEN: usize = 32;
/// By key code, on a US keyboard: plain, then with Shift. A zero is no text.
const TEXT: [&[u8; 58]; 2] = [
    b"\0\x1b1234567890-=\x08\0qwertyuiop[]\r\0asdfghjkl;'`\0\\zxcvbnm,./\0*\0 ",
    b"\0\x1b!@#$%^&*()_+\x08\0QWERTYUIOP{}\r\0ASDFGHJKL:\"~\0|ZXCVBNM<>?\0*\0 ",
];

#[derive(Default)]
pub struct Keyboard {
    shifts: [bool; 2],
    /// Those that are down, and whose press was the overlay's.
    taken: Vec<u32>,
}

impl Keyboard {
    /// The app gets a hotkey too. `focused` is asked only for one, and gives the app's window if it has the focus.
    pub fn watch<G: std::ops::Deref<Target = Gate>>(
        &mut self,
        code: u32,
        is_down: bool,
        focused: impl FnOnce() -> Option<G>,
    ) {
        match code {
            LEFT_SHIFT => self.shifts[0] = is_down,
            RIGHT_SHIFT => self.shifts[1] = is_down,
            F11 | F12 if is_down && self.shifts[1] && EARLY.has_hotkeys => match focused() {
                Some(gate) if code == F11 => gate.open_or_close(),
                Some(_) => tilescope::toggle(),
                None => {}
            },
            _ => {}
        }
    }

    /// Returns whether the app must not get it.
    pub fn offer(&mut self, code: u32, is_down: bool, gate: Option<&Gate>) -> bool {
        let was_taken = self.taken.extract_if(.., |it| *it == code).count() > 0;
        if !is_down {
            return was_taken;
        }
        let byte = TEXT[usize::from(self.shifts.contains(&true))]
            .get(code as usize)
            .filter(|it| **it != 0);
        let is_taken =
            byte.zip(gate).is_some_and(|(byte, gate)| gate.offer(Input::Text((*byte).into())));
        self.taken.extend((is_taken && self.taken.len() < MAX_TAKEN).then_some(code));
        is_taken
    }

    /// Keys that come up while the focus is elsewhere are not heard of.
    pub fn lose_focus(&mut self) {
        *self = Self::default();
    }
}
