//! The sampler's side of the rings: events in, spans and samples out.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::pool::{self, LOST, RING_WORDS, RINGS, SLOTS};
use super::ring::Unread;
use super::wire::{self, tag};
use crate::builder::{BatchBuilder, OVERFLOW_NAME};
use crate::clock::TickMap;
use crate::model::{Definition, MAX_DEPTH, Mark, NameId, RenderTarget, Span, SpanKind};

/// What has been read of one ring so far.
#[derive(Default)]
struct Stream {
    tid: u32,
    thread_name: Arc<str>,
    open_blocks: Vec<(NameId, u64)>,
    latest_ns: u64,
    tiler_ns: u64,
    /// Its thread has gone on in another ring, which is yet to be read.
    has_left: bool,
}

/// Outlives a session, since a thread introduces itself to its ring only once.
static STREAMS: Mutex<Vec<Stream>> = Mutex::new(Vec::new());

const LOSSES: [(&AtomicU64, &str); 4] = [
    (&LOST.ring_full, "a thread's ring filled: record fewer blocks"),
    (&LOST.no_ring, "too many threads were recording, or one recorded while exiting"),
    (&LOST.too_deep, "blocks were nested too deeply: check that each one ends"),
    (&LOST.unfinished, "a thread exited inside a block"),
];

/// What earlier sessions left in the rings. The thread that starts a session notes it, and can
/// then record at once, without waiting for the sampler.
pub(crate) struct Backlog {
    ends: Vec<usize>,
    clock: TickMap,
}

impl Backlog {
    pub fn note() -> Self {
        LOSSES.iter().for_each(|(count, _)| count.store(0, Relaxed));
        let ends = SLOTS.iter().map(|slot| slot.ring.get().map_or(0, |ring| ring.end())).collect();
        Self { ends, clock: TickMap::new() }
    }
}

/// The one reader of all rings.
pub(crate) struct Drain {
    streams: MutexGuard<'static, Vec<Stream>>,
    clock: TickMap,
}

impl Drain {
    /// Waits for the last session's reader to end, and discards the backlog.
    pub fn new(Backlog { ends, mut clock }: Backlog) -> Self {
        let mut streams = STREAMS.lock().unwrap_or_else(PoisonError::into_inner);
        streams.resize_with(RINGS, Stream::default);
        clock.advance();
        let backlog = (SLOTS.iter().zip(ends).enumerate())
            .filter_map(|(index, (slot, end))| Some((index, slot.ring.get()?.unread().until(end))));
        read_all(&mut streams, backlog.collect(), &clock, &mut BatchBuilder::new(0));
        for stream in streams.iter_mut() {
            stream.open_blocks.clear();
            (stream.latest_ns, stream.tiler_ns) = (0, 0);
        }
        Self { streams, clock }
    }

    /// The time inside a software renderer's draw calls that has been read since the last call.
    pub fn take_tiler_ns(&mut self) -> u64 {
        let each = self.streams.iter_mut().map(|stream| std::mem::take(&mut stream.tiler_ns));
        each.fold(0, u64::saturating_add)
    }

    /// Empties every ring, and returns how full the fullest was, from 0 to 1.
    pub fn run(&mut self, builder: &mut BatchBuilder) -> f64 {
        let start_ns = self.clock.now_ns();
        let unread: Vec<_> = (SLOTS.iter().enumerate())
            .filter_map(|(index, slot)| Some((index, slot.ring.get()?.unread())))
            .filter(|(_, words)| words.remaining() > 0)
            .collect();
        self.clock.advance();
        let fullest = unread.iter().map(|(_, words)| words.remaining()).max().unwrap_or(0);
        read_all(&mut self.streams, unread, &self.clock, builder);
        for (count, cause) in LOSSES {
            builder.lose(start_ns, self.clock.now_ns(), count.swap(0, Relaxed), cause);
        }
        fullest as f64 / RING_WORDS as f64
    }
}

type Words<'a> = Unread<'a, RING_WORDS>;

/// Follows each thread from ring to ring. What comes after a ring whose end is not yet among
/// `unread` waits for the next time.
fn read_all(
    streams: &mut [Stream],
    mut unread: Vec<(usize, Words<'_>)>,
    clock: &TickMap,
    builder: &mut BatchBuilder,
) {
    let mut has_read = true;
    while std::mem::take(&mut has_read) {
        unread.retain_mut(|(index, words)| {
            while let Some((tag, _, left)) = words.peek().map(wire::split_header) {
                if tag == tag::ARRIVE {
                    let Some(left_stream) = streams.get_mut(left as usize).filter(|it| it.has_left)
                    else {
                        return true;
                    };
                    let mut stream = std::mem::take(left_stream);
                    stream.has_left = false;
                    stream.tiler_ns = stream.tiler_ns.saturating_add(streams[*index].tiler_ns);
                    streams[*index] = stream;
                    words.next();
                    pool::free_left_ring(left as usize);
                }
                streams[*index].read(words, clock, builder);
                has_read = true;
            }
            false
        });
    }
}

fn take<const COUNT: usize>(words: &mut Words<'_>) -> [u64; COUNT] {
    std::array::from_fn(|_| words.next().unwrap_or(0))
}

#[inline(always)]
fn take_text<'a>(words: &mut Words<'_>, length: usize, buffer: &'a mut [u8; 256]) -> &'a [u8] {
    for (bytes, word) in buffer.as_chunks_mut().0[..length.div_ceil(8)].iter_mut().zip(words) {
        *bytes = word.to_le_bytes();
    }
    &buffer[..length]
}

/// The block names seen in one reading of a ring, as the words that they came in. Comparing those
/// is much cheaper than hashing and comparing their text.
struct RecentNames([(NameKey, Option<NameId>); 256]);

/// A name's words, and its length in the last byte.
type NameKey = [u64; 4];

impl RecentNames {
    fn new() -> Self {
        Self([([0; 4], None); _])
    }

    #[inline(always)]
    fn take(
        &mut self,
        words: &mut Words<'_>,
        length: usize,
        buffer: &mut [u8; 256],
        builder: &mut BatchBuilder,
    ) -> NameId {
        if length >= size_of::<NameKey>() {
            return builder.name(take_text(words, length, buffer));
        }
        let mut word =
            |index: usize| if 8 * index < length { words.next().unwrap_or(0) } else { 0 };
        let key = [word(0), word(1), word(2), word(3) | (length as u64) << 56];
        const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;
        let mixed = key[0] ^ key[1].rotate_right(13) ^ key[2].rotate_right(26) ^ key[3];
        let (known, id) = &mut self.0[(mixed.wrapping_mul(SPREAD) >> 56) as usize];
        let differences =
            (known[0] ^ key[0]) | (known[1] ^ key[1]) | (known[2] ^ key[2]) | (known[3] ^ key[3]);
        if let Some(id) = id.filter(|_| differences == 0) {
            return id;
        }
        let found = builder.name(&key.map(u64::to_le_bytes).as_flattened()[..length]);
        // Each use of a name that does not fit is counted as a loss.
        (*known, *id) = (key, (found != OVERFLOW_NAME).then_some(found));
        found
    }
}

impl Stream {
    /// Stops before a thread that arrives from another ring.
    fn read(&mut self, words: &mut Words<'_>, clock: &TickMap, builder: &mut BatchBuilder) {
        let (mut buffer, mut names) = ([0; 256], RecentNames::new());
        while let Some((tag, length, ticks)) = words.peek().map(wire::split_header)
            && tag != tag::ARRIVE
        {
            words.next();
            // A clock that steps back must not end a block before it began.
            let now_ns = clock.to_ns(ticks).max(self.latest_ns);
            self.latest_ns = now_ns;
            let mut span = Span { owner: self.tid, end_ns: now_ns, ..Span::default() };
            match tag {
                tag::BEGIN => {
                    let name = names.take(words, length, &mut buffer, builder);
                    debug_assert!(self.open_blocks.len() < MAX_DEPTH as usize);
                    self.open_blocks.push((name, now_ns));
                }
                tag::END => {
                    if let Some((name, start_ns)) = self.open_blocks.pop() {
                        let depth = self.open_blocks.len() as u8;
                        builder.span(Span { name, start_ns, depth, ..span });
                    }
                }
                tag::COUNTER => {
                    let [value, unit @ ..] = take::<3>(words);
                    let name = take_text(words, length, &mut buffer);
                    let unit = unit.map(u64::to_le_bytes);
                    builder.user_counter(name, unit.as_flattened(), f64::from_bits(value));
                }
                tag::MARK => {
                    let text = String::from_utf8_lossy(take_text(words, length, &mut buffer));
                    builder.mark(Mark { time_ns: now_ns, tid: self.tid, text: text.into_owned() });
                }
                tag::FRAME => builder.frame(wire::frame_from_words(take(words), self.tid)),
                tag::CALL => {
                    let [start_ticks, end_ticks, objects, details] = take(words);
                    let (count, kind) = wire::unpair(details);
                    (span.target, span.program) = wire::unpair(objects);
                    span.name = builder.name(take_text(words, length, &mut buffer));
                    span.kind = SpanKind::from_number(kind as u8).unwrap_or_default();
                    span.end_ns = clock.to_ns(end_ticks);
                    span.start_ns = clock.to_ns(start_ticks).min(span.end_ns);
                    builder.span(Span { count, ..span });
                }
                tag::TIMED_SPAN => {
                    let [start_ns, end_ns, details] = take(words);
                    let (kind, depth) = wire::unpair(details);
                    span.name = builder.name(take_text(words, length, &mut buffer));
                    span.kind = SpanKind::from_number(kind as u8).unwrap_or_default();
                    builder.span(Span { start_ns, end_ns, depth: depth as u8, ..span });
                }
                tag::TILER_TIME => {
                    self.tiler_ns = self.tiler_ns.saturating_add(take::<1>(words)[0])
                }
                tag::RENDER_TARGET => {
                    let [(id, framebuffer), (width_px, height_px)] = take(words).map(wire::unpair);
                    let format = String::from_utf8_lossy(take_text(words, length, &mut buffer));
                    let format = format.into_owned().into();
                    let target = RenderTarget { id, framebuffer, width_px, height_px, format };
                    builder.define(Definition::RenderTarget(target));
                }
                tag::NOTE => {
                    let [note] = take(words);
                    self.open_blocks.last().inspect(|it| builder.note_block(note as u32, it.0));
                }
                tag::LEAVE => self.has_left = true,
                tag::PROGRAM => {
                    builder.define(Definition::Program(wire::program_from_words(words)))
                }
                _ => {
                    debug_assert_eq!(tag, tag::THREAD_START);
                    self.introduce(builder);
                    let [tid] = take(words);
                    let name = String::from_utf8_lossy(take_text(words, length, &mut buffer));
                    (self.tid, self.thread_name) = (tid as u32, name.into());
                    self.open_blocks.clear();
                }
            }
        }
        self.introduce(builder);
    }

    /// Repeated, because the catalog forgets old threads; it passes on only what is news.
    fn introduce(&self, builder: &mut BatchBuilder) {
        if self.tid != 0 {
            builder.define(Definition::Thread(self.tid, self.thread_name.clone()));
        }
    }
}
