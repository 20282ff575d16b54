//! What the app's requests say of its surfaces: which are menus, and how their units become pixels.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, Weak};

use tilescope::internal::Gate;
use tilescope_gl::Data;

use super::library::{class_of, lock};

/// For an app whose requests to destroy them are not seen.
const MAX_OBJECTS: usize = 1024;
const LOCKED: &str =
    "No input: the app has locked the pointer. Use `tilescope ctl panel NAME` or `tilescope view`.";

#[derive(Clone, Default)]
struct Surface {
    gate: Weak<Gate>,
    scale: Option<i32>,
    transform: u32,
    /// Its size in its own units, if a viewport sets that.
    destination: Option<[i32; 2]>,
    /// That of a subsurface, and the place in it.
    parent: Option<usize>,
    position: [i32; 2],
    is_popup: bool,
    is_pointer_locked: bool,
}

/// By their addresses.
struct Known {
    surfaces: BTreeMap<usize, Surface>,
    /// From an EGL window, a viewport, an `xdg_surface`, a subsurface or a pointer lock to its surface.
    owners: BTreeMap<usize, usize>,
}

static KNOWN: Mutex<Known> =
    Mutex::new(Known { surfaces: BTreeMap::new(), owners: BTreeMap::new() });

impl Known {
    fn change(&mut self, address: usize, change: impl FnOnce(&mut Surface)) {
        if self.surfaces.len() >= MAX_OBJECTS {
            self.surfaces.retain(|_, it| it.gate.strong_count() > 0);
        }
        let surface = self.surfaces.entry(address).or_default();
        let was_locked = surface.is_pointer_locked;
        change(surface);
        let is_lock_news = was_locked || surface.is_pointer_locked;
        // A subsurface shares its parent's role and pointer.
        let touched =
            self.surfaces.iter().filter(|(own, it)| **own == address || it.parent == Some(address));
        for (surface, gate) in touched.filter_map(|(_, it)| Some((it, it.gate.upgrade()?))) {
            let family = || {
                [surface].into_iter().chain(surface.parent.and_then(|it| self.surfaces.get(&it)))
            };
            gate.is_popup.store(family().any(|it| it.is_popup), Relaxed);
            gate.buffer_scale.store(surface.scale.map_or(0, |it| it.min(8) as u8), Relaxed);
            if is_lock_news {
                gate.explain_lack(family().any(|it| it.is_pointer_locked).then_some(LOCKED));
            }
        }
    }

    fn change_owner(&mut self, part: Data, change: impl FnOnce(&mut Surface)) {
        self.owners
            .get(&part.addr())
            .copied()
            .into_iter()
            .zip([change])
            .for_each(|(owner, change)| self.change(owner, change));
    }

    fn own(&mut self, part: Data, surface: usize) {
        if self.owners.len() >= MAX_OBJECTS {
            self.owners.pop_first();
        }
        self.owners.insert(part.addr(), surface);
    }
}

#[derive(Clone, Copy)]
pub enum Request {
    DestroySurface,
    Transform(u32),
    Scale(i32),
    /// The object that it makes belongs to this surface.
    MakePart(usize),
    MakeSubsurface {
        surface: usize,
        parent: usize,
    },
    Position([i32; 2]),
    MakePopup,
    Destination(Option<[i32; 2]>),
    LockPointer(usize),
    UnlockPointer,
}

impl Request {
    pub fn decode(proxy: Data, opcode: u32, argument: impl Fn(usize) -> usize) -> Option<Self> {
        let number = |index| argument(index) as i32;
        Some(match (opcode, [0, 1, 2, 7, 8].contains(&opcode).then(|| class_of(proxy))?) {
            (0, b"wl_surface") => Self::DestroySurface,
            (7, b"wl_surface") => Self::Transform(number(0) as u32),
            (8, b"wl_surface") => Self::Scale(number(0)),
            (1, b"wp_viewporter") | (2, b"xdg_wm_base") => Self::MakePart(argument(1)),
            (1, b"wl_subcompositor") => {
                Self::MakeSubsurface { surface: argument(1), parent: argument(2) }
            }
            (1, b"wl_subsurface") => Self::Position([number(0), number(1)]),
            (2, b"xdg_surface") => Self::MakePopup,
            (0, b"wp_viewport") => Self::Destination(None),
            (2, b"wp_viewport") => {
                Self::Destination(Some([number(0), number(1)]).filter(|it| it[0] > 0 && it[1] > 0))
            }
            (1, b"zwp_pointer_constraints_v1") => Self::LockPointer(argument(1)),
            (0, b"zwp_locked_pointer_v1") => Self::UnlockPointer,
            _ => return None,
        })
    }

    pub fn follow(self, proxy: Data, made: Data) {
        let mut known = lock(&KNOWN);
        match self {
            Self::DestroySurface => {
                known.surfaces.remove(&proxy.addr());
                known.owners.retain(|_, owner| *owner != proxy.addr());
            }
            Self::Transform(transform) => known.change(proxy.addr(), |it| it.transform = transform),
            Self::Scale(scale) => known.change(proxy.addr(), |it| it.scale = Some(scale.max(1))),
            Self::MakePart(surface) => known.own(made, surface),
            Self::MakeSubsurface { surface, parent } => {
                known.own(made, surface);
                known.change(surface, |it| (it.parent, it.position) = (Some(parent), [0, 0]));
            }
            Self::Position(position) => known.change_owner(proxy, |it| it.position = position),
            Self::MakePopup => known.change_owner(proxy, |it| it.is_popup = true),
            Self::Destination(size) => known.change_owner(proxy, |it| it.destination = size),
            Self::LockPointer(surface) => {
                known.own(made, surface);
                known.change(surface, |it| it.is_pointer_locked = true);
            }
            Self::UnlockPointer => known.change_owner(proxy, |it| it.is_pointer_locked = false),
        }
    }
}

/// Returns `window`.
pub fn note_egl_window(window: Data, surface: Data) -> Data {
    if !window.is_null() {
        lock(&KNOWN).own(window, surface.addr());
    }
    window
}

pub fn surface_of(egl_window: Data) -> Option<usize> {
    lock(&KNOWN).owners.get(&egl_window.addr()).copied()
}

pub fn attach(surface: usize, gate: &Arc<Gate>) {
    lock(&KNOWN).change(surface, |it| it.gate = Arc::downgrade(gate));
}

/// Those of the real windows.
pub fn gates() -> Vec<Arc<Gate>> {
    let known = lock(&KNOWN);
    let gates = known.surfaces.values().filter_map(|it| it.gate.upgrade());
    gates.filter(|it| !it.is_popup.load(Relaxed)).collect()
}

/// A surface's overlay, and the pixel of its buffer that a point in its own units lies on. Toolkits
/// often draw into a subsurface that takes no input, so that of its parent counts too.
pub fn locate(surface: usize, point: [f32; 2]) -> Option<(Arc<Gate>, [f32; 2])> {
    let known = lock(&KNOWN);
    let own = known.surfaces.get(&surface);
    if own.is_some_and(|it| it.is_pointer_locked) {
        return None;
    }
    let has_overlay = |it: &&Surface| it.gate.strong_count() > 0;
    let children =
        known.surfaces.values().filter(has_overlay).filter(|it| it.parent == Some(surface));
    // Of several, the one that starts nearest above and to the left of the point.
    let child = || {
        children.max_by_key(|Surface { position: [x, y], .. }| {
            (*x as f32 <= point[0] && *y as f32 <= point[1], x.saturating_add(*y))
        })
    };
    let found = own.filter(has_overlay).map(|it| (it, [0, 0]));
    let (found, offset) = found.or_else(|| child().map(|it| (it, it.position)))?;
    let Surface { gate, scale, transform, destination, .. } = found.clone();
    drop(known);
    let (gate, point) = (gate.upgrade()?, [0, 1].map(|axis| point[axis] - offset[axis] as f32));
    let [width, height] = gate.size_px()?.map(|it| it as f32);
    let upright = if transform % 2 == 1 { [height, width] } else { [width, height] };
    let size = destination
        .map_or(upright.map(|it| it / scale.unwrap_or(1) as f32), |it| it.map(|side| side as f32));
    let [u, v] = [point[0] / size[0], point[1] / size[1]];
    let u = if transform >= 4 { 1.0 - u } else { u };
    let [u, v] = [[u, v], [v, 1.0 - u], [1.0 - u, 1.0 - v], [1.0 - v, u]][transform as usize % 4];
    Some((gate, [u * width, v * height]))
}
