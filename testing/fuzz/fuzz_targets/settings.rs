//! The `TILESCOPE` variable, and the same keys as a client's requests. No setting is applied, since
//! some name files to write.
//!
//! What follows a zero byte in the input is the bits to flip in each request.

#![no_main]

use std::hint::black_box;

use tilescope_sampler::capture::framing::HEADER_BYTES;
use tilescope_sampler::capture::{Message, decode, encode};
use tilescope_sampler::model::Request;
use tilescope_sampler::session;
use tilescope_sampler::settings::{Setting, parse_list};
use tilescope_sampler::tunables::Tunable;

fn declare_tunables() {
    std::mem::forget((
        Tunable::bool("bool", true),
        Tunable::int("int", 0, -5..=i64::MAX),
        Tunable::float("float", 0.0, -1.0..=1.0),
        Tunable::choice("choice", 0, &["low", "high"]),
        Tunable::text("text", ""),
    ));
}

libfuzzer_sys::fuzz_target!(init: declare_tunables(), |bytes: &[u8]| {
    let (text, flips) = bytes.split_at(bytes.iter().take_while(|byte| **byte != 0).count());
    let text = String::from_utf8_lossy(text);
    for setting in parse_list(&text) {
        if let Ok(Setting::Listen(Some(address))) = setting {
            black_box(address.to_string());
        }
    }
    let (key, value) = text.split_once('=').unwrap_or_default();
    for message in [
        Message::Request(Request::Set { key: key.into(), value: value.into() }),
        Message::Request(Request::Tune { name: key.into(), value: value.into() }),
        Message::Hello { token: value.into(), replies_only: true },
    ] {
        let mut payload = encode(&message).split_off(HEADER_BYTES);
        assert!(decode(&payload).is_ok());
        payload.iter_mut().zip(flips.iter().skip(1)).for_each(|(byte, flip)| *byte ^= flip);
        match decode(&payload) {
            Ok(Message::Request(Request::Set { key, value })) => _ = Setting::parse(&key, &value),
            Ok(Message::Request(Request::Tune { name, value })) => _ = session::tune(&name, value),
            _ => {}
        }
    }
});
