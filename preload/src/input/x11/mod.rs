//! Input under X11, on a connection of our own, so that no error of ours reaches the app.
//!
//! An invisible child of the app's window lies over what the overlay takes. All else is only
//! overheard, as raw events.

mod tree;
mod window;

use std::collections::BTreeSet;
use std::error::Error;
use std::mem::ManuallyDrop;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use tilescope::Input;
use tilescope::internal::Gate;
use tilescope_sampler::os::Descriptor;
use tilescope_sampler::warn_once;
use tree::Tree;
use window::Window;
use x11rb::connection::Connection as _;
use x11rb::protocol::Event;
use x11rb::protocol::xinput::{self, ConnectionExt as _, XIEventMask};
use x11rb::protocol::xproto::{ConnectionExt as _, KeyButMask, KeyPressEvent};
use x11rb::rust_connection::RustConnection;

use super::EARLY;
use super::keys::{self, Keyboard};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

pub struct Server {
    /// The app may close the socket, and then its number is not ours to close or read.
    connection: ManuallyDrop<RustConnection>,
    socket: Descriptor,
    root: u32,
    windows: Vec<Window>,
    /// For each key code, its symbol without and with Shift.
    symbols: Vec<[u32; 2]>,
    keyboard: Keyboard,
    keys_down: BTreeSet<u32>,
}

fn mask(events: XIEventMask) -> [xinput::EventMask; 1] {
    [xinput::EventMask { deviceid: xinput::Device::ALL_MASTER.into(), mask: vec![events] }]
}

impl Server {
    pub fn connect() -> Option<Self> {
        std::env::var_os("DISPLAY").filter(|it| !it.is_empty())?;
        Self::open().inspect_err(|error| warn_once!("no input from X11: {error}")).ok()
    }

    fn open() -> Result<Self> {
        let (connection, screen) = x11rb::connect(None)?;
        let (socket, connection) =
            (Descriptor::adopt(connection.stream()), ManuallyDrop::new(connection));
        let root = connection.setup().roots[screen].root;
        connection.xinput_xi_query_version(2, 2)?.reply()?;
        if EARLY.is_any_wanted {
            let keys = XIEventMask::RAW_KEY_PRESS | XIEventMask::RAW_KEY_RELEASE;
            let buttons = XIEventMask::RAW_BUTTON_PRESS | XIEventMask::RAW_BUTTON_RELEASE;
            let touches = XIEventMask::RAW_TOUCH_BEGIN
                | XIEventMask::RAW_TOUCH_UPDATE
                | XIEventMask::RAW_TOUCH_END;
            connection.xinput_xi_select_events(root, &mask(keys | buttons | touches))?.check()?;
        }
        let (windows, symbols, keyboard) = Default::default();
        let mut server = Self {
            connection,
            socket,
            root,
            windows,
            symbols,
            keyboard,
            keys_down: BTreeSet::new(),
        };
        server.read_symbols()?;
        Ok(server)
    }

    fn read_symbols(&mut self) -> Result<()> {
        let (first, last) =
            (self.connection.setup().min_keycode, self.connection.setup().max_keycode);
        let mapping = self.connection.get_keyboard_mapping(first, last - first + 1)?.reply()?;
        let pair =
            |all: &[u32]| [all[0], all.get(1).copied().filter(|it| *it != 0).unwrap_or(all[0])];
        let pairs =
            mapping.keysyms.chunks(usize::from(mapping.keysyms_per_keycode).max(1)).map(pair);
        self.symbols = std::iter::repeat_n([0; 2], first.into()).chain(pairs).collect();
        Ok(())
    }

    pub fn socket(&self) -> &Descriptor {
        &self.socket
    }

    fn tree(&self) -> Tree<'_> {
        Tree { connection: &self.connection, root: self.root }
    }

    /// Returns false if the server has no such window.
    pub fn adopt(&mut self, id: u32, gate: &Weak<Gate>) -> bool {
        let Some(is_unmanaged) = self.socket.get().ok().and_then(|_| self.tree().is_unmanaged(id))
        else {
            return false;
        };
        // A kiosk's or a game's only window may be unmanaged too.
        if is_unmanaged && self.windows.iter().any(|it| it.id != id && it.gate.strong_count() > 0) {
            gate.upgrade().inspect(|it| it.is_popup.store(true, Relaxed));
        } else {
            self.windows.push(Window::new(id, gate.clone()));
        }
        true
    }

    /// Takes what has come, and then takes hold of what the overlay now wants.
    pub fn step(&mut self) -> Result<()> {
        self.socket.get()?;
        let mut event = self.connection.poll_for_event()?;
        loop {
            if let Some(event) = event {
                self.hear(event)?;
            }
            let tree = Tree { connection: &self.connection, root: self.root };
            self.windows
                .iter_mut()
                .try_for_each(|it| it.update(tree, !self.keys_down.is_empty()))?;
            self.windows.retain(|it| it.gate.strong_count() > 0 || it.holds_anything());
            self.connection.flush()?;
            // Events that came while a reply was awaited would not wake the thread.
            event = self.connection.poll_for_event()?;
            if event.is_none() {
                return Ok(());
            }
        }
    }

    fn hear(&mut self, event: Event) -> Result<()> {
        let tree = Tree { connection: &self.connection, root: self.root };
        let mut overhear =
            |is_down| self.windows.iter_mut().for_each(|it| it.overhear_press(is_down, tree));
        match event {
            Event::XinputRawButtonPress(it) if it.detail == 1 => overhear(true),
            Event::XinputRawButtonRelease(it) if it.detail == 1 => overhear(false),
            Event::XinputRawTouchBegin(_) => overhear(true),
            Event::XinputRawTouchEnd(_) => overhear(false),
            // A key that is held down repeats.
            Event::XinputRawKeyPress(it) if self.keys_down.insert(it.detail) => {
                self.overhear_key(it.detail, true)
            }
            Event::XinputRawKeyRelease(it) => {
                self.keys_down.remove(&it.detail);
                self.overhear_key(it.detail, false);
            }
            Event::KeyPress(it) => self.type_in(&it),
            Event::MappingNotify(_) => self.read_symbols()?,
            other => self.windows.iter_mut().for_each(|it| it.hear(&other)),
        }
        Ok(())
    }

    fn gates(&self) -> impl Iterator<Item = (u32, Arc<Gate>)> {
        self.windows.iter().filter_map(|it| Some((it.id, it.gate.upgrade()?)))
    }

    fn overhear_key(&mut self, key_code: u32, is_down: bool) {
        let code = match self.symbols.get(key_code as usize) {
            Some([0xFFE2, _]) => keys::RIGHT_SHIFT,
            Some([0xFFC8, _]) => keys::F11,
            Some([0xFFC9, _]) => keys::F12,
            _ => return,
        };
        let mut keyboard = std::mem::take(&mut self.keyboard);
        keyboard.watch(code, is_down, || {
            self.gates().find(|it| self.tree().focus_of(it.0).is_some()).map(|it| it.1)
        });
        self.keyboard = keyboard;
    }

    fn type_in(&self, key: &KeyPressEvent) {
        let pair = self.symbols.get(usize::from(key.detail)).copied().unwrap_or_default();
        let character = match pair[usize::from(key.state.contains(KeyButMask::SHIFT))] {
            symbol @ (0xFF08 | 0xFF0D | 0xFF1B | 0x20..=0xFF) => char::from_u32(symbol & 0xFF),
            symbol => symbol.checked_sub(0x0100_0000).and_then(char::from_u32),
        };
        if let Some(character) = character {
            self.gates().any(|(_, gate)| gate.offer(Input::Text(character)));
        }
    }
}
