//! Binary data from devices and vendors' libraries. An input's first byte says whose it is.

#![no_main]
#![allow(dead_code)]

// The modules below are private, so they are built here, among stand-ins for their neighbours.
extern crate self as tilescope;

#[path = "../../../../preload/src/input/evdev/decoder.rs"]
mod decoder;
#[path = "../../../../sampler/src/session/pvrtune/items.rs"]
mod items;
#[path = "../../../../sampler/src/sources/mali"]
mod mali {
    mod connection;
    mod counts;
    #[path = "../../../../testing/fuzz/fuzz_targets/devices/kbase.rs"]
    mod ioctl;
    mod prfcnt;
    mod products;
    mod vinstr;

    pub fn read(bytes: &[u8]) {
        ioctl::ANSWERS.set(bytes.into());
        if let Ok(mut connection) = connection::Connection::open("/dev/null".as_ref()) {
            _ = connection.sample(&mut counts::Counts::default());
        }
    }
}
mod pvrtune {
    pub struct Item {
        pub name: String,
        pub kind: u32,
        pub data: Vec<u8>,
    }
}

use decoder::{Decoder, Kind};
use model::{Batch, Definition, TunableValue};
use tilescope_sampler::{model, os};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Input {
    PointerMoved { x: f32, y: f32 },
    PointerDown { x: f32, y: f32 },
    PointerUp { x: f32, y: f32 },
    Scroll { x: f32, y: f32, lines: f32 },
    TouchDown { id: u64, x: f32, y: f32 },
    TouchMoved { id: u64, x: f32, y: f32 },
    TouchUp { id: u64, x: f32, y: f32 },
    TouchCancelled { id: u64 },
}

/// The kind of device, its axes' value and range, and then events of 8 bytes.
fn read_events(bytes: &[u8]) -> Option<()> {
    let kinds = [Kind::Fingers, Kind::OneFinger, Kind::Tablet, Kind::Mouse, Kind::Keyboard];
    let (kind, bytes) = bytes.split_first()?;
    let (axis, events) = bytes.split_first_chunk::<12>()?;
    let axis = [0, 1, 2].map(|at| i32::from_le_bytes(axis.as_chunks().0[at]));
    let mut decoder = Decoder::new(kinds[usize::from(*kind) % kinds.len()], |_| axis, None);
    for &[kind, _, low, high, ref value @ ..] in events.as_chunks::<8>().0 {
        let event = (kind.into(), u16::from_le_bytes([low, high]), i32::from_le_bytes(*value));
        decoder.take(event, [480, 272], |heard| _ = std::hint::black_box(heard));
    }
    // Lost events must leave nothing pressed, or the app would never get its input back.
    for event in [(0, 3, 0), (0, 0, 0)] {
        decoder.take(event, [480, 272], drop);
    }
    assert!(!decoder.is_pressed());
    Some(())
}

/// PVRTune's new data for each kind of item.
fn read_edit(data: &[u8]) {
    let values = [
        TunableValue::Bool(true),
        TunableValue::Int { value: 0, min: -5, max: i64::MAX },
        TunableValue::Float { value: 0.0, min: -0.1, max: 0.1 },
        TunableValue::Choice { index: 0, choices: ["low".into(), "high".into()].into() },
        TunableValue::Text("".into()),
    ];
    let define = |(index, value): (usize, _)| Definition::Tunable(index.to_string().into(), value);
    let definitions = values.into_iter().enumerate().map(define).collect();
    let mut items = items::Items::default();
    items.take_in(&Batch { definitions, ..Batch::default() });
    for index in 0..=items.list_if_changed().unwrap().len() {
        _ = items.edit(index, data);
    }
    assert!(items.list_if_changed().is_none(), "PVRTune would be sent its own edit");
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| match bytes {
    [b'e', rest @ ..] => _ = read_events(rest),
    [b'm', rest @ ..] => mali::read(rest),
    [b'p', rest @ ..] => read_edit(rest),
    _ => {}
});
