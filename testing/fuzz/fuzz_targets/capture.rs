//! A capture as it is, and again with its checksums mended so that the decoder sees every change.

#![no_main]

#[allow(dead_code)]
#[path = "../../../sampler/tests/hitches/script.rs"]
mod script;

use script::{App, Gpu, OTHER};
use tilescope_fuzz::analyse;
use tilescope_sampler::capture::framing::{HEADER_BYTES, frame, stream_header};
use tilescope_sampler::capture::{Capture, Message, decode, encode};
use tilescope_sampler::model::Engine;

/// Captures of a hitch, since the fuzzer would not soon make up the steady frames before one.
fn write_seeds() {
    let Some(corpus) = std::env::var_os("TILESCOPE_FUZZ_CORPUS") else { return };
    for gpu in [Gpu::Tasks, Gpu::Loads, Gpu::Software] {
        let mut app = App::new(gpu);
        app.period_ms = 300.0;
        app.light_frames(40);
        app.frame_with(|app| app.lose_core(60.0), |_| {});
        app.light_frames(3);
        app.frame_with(|_| {}, |app| app.await_task(OTHER, Engine::Renderer, 90.0));
        app.light_frames(3);
        app.frame_with(|app| app.block("load", |app| app.run(700.0)), |_| {});
        app.light_frames(3);
        let mut bytes = stream_header().to_vec();
        app.batches().iter().for_each(|batch| bytes.extend(encode(&Message::Batch(batch))));
        std::fs::write(std::path::Path::new(&corpus).join(format!("seed-{gpu:?}")), bytes).unwrap();
    }
}

fn mended(bytes: &[u8]) -> Vec<u8> {
    let marker = &frame(&[])[..4];
    let starts =
        (0..bytes.len()).filter(|at| bytes[*at] == marker[0] && bytes[*at..].starts_with(marker));
    let bounds = Vec::from_iter(starts.chain([bytes.len()]));
    let payloads = bounds.windows(2).filter_map(|it| bytes.get(it[0] + HEADER_BYTES..it[1]));
    let messages = payloads.map(frame);
    std::iter::once(stream_header().to_vec()).chain(messages).collect::<Vec<_>>().concat()
}

libfuzzer_sys::fuzz_target!(init: write_seeds(), |bytes: &[u8]| {
    if let Ok(mut capture) = Capture::new(bytes) {
        capture.by_ref().for_each(drop);
        assert!(capture.bytes_read() <= bytes.len() as u64);
    }
    let batches = Vec::from_iter(Capture::new(&mended(bytes)[..]).unwrap());
    if let Some(batch) = batches.last() {
        // Compared as bytes, since a gap is NaN.
        let written = encode(&Message::Batch(batch));
        let Ok(Message::Batch(read)) = decode(&written[HEADER_BYTES..]) else {
            panic!("cannot read back {batch:?}");
        };
        assert_eq!(encode(&Message::Batch(&read)), written);
    }
    analyse(batches);
});
