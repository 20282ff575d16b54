//! A loader whose timer queries and fences follow a script. All else is the real driver's.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet, VecDeque};
use std::ffi::{CStr, c_void};

use tilescope_testkit::egl;

/// The app's own elapsed-time query.
pub const HOST_QUERY: u32 = u32::MAX;

#[derive(Default)]
pub struct Driver {
    pub timestamp_bits: i32,
    pub elapsed_bits: i32,
    /// The results of the next queries.
    pub results: VecDeque<u64>,
    /// What `GL_TIMESTAMP` reads.
    pub gpu_now_ns: i64,
    /// Fences are unsignalled, and asking for a result would wait, as it does on panfrost.
    pub is_busy: bool,
    pub withholds_results: bool,
    pub is_disjoint: bool,
    pub open_query: u32,
    /// The live queries, with their results.
    pub queries: HashMap<u32, u64>,
    pub fences: HashSet<usize>,
    /// Each call that waited or was an error.
    pub faults: Vec<&'static str>,
    /// `f` for a flush and `q` for a query's edge.
    pub commands: String,
    last_name: u32,
}

thread_local! {
    static DRIVER: RefCell<Driver> = RefCell::new(Driver { timestamp_bits: 64, elapsed_bits: 64, ..Driver::default() });
}

pub fn with<T>(work: impl FnOnce(&mut Driver) -> T) -> T {
    DRIVER.with_borrow_mut(work)
}

impl Driver {
    fn new_name(&mut self) -> u32 {
        self.last_name += 1;
        self.last_name
    }

    fn require(&mut self, holds: bool, fault: &'static str) {
        self.faults.extend((!holds).then_some(fault));
    }

    fn finish_query(&mut self, query: u32) {
        self.commands.push('q');
        let was_live = self.queries.insert(query, self.results.pop_front().unwrap_or(0)).is_some();
        self.require(was_live, "used a query that is not its own");
    }
}

extern "system" fn generate(_: i32, query: &mut u32) {
    *query = with(Driver::new_name);
    with(|it| it.queries.insert(*query, 0));
}

extern "system" fn delete(_: i32, queries: &[u32; 2]) {
    with(|it| {
        it.require(!it.is_busy, "deleted a query in flight");
        it.queries.retain(|query, _| !queries.contains(query));
    });
}

extern "system" fn stamp(query: u32, _: u32) {
    with(|it| it.finish_query(query));
}

extern "system" fn begin(_: u32, query: u32) {
    with(|it| {
        it.require(it.open_query == 0, "began a query inside another");
        it.commands.push('q');
        it.open_query = query;
    });
}

extern "system" fn end(_: u32) {
    with(|it| {
        let query = std::mem::take(&mut it.open_query);
        it.finish_query(query);
    });
}

extern "system" fn target_parameter(target: u32, parameter: u32, value: &mut i32) {
    *value = with(|it| match (target, parameter) {
        (glow::TIMESTAMP, glow::QUERY_COUNTER_BITS) => it.timestamp_bits,
        (glow::TIME_ELAPSED, glow::QUERY_COUNTER_BITS) => it.elapsed_bits,
        (glow::TIME_ELAPSED, glow::CURRENT_QUERY) => it.open_query as i32,
        _ => 0,
    });
}

extern "system" fn is_available(_: u32, _: u32, value: &mut u32) {
    with(|it| it.require(!it.is_busy, "polled a query in flight"));
    *value = with(|it| !it.withholds_results).into();
}

extern "system" fn result(query: u32, _: u32, value: &mut u64) {
    with(|it| it.require(!it.is_busy && !it.withholds_results, "waited for a result"));
    *value = with(|it| it.queries[&query]);
}

extern "system" fn fence(_: u32, _: u32) -> usize {
    let fence = with(Driver::new_name) as usize;
    with(|it| it.fences.insert(fence));
    fence
}

extern "system" fn wait(_: usize, _: u32, timeout_ns: u64) -> u32 {
    with(|it| it.require(timeout_ns == 0, "waited for a fence"));
    if with(|it| it.is_busy) { glow::TIMEOUT_EXPIRED } else { glow::ALREADY_SIGNALED }
}

extern "system" fn delete_fence(fence: usize) {
    with(|it| it.fences.remove(&fence));
}

extern "system" fn flush() {
    with(|it| it.commands.push('f'));
}

extern "system" fn gpu_now(_: u32, value: &mut i64) {
    *value = with(|it| it.gpu_now_ns);
}

unsafe extern "system" fn integer(parameter: u32, value: *mut i32) {
    const GPU_DISJOINT: u32 = 0x8FBB;
    type Real = unsafe extern "system" fn(u32, *mut i32);
    // SAFETY: the caller has room for the parameter, and the pointer is that function.
    unsafe {
        match parameter {
            GPU_DISJOINT => *value = with(|it| std::mem::take(&mut it.is_disjoint)).into(),
            _ => std::mem::transmute::<*const c_void, Real>(egl::get_proc_address(
                c"glGetIntegerv",
            ))(parameter, value),
        }
    }
}

pub fn get_proc_address(name: &CStr) -> *const c_void {
    match name.to_str().unwrap().trim_end_matches("EXT") {
        "glGenQueries" => generate as _,
        "glDeleteQueries" => delete as _,
        "glQueryCounter" => stamp as _,
        "glBeginQuery" => begin as _,
        "glEndQuery" => end as _,
        "glGetQueryiv" => target_parameter as _,
        "glGetQueryObjectuiv" => is_available as _,
        "glGetQueryObjectui64v" => result as _,
        "glFenceSync" => fence as _,
        "glClientWaitSync" => wait as _,
        "glDeleteSync" => delete_fence as _,
        "glFlush" => flush as _,
        "glGetInteger64v" => gpu_now as _,
        "glGetIntegerv" => integer as _,
        _ => egl::get_proc_address(name),
    }
}
