//! Every interleaving of the recording ring's threads that the memory model allows, with loom.

#[path = "../src/recording/ring.rs"]
#[expect(dead_code, reason = "`until` involves only the reader")]
mod ring;

use std::rc::Rc;

use loom::thread;
use ring::{Ring, Writer};

mod atomics {
    use std::sync::atomic::Ordering;

    pub use loom::sync::atomic::{AtomicBool, AtomicUsize};

    /// A plain cell, so that loom fails any use of a word that the ring's ends do not order. With
    /// an atomic it would miss a read that takes effect after the word has been given back.
    #[derive(Debug)]
    pub struct AtomicU64(loom::cell::Cell<u64>);

    impl AtomicU64 {
        pub fn new(word: u64) -> Self {
            Self(loom::cell::Cell::new(word))
        }

        pub fn load(&self, _: Ordering) -> u64 {
            self.0.get()
        }

        pub fn store(&self, word: u64, _: Ordering) {
            self.0.set(word);
        }
    }
}

fn write_twice<const WORDS: usize>(
    writer: &Writer,
    ring: &Ring<WORDS>,
    word: u64,
    spare: usize,
) -> bool {
    writer.write(ring, 2, spare, |slots| [word; 2].into_iter().for_each(|word| slots.put(word)))
}

fn read_events<const WORDS: usize>(ring: &Ring<WORDS>) -> Vec<u64> {
    let unread = ring.unread();
    assert!(unread.remaining().is_multiple_of(2), "half an event was published");
    let words = Vec::from_iter(unread);
    words.chunks(2).inspect(|event| assert_eq!(event[0], event[1])).map(|event| event[0]).collect()
}

#[test]
fn the_reader_gets_exactly_the_events_that_fitted_as_the_ring_wraps() {
    loom::model(|| {
        let ring = Rc::new(Ring::<4>::new());
        let shared = Rc::clone(&ring);
        let writing = thread::spawn(move || {
            let writer = Writer::new();
            Vec::from_iter((1..=4).filter(|event| write_twice(&writer, &shared, *event, 0)))
        });
        let mut read = [read_events(&ring), read_events(&ring)].concat();
        let written = writing.join().unwrap();
        read.extend(read_events(&ring));
        assert_eq!(read, written);
        assert_eq!(written[..2], [1, 2]);
    });
}

#[test]
fn a_ring_passes_between_threads_while_it_is_read() {
    loom::model(|| {
        let slot = Rc::new((atomics::AtomicBool::new(false), Ring::<4>::new()));
        let threads = [1, 2].map(|event| {
            let slot = Rc::clone(&slot);
            thread::spawn(move || {
                let (is_taken, ring) = &*slot;
                ring::claim(is_taken).then(|| {
                    let writer = Writer::new();
                    writer.take_over(ring);
                    assert!(write_twice(&writer, ring, event, 0));
                    ring::give_back(is_taken);
                    event
                })
            })
        });
        let mut read = read_events(&slot.1);
        let written = Vec::from_iter(threads.into_iter().filter_map(|it| it.join().unwrap()));
        read.extend(read_events(&slot.1));
        read.sort_unstable();
        assert_eq!(read, written);
        assert!(!written.is_empty());
    });
}

#[test]
fn a_write_that_would_use_the_spare_room_is_refused_whole() {
    loom::model(|| {
        let (ring, writer) = (Ring::<4>::new(), Writer::new());
        assert!(write_twice(&writer, &ring, 1, 2));
        assert!(!write_twice(&writer, &ring, 2, 1));
        assert_eq!(read_events(&ring), [1]);
        assert!(write_twice(&writer, &ring, 3, 2));
    });
}
