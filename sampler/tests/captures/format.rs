use std::io::Read as _;

use flatbuffers::FlatBufferBuilder;
use proptest::prelude::*;
use tilescope_sampler::analysis::Analysis;
use tilescope_sampler::capture::{self, Capture, Error, Message, decode, encode, framing};
use tilescope_sampler::model::MAX_TEXT_BYTES;
use tilescope_sampler::model::*;
use tilescope_testkit::Tree;

use crate::sample;

fn file_of(batches: &[Batch]) -> Vec<u8> {
    let tree = Tree::new();
    let path = tree.path().join("a.tsc");
    capture::write_new(&path, &Catalog::default(), batches).unwrap();
    std::fs::read(path).unwrap()
}

fn read(bytes: &[u8]) -> Result<(Vec<Batch>, Vec<String>), Error> {
    let mut capture = Capture::new(bytes)?;
    Ok((capture.by_ref().collect(), capture.take_warnings()))
}

fn catalog_of(batches: &[Batch]) -> Vec<Definition> {
    let mut catalog = Catalog::default();
    for definition in batches.iter().flat_map(|batch| &batch.definitions) {
        catalog.apply(definition);
    }
    catalog.definitions()
}

fn without_definitions(batches: &[Batch]) -> Vec<Batch> {
    batches.iter().map(|it| Batch { definitions: Vec::new(), ..it.clone() }).collect()
}

fn round_trip(batch: &Batch) -> Batch {
    match decode(&encode(&Message::Batch(batch))[framing::HEADER_BYTES..]) {
        Ok(Message::Batch(batch)) => batch,
        other => panic!("{other:?}"),
    }
}

fn resealed(mut header: Vec<u8>) -> Vec<u8> {
    header.truncate(12);
    header.extend(crc32fast::hash(&header).to_le_bytes());
    header
}

#[test]
fn every_field_and_kind_survives() {
    let mut batch = sample::batch(0);
    let kinds = (0..).map_while(SpanKind::from_number);
    batch.spans.extend(kinds.map(|kind| Span { kind, ..Span::default() }));
    use {EventKind::*, Role::*};
    let events = [DataLoss, CounterGroupChange, CounterReorder, PowerOff, StatisticsReset, Freeze];
    batch.events.extend(events.map(|kind| Event::instant(kind, 1, "")));
    let roles = [Other, User, Fps, CpuUser, CpuKernel, Memory, GpuMemory, GpuClock, GpuTemperature];
    for role in roles.into_iter().chain([RunQueueWait]).chain(Engine::ALL.map(Load)) {
        let info = CounterInfo { role, ..CounterInfo::default() };
        let (device, absent) = (Some(255), Some("".into()));
        batch.definitions.push(Definition::Counter(Counter { id: 0, device, info, absent }));
    }
    assert_eq!(round_trip(&batch), batch);
    batch.samples[0].mean = f64::NAN;
    assert!(round_trip(&batch).samples[0].mean.is_nan());
}

#[test]
fn the_largest_batch_that_the_sampler_makes_fits_a_message() {
    let mut batch = sample::batch(0);
    batch.spans = vec![batch.spans[0]; 226_400];
    batch.frames = vec![batch.frames[0]; 200_000];
    batch.marks = vec![Mark { time_ns: 1, tid: 1, text: "m".repeat(MAX_TEXT_BYTES) }; 20_000];
    assert!(round_trip(&batch) == batch);
}

#[test]
fn a_batch_past_the_limit_gives_up_its_shaders_and_says_so() {
    let mut batch = sample::batch(1);
    let shaders = vec![("vertex".into(), "x".repeat(framing::MAX_MESSAGE_BYTES).into())];
    batch.definitions.push(Definition::Program(Program { shaders, ..Program::default() }));
    let read = round_trip(&batch);
    assert_eq!(read.spans, batch.spans);
    assert!(read.events[1].text.contains("lost its shaders"));
}

#[test]
fn a_capture_cut_at_any_byte_gives_the_batches_before_the_cut() {
    let bytes = file_of(&sample::batches());
    let whole = read(&bytes).unwrap().0;
    let (mut count, mut clean_ends) = (0, 0);
    for length in 0..=bytes.len() {
        let Ok((mut batches, warnings)) = read(&bytes[..length]) else {
            assert!(length < framing::HEADER_BYTES);
            continue;
        };
        if !warnings.is_empty() && count > 0 {
            assert!(batches.pop().unwrap().events[0].text.contains("the end of the capture"));
        }
        assert!(batches.len() >= count && batches == whole[..batches.len()], "{length}");
        count = batches.len();
        clean_ends += usize::from(warnings.is_empty());
    }
    // After the header, the four batches and the repeated definitions.
    assert_eq!((count, clean_ends), (4, 6));
}

#[test]
fn a_flipped_bit_costs_at_most_one_batch_and_no_definition() {
    let bytes = file_of(&sample::batches());
    for offset in 0..bytes.len() {
        let mut damaged = bytes.clone();
        damaged[offset] ^= 1 << (offset % 8);
        let (batches, warnings) = read(&damaged).unwrap();
        assert!(batches.len() >= 3 && warnings.len() == 1, "{offset}: {warnings:?}");
        assert_eq!(catalog_of(&batches), catalog_of(&sample::batches()), "{offset}");
    }
}

#[test]
fn a_hole_becomes_data_loss_and_lost_definitions_come_again() {
    let batches: Vec<_> = (0..600).map(sample::batch).collect();
    let mut bytes = file_of(&batches);
    bytes[..8192].fill(0);
    bytes[100_000..104_096].fill(0);
    let (read, warnings) = read(&bytes).unwrap();
    assert_eq!(warnings.len(), 2);
    assert!(read.len() > 580, "{}", read.len());
    assert_eq!(catalog_of(&read), catalog_of(&batches));
    let [before, after] = read.array_windows().find(|[a, b]| a.end_ns != b.start_ns).unwrap();
    let loss = after.events.last().unwrap();
    assert_eq!(
        (loss.kind, loss.start_ns, loss.end_ns),
        (EventKind::DataLoss, before.end_ns, after.start_ns)
    );
}

#[test]
fn a_huge_length_is_refused_before_its_bytes_are_read() {
    let mut header = framing::frame(&[]);
    header[4..8].copy_from_slice(&u32::MAX.to_le_bytes());
    let header = resealed(header);
    let endless = header.chain(std::io::repeat(0));
    let mut messages = framing::Deframer::new(endless, framing::MAX_MESSAGE_BYTES);
    assert!(matches!(messages.next_payload(), Err(Error::TooLong { claimed: u32::MAX, .. })));
    assert_eq!(messages.position(), 16);

    let batch = encode(&Message::Batch(&sample::batch(1)));
    let (batches, warnings) =
        read(&[&framing::stream_header()[..], &header, &batch].concat()).unwrap();
    assert_eq!(batches.len(), 1);
    assert!(warnings[0].contains("claims 4294967295 bytes"));
}

#[test]
fn one_string_named_many_times_cannot_fill_the_memory() {
    let mut out = FlatBufferBuilder::new();
    let text = out.create_string(&"x".repeat(100_000));
    let mark = out.start_table();
    out.push_slot_always(8, text);
    let mark = out.end_table(mark);
    let marks = out.create_vector(&vec![mark; 100_000]);
    let batch = out.start_table();
    out.push_slot_always(16, marks);
    let batch = out.end_table(batch);
    let message = out.start_table();
    out.push_slot_always(4, batch);
    let message = out.end_table(message);
    out.finish_minimal(message);
    assert!(matches!(decode(out.finished_data()), Err(Error::Damaged)));
}

#[test]
fn a_later_minor_version_with_new_fields_and_messages_opens() {
    let mut header = framing::stream_header().to_vec();
    header[10] = 9;
    let message = |slot| {
        let mut out = FlatBufferBuilder::new();
        let inner = out.start_table();
        out.push_slot_always(6, 77u64);
        out.push_slot_always(100, 1u64);
        let inner = out.end_table(inner);
        let message = out.start_table();
        out.push_slot_always(slot, inner);
        let message = out.end_table(message);
        out.finish_minimal(message);
        framing::frame(out.finished_data())
    };
    let read = read(&[resealed(header), message(60), message(4)].concat()).unwrap();
    assert_eq!(read, (vec![Batch { end_ns: 77, ..Batch::default() }], vec![]));
}

#[test]
fn other_files_are_refused_with_the_cause() {
    let mut newer = framing::stream_header().to_vec();
    newer[8] = 2;
    let error = |bytes: &[u8]| read(bytes).unwrap_err().to_string();
    assert!(error(&resealed(newer)).starts_with("it is in version 2 of the format"));
    assert!(error(b"").starts_with("it is empty"));
    assert_eq!(error(b"{}"), "it is not in Tilescope's format");
    assert!(matches!(Capture::new(std::io::repeat(7)), Err(Error::NotTilescope)));
}

#[test]
fn a_catalog_is_in_force_from_the_start_of_a_new_capture() {
    let tree = Tree::new();
    let (path, batches) = (tree.path().join("a.tsc"), sample::batches());
    let mut catalog = tilescope_sampler::model::Catalog::default();
    batches[0].definitions.iter().for_each(|definition| _ = catalog.apply(definition));
    capture::write_new(&path, &catalog, &batches[2..]).unwrap();
    let again = capture::write_new(&path, &catalog, []).unwrap_err();
    assert_eq!(again.kind(), std::io::ErrorKind::AlreadyExists);
    let read: Vec<_> = capture::open(&path).unwrap().collect();
    assert_eq!(catalog_of(&read), catalog_of(&batches));
    assert_eq!(without_definitions(&read), batches[2..]);
}

/// Never write this fixture again: users have files like it.
#[test]
fn a_version_1_capture_still_opens() {
    let (batches, warnings) = read(include_bytes!("version-1.tsc")).unwrap();
    assert_eq!(warnings, [""; 0]);
    assert_eq!(without_definitions(&batches), without_definitions(&sample::batches()));
    let mut expected = sample::batches();
    let tilescope_sampler::model::Definition::Origin(origin) = &mut expected[0].definitions[0]
    else {
        panic!()
    };
    (origin.build_id, origin.window_px, origin.board, origin.label) = Default::default();
    assert_eq!(catalog_of(&batches), catalog_of(&expected));
}

#[test]
fn what_version_1_2_added_survives() {
    use tilescope_sampler::model::{Activity, Frame, Function, Location, Module, ThreadSample};
    let at = |path: &str, name: &str| {
        let module = Module { path: path.into(), build_id: "0a1b".into(), is_program: true }.into();
        Location {
            function: Function { module, offset: 0x40, name: name.into() }.into(),
            offset: 7,
            source: None,
        }
    };
    let sample = ThreadSample {
        start_ns: 1,
        end_ns: 2,
        presenter: 3,
        tid: 4,
        thread_name: "gui".into(),
        activity: Activity::AwaitingDisplay,
        cpu_ns: 5,
        system_call: "read".into(),
        file: "/größe".into(),
        stack: [at("/a", "f"), at("/b", ""), at("/a", "f")].into(),
        is_guessed: true,
        waiting_stack: [at("/a", "g")].into(),
    };
    let frames = vec![Frame { swap_cpu_ns: 6, ..Frame::default() }];
    let batch =
        Batch { frames, thread_samples: vec![sample, ThreadSample::default()], ..Batch::default() };
    assert_eq!(round_trip(&batch), batch);
}

#[test]
fn what_version_1_1_added_survives() {
    use tilescope_sampler::model::{Frame, Partial, Span, SpanKind};
    let frames = vec![Frame { is_hooked: true, partial: Partial::VERTICES, ..Frame::default() }];
    let kinds = (0..=u8::MAX).filter_map(SpanKind::from_number);
    let spans = Vec::from_iter(kinds.map(|kind| Span { kind, ..Span::default() }));
    let schema = include_str!("../../../schema/tilescope.fbs");
    let listed = schema.split("enum SpanKind : ubyte {").nth(1).unwrap().split('}').next().unwrap();
    let names = spans.iter().map(|span| format!("{:?}", span.kind));
    assert!(
        listed.split(',').map(str::trim).eq(names),
        "the schema numbers them as the model does"
    );
    let batch = Batch { frames, spans, ..Batch::default() };
    assert_eq!(decode(&encode(&Message::Batch(&batch))[16..]).unwrap(), Message::Batch(batch));
}

#[test]
fn the_generated_code_is_from_this_schema() {
    let schema = concat!(env!("CARGO_MANIFEST_DIR"), "/../schema/tilescope.fbs");
    let output = std::process::Command::new("sha256sum").arg(schema).output().unwrap();
    let hash = str::from_utf8(&output.stdout[..64]).unwrap();
    assert!(
        include_str!("../../src/capture/generated.rs").contains(hash),
        "run schema/generate.sh"
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, ..tilescope_testkit::seeded() })]

    #[test]
    fn nonsense_with_a_good_checksum_is_refused_or_analysed(
        edits in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..4)
    ) {
        let mut payload = encode(&Message::Batch(&sample::batch(0))).split_off(16);
        for (index, byte) in edits {
            *index.get_mut(&mut payload) = byte;
        }
        let last = encode(&Message::Batch(&sample::batch(1)));
        let bytes = [&framing::stream_header()[..], &framing::frame(&payload), &last].concat();
        let mut analysis = Analysis::default();
        read(&bytes).unwrap().0.iter().for_each(|batch| analysis.push(batch));
        prop_assert!(analysis.now_ns >= sample::batch(1).end_ns);
        prop_assert!(analysis.summary().to_json().contains("frames"));
    }
}
