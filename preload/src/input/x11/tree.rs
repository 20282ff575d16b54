//! Questions about a window's place among the others. Each gives `None` for one that is gone.

use x11rb::protocol::xproto::{AtomEnum, ConnectionExt as _};
use x11rb::rust_connection::RustConnection;

const POINTER_ROOT: u32 = 1;

#[derive(Clone, Copy)]
pub struct Tree<'a> {
    pub connection: &'a RustConnection,
    pub root: u32,
}

impl Tree<'_> {
    /// The window and those round it, without the root.
    fn ancestry(self, window: u32) -> Option<Vec<u32>> {
        let mut all = vec![window];
        loop {
            let reply = self.connection.query_tree(*all.last()?).ok()?.reply().ok()?;
            if [reply.root, x11rb::NONE].contains(&reply.parent) {
                return Some(all);
            }
            all.push(reply.parent);
        }
    }

    fn top_level(self, window: u32) -> Option<u32> {
        self.ancestry(window)?.pop()
    }

    /// Menus and tooltips bypass the window manager. So do some managers' own frames.
    pub fn is_unmanaged(self, window: u32) -> Option<bool> {
        let (ancestry, state) = (
            self.ancestry(window)?,
            self.connection.intern_atom(false, b"WM_STATE").ok()?.reply().ok()?.atom,
        );
        let is_managed = |it: &u32| {
            let property = self.connection.get_property(false, *it, state, AtomEnum::ANY, 0, 0);
            property.ok().and_then(|it| it.reply().ok()).is_some_and(|it| it.type_ != x11rb::NONE)
        };
        let top = self.connection.get_window_attributes(*ancestry.last()?).ok()?.reply().ok()?;
        Some(top.override_redirect && !ancestry.iter().any(is_managed))
    }

    fn under_pointer(self) -> Option<u32> {
        Some(self.connection.query_pointer(self.root).ok()?.reply().ok()?.child)
    }

    /// In the window's pixels, unless another window lies over it there.
    pub fn pointer_in(self, window: u32) -> Option<[f32; 2]> {
        let pointer = self.connection.query_pointer(window).ok()?.reply().ok()?;
        (self.under_pointer()? == self.top_level(window)?)
            .then_some([pointer.win_x.into(), pointer.win_y.into()])
    }

    /// The window that gets the keys, if it is part of the same top-level one.
    pub fn focus_of(self, window: u32) -> Option<u32> {
        let (focus, top) =
            (self.connection.get_input_focus().ok()?.reply().ok()?.focus, self.top_level(window)?);
        // With no window manager the keys follow the pointer, which may be over no window at all.
        if [POINTER_ROOT, self.root].contains(&focus) {
            return [top, x11rb::NONE].contains(&self.under_pointer()?).then_some(top);
        }
        (self.top_level(focus)? == top).then_some(focus)
    }
}
