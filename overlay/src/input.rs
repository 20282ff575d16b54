//! Decides at once, on the host's thread, whose an input event is.

use egui::{Event, Modifiers, Pos2, TouchPhase};

use crate::layout::Placement;

const MAX_TOUCHES: usize = 10;

/// An input event from any toolkit. Positions are in pixels from the surface's top left corner,
/// whatever the overlay's rotation.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Input {
    /// The mouse moved.
    PointerMoved { x: f32, y: f32 },
    /// Its main button went down.
    PointerDown { x: f32, y: f32 },
    /// Its main button came up.
    PointerUp { x: f32, y: f32 },
    /// It left the window.
    PointerLeft,
    /// Its wheel turned; away from the user is positive.
    Scroll { x: f32, y: f32, lines: f32 },
    /// A finger touched. `id` tells it from the others until it lifts.
    TouchDown { id: u64, x: f32, y: f32 },
    /// A finger moved.
    TouchMoved { id: u64, x: f32, y: f32 },
    /// A finger lifted.
    TouchUp { id: u64, x: f32, y: f32 },
    /// The system took a touch away.
    TouchCancelled { id: u64 },
    /// A character was typed. Backspace, Enter and Escape are their ASCII codes.
    Text(char),
}

/// A gesture belongs to whoever it began on, wherever it then goes.
#[derive(Default)]
pub(crate) struct Router {
    /// While the button is down, whether the press was the overlay's.
    press_is_ours: Option<bool>,
    is_hovering: bool,
    touches: Vec<u64>,
    /// The finger that stands in for the mouse.
    leading_touch: Option<u64>,
}

impl Router {
    /// Returns whether the overlay takes `input`, and gives `emit` what egui should hear.
    pub fn route(
        &mut self,
        input: Input,
        placement: Option<&Placement>,
        wants_text: bool,
        mut emit: impl FnMut(Event),
    ) -> bool {
        let locate = |x: f32, y: f32| match placement {
            Some(placement) if x.is_finite() && y.is_finite() => placement.locate(x, y),
            _ => (Pos2::new(-1.0, -1.0), false),
        };
        match input {
            Input::PointerMoved { x, y } => self.hover(locate(x, y), &mut emit),
            Input::PointerDown { x, y } => {
                self.press_is_ours = None;
                let is_ours = self.hover(locate(x, y), &mut emit);
                self.press_is_ours = Some(is_ours);
                is_ours.then(|| emit(button(locate(x, y).0, true))).is_some()
            }
            Input::PointerUp { x, y } => {
                let is_ours = self.press_is_ours.take() == Some(true);
                is_ours.then(|| emit(button(locate(x, y).0, false))).is_some()
            }
            Input::PointerLeft => {
                self.hover(locate(f32::NAN, f32::NAN), &mut emit);
                false
            }
            Input::Scroll { x, y, lines } => {
                let is_ours = lines.is_finite() && self.hover(locate(x, y), &mut emit);
                is_ours.then(|| emit(wheel(lines))).is_some()
            }
            Input::TouchDown { id, x, y } => {
                let (point, hit) = locate(x, y);
                self.touches.retain(|known| *known != id);
                if hit && self.touches.len() < MAX_TOUCHES {
                    if self.touches.is_empty() {
                        self.leading_touch = Some(id);
                    }
                    self.touches.push(id);
                }
                self.touch(id, TouchPhase::Start, point, &mut emit)
            }
            Input::TouchMoved { id, x, y } => {
                self.touch(id, TouchPhase::Move, locate(x, y).0, &mut emit)
            }
            Input::TouchUp { id, x, y } => {
                self.touch(id, TouchPhase::End, locate(x, y).0, &mut emit)
            }
            Input::TouchCancelled { id } => {
                self.touch(id, TouchPhase::Cancel, locate(f32::NAN, f32::NAN).0, &mut emit)
            }
            Input::Text(character) => wants_text.then(|| type_in(character, &mut emit)).is_some(),
        }
    }

    /// Whether a press or a touch of the overlay's has yet to end.
    pub fn is_pressed(&self) -> bool {
        self.press_is_ours == Some(true) || !self.touches.is_empty()
    }

    fn hover(&mut self, (point, hit): (Pos2, bool), emit: &mut impl FnMut(Event)) -> bool {
        let is_ours = self.press_is_ours.unwrap_or(hit);
        if is_ours {
            emit(Event::PointerMoved(point));
        } else if self.is_hovering {
            emit(Event::PointerGone);
        }
        self.is_hovering = is_ours;
        is_ours
    }

    fn touch(
        &mut self,
        id: u64,
        phase: TouchPhase,
        pos: Pos2,
        emit: &mut impl FnMut(Event),
    ) -> bool {
        if !self.touches.contains(&id) {
            return false;
        }
        let device_id = egui::TouchDeviceId(0);
        emit(Event::Touch { device_id, id: egui::TouchId(id), phase, pos, force: None });
        let has_ended = matches!(phase, TouchPhase::End | TouchPhase::Cancel);
        if self.leading_touch == Some(id) {
            emit(Event::PointerMoved(pos));
            if phase != TouchPhase::Move {
                emit(button(pos, !has_ended));
            }
            if has_ended {
                emit(Event::PointerGone);
                self.leading_touch = None;
            }
        }
        self.touches.retain(|known| !has_ended || *known != id);
        true
    }
}

fn button(pos: Pos2, pressed: bool) -> Event {
    Event::PointerButton {
        pos,
        button: egui::PointerButton::Primary,
        pressed,
        modifiers: Modifiers::NONE,
    }
}

fn wheel(lines: f32) -> Event {
    Event::MouseWheel {
        unit: egui::MouseWheelUnit::Line,
        delta: egui::vec2(0.0, lines),
        phase: TouchPhase::Move,
        source: egui::MouseWheelSource::Wheel,
        modifiers: Modifiers::NONE,
    }
}

fn type_in(character: char, emit: &mut impl FnMut(Event)) {
    let key = match character {
        '\x08' | '\x7f' => egui::Key::Backspace,
        '\r' | '\n' => egui::Key::Enter,
        '\x1b' => egui::Key::Escape,
        _ if character.is_control() => return,
        _ => return emit(Event::Text(character.into())),
    };
    for pressed in [true, false] {
        emit(Event::Key {
            key,
            physical_key: None,
            pressed,
            repeat: false,
            modifiers: Modifiers::NONE,
        });
    }
}

#[cfg(test)]
mod tests {
    use super::Input::*;
    use super::*;
    use crate::layout::Layout;

    fn taken<const COUNT: usize>(inputs: [Input; COUNT]) -> [bool; COUNT] {
        let layout =
            Layout { display: Default::default(), surface_px: [640, 480], max_texture_px: 2048 };
        let (placement, mut router) = (layout.place([280, 100]), Router::default());
        inputs.map(|input| router.route(input, Some(&placement), false, drop))
    }

    #[test]
    fn a_drag_stays_with_whoever_it_began_on() {
        let (inside, outside, y) = (50.0, 500.0, 50.0);
        let drag = |from, to| {
            [
                PointerDown { x: from, y },
                PointerMoved { x: to, y },
                PointerUp { x: to, y },
                PointerMoved { x: to, y },
            ]
        };
        assert_eq!(taken(drag(inside, outside)), [true, true, true, false]);
        assert_eq!(taken(drag(outside, inside)), [false, false, false, true]);
    }

    #[test]
    fn each_finger_has_its_own_owner() {
        let inputs = [
            TouchDown { id: 1, x: 50.0, y: 50.0 },
            TouchDown { id: 2, x: 500.0, y: 50.0 },
            TouchMoved { id: 2, x: 50.0, y: 50.0 },
            TouchUp { id: 1, x: 500.0, y: 50.0 },
            TouchMoved { id: 1, x: 50.0, y: 50.0 },
        ];
        assert_eq!(taken(inputs), [true, false, false, true, false]);
    }

    #[test]
    fn text_and_nonsense_stay_with_the_host() {
        assert_eq!(taken([Text('m'), PointerDown { x: f32::NAN, y: 50.0 }]), [false, false]);
    }
}
