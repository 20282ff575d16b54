//! What we hold of one of the app's windows.

use std::sync::Weak;
use std::time::{Duration, Instant};

use tilescope::Input;
use tilescope::internal::Gate;
use tilescope_sampler::warn_once;
use x11rb::connection::Connection as _;
use x11rb::protocol::Event;
use x11rb::protocol::shape::{ConnectionExt as _, SK, SO};
use x11rb::protocol::xinput::{ConnectionExt as _, Fp1616, XIEventMask};
use x11rb::protocol::xproto::{
    ChangeWindowAttributesAux, ClipOrdering, ConnectionExt as _, CreateWindowAux, Grab, GrabMode,
    ModMask, Rectangle, WindowClass,
};

use super::tree::Tree;
use super::{Result, mask};

/// The child stays mapped, so that a press which it has keeps its release.
const NOTHING: [i32; 4] = [0; 4];
const LARGEST_PX: u16 = i16::MAX as u16;
const ARROW_GLYPH: u16 = 68;
/// A press that is overheard, and has not reached us after so long, went to a grab.
const DELIVERY: Duration = Duration::from_millis(400);
const GRABBED: &str = "No input: the app has grabbed the pointer. Use `tilescope ctl panel NAME` or `tilescope view`.";

pub struct Window {
    pub id: u32,
    pub gate: Weak<Gate>,
    /// Made when the overlay first takes input.
    child: Option<u32>,
    area: [i32; 4],
    /// The window whose keys are grabbed.
    typing_in: Option<u32>,
    undelivered_since: Option<Instant>,
}

impl Window {
    pub fn new(id: u32, gate: Weak<Gate>) -> Self {
        Self { id, gate, child: None, area: NOTHING, typing_in: None, undelivered_since: None }
    }

    pub fn holds_anything(&self) -> bool {
        self.child.is_some() || self.typing_in.is_some()
    }

    /// Requests on a window that is gone only bring error events.
    pub fn update(&mut self, tree: Tree<'_>, is_any_key_down: bool) -> Result<()> {
        let (connection, gate) = (tree.connection, self.gate.upgrade());
        let area = gate
            .as_ref()
            .and_then(|it| it.area())
            .map_or(NOTHING, |it| [it.x, it.y, it.width, it.height]);
        if std::mem::replace(&mut self.area, area) != area {
            let child = self.child.map_or_else(|| self.make_child(tree), Ok)?;
            let [x, y, width, height] = area;
            // Only its shape changes. Some apps take a child's new size for their own.
            let shape = [Rectangle {
                x: x as i16,
                y: y as i16,
                width: width as u16,
                height: height as u16,
            }];
            connection.shape_rectangles(
                SO::SET,
                SK::INPUT,
                ClipOrdering::UNSORTED,
                *self.child.insert(child),
                0,
                0,
                &shape,
            )?;
            connection.map_window(child)?;
        }
        // A passive grab holds only while the app has the focus, and yields to the desktop's shortcuts.
        match (gate.as_ref().is_some_and(|it| it.wants_text()), self.typing_in) {
            // It would swallow the release of a key that the app holds.
            (true, None) if !is_any_key_down => {
                let focus = *self.typing_in.insert(tree.focus_of(self.id).unwrap_or(self.id));
                connection.grab_key(
                    false,
                    focus,
                    ModMask::ANY,
                    Grab::ANY,
                    GrabMode::ASYNC,
                    GrabMode::ASYNC,
                )?;
            }
            (false, Some(focus)) => {
                connection.ungrab_key(Grab::ANY, focus, ModMask::ANY)?;
                self.typing_in = None;
            }
            _ => {}
        }
        let Some(gate) = gate else {
            self.child.take().map(|child| connection.destroy_window(child)).transpose()?;
            return Ok(());
        };
        if gate.is_held() {
            gate.watch(
                tree.pointer_in(self.id)
                    .map_or(Input::PointerLeft, |[x, y]| Input::PointerMoved { x, y }),
            );
        }
        if self.undelivered_since.take_if(|it| it.elapsed() > DELIVERY).is_some() {
            warn_once!("{GRABBED}");
            gate.explain_lack(Some(GRABBED));
        }
        Ok(())
    }

    fn make_child(&self, Tree { connection, .. }: Tree<'_>) -> Result<u32> {
        let [child, font, cursor] =
            [connection.generate_id()?, connection.generate_id()?, connection.generate_id()?];
        // The app may have hidden its own cursor.
        connection.open_font(font, b"cursor")?;
        connection.create_glyph_cursor(
            cursor,
            font,
            font,
            ARROW_GLYPH,
            ARROW_GLYPH + 1,
            0,
            0,
            0,
            !0,
            !0,
            !0,
        )?;
        // An app that redirects its children's requests would otherwise keep this one unmapped.
        let (attributes, class) =
            (CreateWindowAux::new().override_redirect(1), WindowClass::INPUT_ONLY);
        connection.create_window(
            0,
            child,
            self.id,
            0,
            0,
            LARGEST_PX,
            LARGEST_PX,
            0,
            class,
            0,
            &attributes,
        )?;
        connection
            .change_window_attributes(child, &ChangeWindowAttributesAux::new().cursor(cursor))?;
        connection.free_cursor(cursor)?;
        connection.close_font(font)?;
        let pointer = XIEventMask::BUTTON_PRESS
            | XIEventMask::BUTTON_RELEASE
            | XIEventMask::MOTION
            | XIEventMask::LEAVE;
        let touches = XIEventMask::TOUCH_BEGIN | XIEventMask::TOUCH_UPDATE | XIEventMask::TOUCH_END;
        connection.xinput_xi_select_events(child, &mask(pointer | touches))?;
        Ok(child)
    }

    /// Raw events have no place. The pointer follows the first finger too.
    pub fn overhear_press(&mut self, is_down: bool, tree: Tree<'_>) {
        let Some(gate) = self.gate.upgrade().filter(|it| is_down || it.is_held()) else { return };
        let Some([x, y]) = tree.pointer_in(self.id) else { return gate.watch(Input::PointerLeft) };
        gate.watch(if is_down { Input::PointerDown { x, y } } else { Input::PointerUp { x, y } });
        let [left, top, width, height] = self.area.map(|it| it as f32);
        if is_down && (left..left + width).contains(&x) && (top..top + height).contains(&y) {
            self.undelivered_since.get_or_insert_with(Instant::now);
        }
    }

    pub fn hear(&mut self, event: &Event) {
        let point = |window: u32, x: Fp1616, y: Fp1616| {
            (Some(window) == self.child).then(|| (x as f32 / 65536.0, y as f32 / 65536.0))
        };
        let input = match event {
            Event::XinputMotion(it) => {
                point(it.event, it.event_x, it.event_y).map(|(x, y)| Input::PointerMoved { x, y })
            }
            Event::XinputLeave(it) => point(it.event, 0, 0).map(|_| Input::PointerLeft),
            Event::XinputButtonPress(it) => {
                point(it.event, it.event_x, it.event_y).and_then(|(x, y)| match it.detail {
                    1 => Some(Input::PointerDown { x, y }),
                    4 => Some(Input::Scroll { x, y, lines: 1.0 }),
                    5 => Some(Input::Scroll { x, y, lines: -1.0 }),
                    _ => None,
                })
            }
            Event::XinputButtonRelease(it) if it.detail == 1 => {
                point(it.event, it.event_x, it.event_y).map(|(x, y)| Input::PointerUp { x, y })
            }
            Event::XinputTouchBegin(it)
            | Event::XinputTouchUpdate(it)
            | Event::XinputTouchEnd(it) => {
                let id = it.detail.into();
                point(it.event, it.event_x, it.event_y).map(|(x, y)| match event {
                    Event::XinputTouchBegin(_) => Input::TouchDown { id, x, y },
                    Event::XinputTouchUpdate(_) => Input::TouchMoved { id, x, y },
                    _ => Input::TouchUp { id, x, y },
                })
            }
            _ => None,
        };
        let (Some(input), Some(gate)) = (input, self.gate.upgrade()) else { return };
        if matches!(input, Input::PointerDown { .. } | Input::TouchDown { .. }) {
            self.undelivered_since = None;
            gate.explain_lack(None);
        }
        gate.offer(input);
    }
}
