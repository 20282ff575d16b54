//! How an event lies in a ring: a header word, the words of its kind, then its text.
//!
//! The header holds 52 bits of ticks, 8 of text length and 4 of tag. Text travels with each event,
//! so that a new name costs the app's thread no look-up, lock or allocation.

use crate::model::{Frame, Partial, Program};

pub(super) const MAX_UNIT_BYTES: usize = 16;

pub(super) mod tag {
    pub const BEGIN: u8 = 0;
    pub const END: u8 = 1;
    /// Then the value, and two words of unit.
    pub const COUNTER: u8 = 2;
    pub const MARK: u8 = 3;
    /// Then [`super::frame_words`].
    pub const FRAME: u8 = 4;
    /// Then the start and end in ticks, and two words of details.
    pub const CALL: u8 = 5;
    /// Then the start and end in nanoseconds, and the kind and depth.
    pub const TIMED_SPAN: u8 = 6;
    /// Then the thread id. The text is its name.
    pub const THREAD_START: u8 = 7;
    /// Then nanoseconds of CPU time inside a software renderer's draw calls.
    pub const TILER_TIME: u8 = 8;
    /// Then its id and GL name, and its size. The text is its format.
    pub const RENDER_TARGET: u8 = 9;
    /// Then [`super::program_words`].
    pub const PROGRAM: u8 = 10;
    /// The ring is full, and its thread goes on in another.
    pub const LEAVE: u8 = 11;
    /// A thread goes on here. The index of the ring that it left is in the place of the ticks.
    pub const ARRIVE: u8 = 12;
    /// Then a number, which from now on stands for the block that is open.
    pub const NOTE: u8 = 13;
}

#[inline(always)]
pub(super) fn header(tag: u8, text_bytes: usize, ticks: u64) -> u64 {
    ticks << 12 | (text_bytes as u64) << 4 | u64::from(tag)
}

/// The tag, the text's length and the ticks.
#[inline]
pub(super) fn split_header(header: u64) -> (u8, usize, u64) {
    (header as u8 & 0xf, usize::from((header >> 4) as u8), header >> 12)
}

#[inline(always)]
pub(super) fn clip(text: &str, max_bytes: usize) -> &str {
    if text.len() <= max_bytes { text } else { &text[..text.floor_char_boundary(max_bytes)] }
}

/// Passes `text` to `put` in little-endian words, the last padded with zeroes.
#[inline(always)]
pub(super) fn put_text(text: &[u8], mut put: impl FnMut(u64)) {
    let (words, rest) = text.as_chunks::<8>();
    for word in words {
        put(u64::from_le_bytes(*word));
    }
    // Two overlapping loads, since a copy of unknown length would be a call.
    if let (Some(low), Some(high)) = (rest.first_chunk(), rest.last_chunk()) {
        let (low, high) = (u32::from_le_bytes(*low), u32::from_le_bytes(*high));
        put(u64::from(low) | u64::from(high) << (8 * (rest.len() - 4)));
    } else if !rest.is_empty() {
        put(rest.iter().rev().fold(0, |word, byte| word << 8 | u64::from(*byte)));
    }
}

/// By words, where the standard library's goes through a short text byte by byte.
#[inline(always)]
pub fn is_ascii(text: &[u8]) -> bool {
    let mut bits = 0;
    put_text(text, |word| bits |= word);
    bits & u64::from_ne_bytes([0x80; 8]) == 0
}

pub(super) fn pair(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << 32
}

pub(super) fn unpair(word: u64) -> (u32, u32) {
    (word as u32, (word >> 32) as u32)
}

pub(super) fn frame_words(frame: &Frame) -> [u64; 10] {
    [
        pair(frame.surface, frame.draws),
        frame.number,
        frame.end_ns,
        frame.duration_ns,
        frame.cpu_ns,
        pair(frame.sleeps, frame.preemptions),
        pair(frame.major_faults, frame.overlay_ns),
        frame.vertices,
        frame.upload_bytes,
        pair(
            u32::from_le_bytes([frame.is_hooked.into(), frame.partial.0, 0, 0]),
            frame.swap_cpu_ns,
        ),
    ]
}

pub(super) fn frame_from_words(words: [u64; 10], tid: u32) -> Frame {
    let [ids, number, end_ns, duration_ns, cpu_ns, switches, rest, vertices, upload_bytes, flags] =
        words;
    let (flags, swap_cpu_ns) = unpair(flags);
    let [is_hooked, partial, ..] = flags.to_le_bytes();
    let (surface, draws) = unpair(ids);
    let (sleeps, preemptions) = unpair(switches);
    let (major_faults, overlay_ns) = unpair(rest);
    Frame {
        surface,
        tid,
        number,
        end_ns,
        duration_ns,
        cpu_ns,
        sleeps,
        preemptions,
        major_faults,
        swap_cpu_ns,
        overlay_ns,
        draws,
        vertices,
        upload_bytes,
        is_hooked: is_hooked != 0,
        partial: Partial(partial),
    }
}

/// Its id and GL name, the number of shaders, then each one's stage and GLSL after their lengths.
pub(super) fn program_words(program: &Program) -> Vec<u64> {
    let mut words = vec![pair(program.id, program.gl_name), program.shaders.len() as u64];
    for text in program.shaders.iter().flat_map(|(stage, glsl)| [&**stage, &**glsl]) {
        words.push(text.len() as u64);
        put_text(text.as_bytes(), |word| words.push(word));
    }
    words
}

pub(super) fn program_from_words(words: &mut impl Iterator<Item = u64>) -> Program {
    let mut word = || words.next().unwrap_or(0);
    let ((id, gl_name), count) = (unpair(word()), word());
    let mut text = || {
        let length = word() as usize;
        let bytes = Vec::from_iter((0..length.div_ceil(8)).flat_map(|_| word().to_le_bytes()));
        String::from_utf8_lossy(&bytes[..length]).into_owned()
    };
    Program { id, gl_name, shaders: (0..count).map(|_| (text().into(), text().into())).collect() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_of_every_length_survives() {
        let alphabet = b"abcdefghijklmnopqrstuvwxyz";
        for length in 0..=alphabet.len() {
            let mut bytes = Vec::new();
            put_text(&alphabet[..length], |word| bytes.extend(word.to_le_bytes()));
            assert_eq!(bytes.len(), length.next_multiple_of(8));
            assert_eq!(bytes[..length], alphabet[..length]);
            assert!(bytes[length..].iter().all(|byte| *byte == 0));
        }
    }

    #[test]
    fn a_high_byte_is_found_in_every_place() {
        for length in 0..=20 {
            let text = vec![0x7f; length];
            assert!(is_ascii(&text));
            for place in 0..length {
                assert!(!is_ascii(&[&text[..place], &[0x80], &text[place + 1..]].concat()));
            }
        }
    }

    #[test]
    fn a_program_survives_with_its_glsl() {
        let shaders =
            vec![("vertex".into(), "é".repeat(999).into()), ("fragment".into(), "".into())];
        let program = Program { id: 7, gl_name: 3, shaders };
        let mut words = program_words(&program).into_iter();
        assert_eq!((program_from_words(&mut words), words.len()), (program, 0));
    }

    #[test]
    fn clipping_keeps_whole_characters() {
        assert_eq!(clip("aéé", 4), "aé");
    }
}
