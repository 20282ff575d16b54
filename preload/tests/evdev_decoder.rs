//! The kinds of device that the virtual board lacks. The library has no tests of its own, since a
//! test program would hook its own `dlsym`.

#[allow(dead_code)]
#[path = "../src/input/evdev/decoder.rs"]
mod decoder;

use decoder::{ABSOLUTE, Decoder, Heard, KEY, Kind, LEFT_BUTTON, RELATIVE, TOUCH};
use tilescope::Input;

const REPORT: (u16, u16, i32) = (0, 0, 0);

fn decode(decoder: &mut Decoder, events: &[(u16, u16, i32)]) -> Vec<Heard> {
    let mut heard = Vec::new();
    events.iter().for_each(|event| decoder.take(*event, [800, 400], |it| heard.push(it)));
    heard
}

#[test]
fn a_turned_resistive_panel_is_calibrated_and_lost_events_cancel_its_touch() {
    let quarter_turn = [0.0, -1.0, 1.0, 1.0, 0.0, 0.0];
    let mut decoder = Decoder::new(Kind::OneFinger, |_| [0, 0, 4095], Some(quarter_turn));
    let press = [(ABSOLUTE, 0, 1024), (ABSOLUTE, 1, 512), (KEY, TOUCH, 1), REPORT];
    assert_eq!(
        decode(&mut decoder, &press),
        [Heard::Pointer(Input::TouchDown { id: 0, x: 700.0, y: 100.0 })]
    );
    assert!(decoder.is_pressed());
    assert_eq!(
        decode(&mut decoder, &[(0, 3, 0), REPORT]),
        [Heard::Pointer(Input::TouchCancelled { id: 0 })]
    );
    assert!(!decoder.is_pressed());
}

#[test]
fn a_mouse_stays_on_the_screen_and_a_repeated_key_is_one_press() {
    let mut decoder = Decoder::new(Kind::Mouse, |_| [0; 3], None);
    let events = [
        (RELATIVE, 0, 9000),
        (RELATIVE, 1, -5),
        REPORT,
        (KEY, LEFT_BUTTON, 1),
        REPORT,
        (KEY, 30, 1),
        (KEY, 30, 2),
    ];
    let (x, y) = (799.0, 0.0);
    assert_eq!(
        decode(&mut decoder, &events),
        [
            Heard::Pointer(Input::PointerMoved { x, y }),
            Heard::Pointer(Input::PointerDown { x, y }),
            Heard::Key(30, true)
        ]
    );
}
