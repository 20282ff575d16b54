//! What the process holds, and whether that levels off.

use std::collections::BTreeSet;
use std::ffi::{CStr, c_void};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use tilescope_sampler::clock;
use tilescope_testkit::heap::Counting;
use tilescope_testkit::{egl, gl, wait_for};

use crate::DAY_NS;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// The context, kind and name of each object made through [`counting_loader`].
static GL_OBJECTS: Mutex<BTreeSet<(u64, &str, usize)>> = Mutex::new(BTreeSet::new());
static CONTEXT: AtomicU64 = AtomicU64::new(0);

/// Runs `work`, whose GL objects are in a context of its own and go with that.
pub fn in_passing_context(work: impl FnOnce()) {
    CONTEXT.store(1, Relaxed);
    work();
    CONTEXT.store(0, Relaxed);
    GL_OBJECTS.lock().unwrap().retain(|(context, ..)| *context == 0);
}

fn note(kind: &'static str, name: usize, is_live: bool) {
    let (mut objects, object) = (GL_OBJECTS.lock().unwrap(), (CONTEXT.load(Relaxed), kind, name));
    let was_news = if is_live { objects.insert(object) } else { objects.remove(&object) };
    assert!(was_news || name == 0, "{object:?} was deleted twice, or is not the overlay's");
}

pub fn counting_loader(name: &CStr) -> *const c_void {
    macro_rules! offer {
        ($function:ident, $stand_in:ident) => {
            if name.to_bytes() == concat!("gl", stringify!($function)).as_bytes() {
                return $stand_in as *const c_void;
            }
        };
    }
    macro_rules! many {
        ($($make:ident $delete:ident;)*) => {$({
            extern "system" fn make(count: i32, names: *mut u32) {
                // SAFETY: the arguments are the caller's own, and there are `count` names.
                let names = unsafe {
                    gl!($make(count => i32, names => *mut u32));
                    std::slice::from_raw_parts(names, count as usize)
                };
                names.iter().for_each(|name| note(stringify!($make), *name as usize, true));
            }
            extern "system" fn delete(count: i32, names: *const u32) {
                // SAFETY: as above.
                let names = unsafe {
                    gl!($delete(count => i32, names => *const u32));
                    std::slice::from_raw_parts(names, count as usize)
                };
                names.iter().for_each(|name| note(stringify!($make), *name as usize, false));
            }
            offer!($make, make);
            offer!($delete, delete);
        })*};
    }
    macro_rules! one {
        ($($make:ident($($argument:ident),*) -> $kind:ty, $delete:ident;)*) => {$({
            extern "system" fn make($($argument: u32),*) -> $kind {
                // SAFETY: the arguments are the caller's own.
                let name = unsafe { gl!($make($($argument => u32),*) -> $kind) };
                note(stringify!($make), name as _, true);
                name
            }
            extern "system" fn delete(name: $kind) {
                note(stringify!($make), name as _, false);
                // SAFETY: as above.
                unsafe { gl!($delete(name => $kind)) }
            }
            offer!($make, make);
            offer!($delete, delete);
        })*};
    }
    many! {
        GenTextures DeleteTextures;
        GenBuffers DeleteBuffers;
        GenFramebuffers DeleteFramebuffers;
        GenVertexArrays DeleteVertexArrays;
        GenQueries DeleteQueries;
        GenQueriesEXT DeleteQueriesEXT;
    }
    one! {
        CreateProgram() -> u32, DeleteProgram;
        CreateShader(stage) -> u32, DeleteShader;
        FenceSync(condition, flags) -> usize, DeleteSync;
    }
    egl::get_proc_address(name)
}

fn entries(folder: &str) -> usize {
    std::fs::read_dir(folder).unwrap().count()
}

/// Waits until every other thread sleeps, so that work in progress does not pass for a leak.
pub fn wait_for_quiet() {
    wait_for("the other threads to sleep", || {
        let threads = std::fs::read_dir("/proc/self/task").unwrap().flatten();
        let states = threads.flat_map(|it| std::fs::read_to_string(it.path().join("stat")));
        (states.filter(|state| !state.contains(") S ")).count() == 1).then_some(())
    });
}

/// The free memory that glibc keeps takes hundreds of rounds to settle, so a short run leaves it out.
pub fn release_free_memory() {
    // SAFETY: it takes no pointer.
    unsafe { libc::malloc_trim(0) };
}

pub fn cpu_time() -> Duration {
    let mut time = libc::timespec::default();
    // SAFETY: the pointer is to one `timespec`.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// Pages of files are left out: the kernel drops them and reads them again by the tens of megabytes.
fn resident_kib() -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
    line.trim_end_matches("kB").trim().parse().unwrap()
}

/// Mappings of files, shared memory and perf's rings: what [`resident_kib`] leaves out.
fn mapped_files() -> usize {
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    maps.lines().filter(|line| line.split(' ').nth(4) != Some("0")).count()
}

/// Each one's name, how far it may rise in the last quarter of a long run, and its reading.
type Quantity = (&'static str, usize, fn() -> usize);

const QUANTITIES: [Quantity; 6] = [
    ("Heap, KiB", 256, || ALLOCATOR.live_bytes() as usize / 1024),
    ("Resident, KiB", 4096, resident_kib),
    // The unwinder maps four sections of each library that a stack first passes through.
    ("Mappings", 16, mapped_files),
    ("Descriptors", 0, || entries("/proc/self/fd")),
    ("Threads", 0, || entries("/proc/self/task")),
    ("GL objects", 0, || GL_OBJECTS.lock().unwrap().len()),
];

/// The lowest readings of each quarter of a run. What comes and goes leaves those alone, and a
/// leak lifts them.
pub struct Floors {
    quarters: [[usize; QUANTITIES.len()]; 4],
    rounds: [u64; 4],
    days: [u64; 4],
    start_ns: u64,
}

impl Floors {
    pub fn new() -> Self {
        let quarters = [[usize::MAX; QUANTITIES.len()]; 4];
        Self { quarters, rounds: [0; 4], days: [0; 4], start_ns: clock::now_ns() }
    }

    pub fn read(&mut self, quarter: usize) {
        for (floor, (_, _, read)) in self.quarters[quarter].iter_mut().zip(QUANTITIES) {
            *floor = read().min(*floor);
        }
        self.rounds[quarter..].iter_mut().for_each(|rounds| *rounds += 1);
        self.days[quarter] = (clock::now_ns() - self.start_ns) / DAY_NS;
    }

    pub fn days(&self) -> u64 {
        self.days[3]
    }

    pub fn table(&self) -> String {
        let names = QUANTITIES.map(|(name, ..)| name).join(" | ");
        let mut table =
            format!("| Rounds | Days | {names} |\n{}|\n", "|---:".repeat(2 + QUANTITIES.len()));
        for ((floors, rounds), days) in self.quarters.iter().zip(self.rounds).zip(self.days) {
            let floors = floors.map(|floor| floor.to_string()).join(" | ");
            table += &format!("| {rounds} | {days} | {floors} |\n");
        }
        table
    }

    /// The quantities whose last floor is above all earlier ones by more than `slack` times theirs.
    pub fn rising(&self, slack: usize) -> impl Iterator<Item = &'static str> {
        let [earlier @ .., last] = self.quarters;
        QUANTITIES.into_iter().enumerate().filter_map(move |(index, (name, allowed, _))| {
            earlier.iter().all(|it| last[index] > it[index] + slack * allowed).then_some(name)
        })
    }
}
