//! The driver's timer queries, and which kind of them can be trusted.

use super::context::Gl;
use super::functions::Driver;
use super::functions::Way::{Desktop, Extension};
use crate::gpu_ledger::Absence;

const GPU_DISJOINT: u32 = 0x8FBB;

const NO_EXTENSION: Absence = Absence {
    why: "the driver lacks GL_EXT_disjoint_timer_query",
    remedy: "Mesa offers it on panfrost from 24.3 and on v3d from 25.0",
};
const NO_BITS: Absence = Absence { why: "the driver's timers have zero counter bits", remedy: "" };
const UNSAFE_DRIVER: Absence = Absence {
    why: "timer queries are known to crash or fail on this driver",
    remedy: "use Mesa, or a Mali driver from r46 on",
};

/// A sync object's address.
#[derive(Clone, Copy)]
pub(super) struct Fence(usize);

/// Like [`Gl`], it exists only where the context is current during each call.
pub(super) struct Timer {
    /// Otherwise only elapsed-time queries work, and those do not nest.
    pub has_timestamps: bool,
    has_disjoint_flag: bool,
    has_query_buffers: bool,
    generate: unsafe extern "system" fn(i32, *mut u32),
    delete: unsafe extern "system" fn(i32, *const u32),
    begin: unsafe extern "system" fn(u32, u32),
    end: unsafe extern "system" fn(u32),
    stamp: unsafe extern "system" fn(u32, u32),
    target_parameter: unsafe extern "system" fn(u32, u32, *mut i32),
    read_flag: unsafe extern "system" fn(u32, u32, *mut u32),
    read_time: unsafe extern "system" fn(u32, u32, *mut u64),
    flush: unsafe extern "system" fn(),
}

/// 26 for `v1.r26p0`. Rockchip's `v1.g25p0` is r50, and its others are taken to be as far apart.
fn mali_release(version: &str) -> Option<u32> {
    let (series, number) = version.split_once(" v1.")?.1.split_once('p')?.0.split_at_checked(1)?;
    let offset = [("r", 0), ("g", 25)].into_iter().find(|it| it.0 == series)?.1;
    number.parse::<u32>().ok()?.checked_add(offset)
}

/// Arm's driver corrupts memory before r46, and Qualcomm's gives up on Adreno 3xx and 4xx.
fn is_unsafe(renderer: &str, version: &str) -> bool {
    let is_arms = ["Mali", "Immortalis"].iter().any(|name| renderer.starts_with(name))
        && !version.contains("Mesa");
    is_arms && mali_release(version).is_none_or(|release| release < 46)
        || ["Adreno (TM) 3", "Adreno (TM) 4"].iter().any(|name| renderer.starts_with(name))
}

impl Timer {
    pub fn new(gl: &Gl, driver: &Driver) -> Result<Self, Absence> {
        let select = || {
            Some(Self {
                has_timestamps: false,
                has_disjoint_flag: driver.has_any(&["GL_EXT_disjoint_timer_query"]),
                has_query_buffers: driver
                    .has(&[Desktop(4, 4), Extension("GL_ARB_query_buffer_object", "")]),
                generate: gl.GenQueries?,
                delete: gl.DeleteQueries?,
                begin: gl.BeginQuery?,
                end: gl.EndQuery?,
                stamp: gl.QueryCounter?,
                target_parameter: gl.GetQueryiv?,
                read_flag: gl.GetQueryObjectuiv?,
                read_time: gl.GetQueryObjectui64v?,
                flush: gl.Flush?,
            })
        };
        let mut timer = select().ok_or(NO_EXTENSION)?;
        if is_unsafe(&driver.renderer, &driver.version_text) {
            return Err(UNSAFE_DRIVER);
        }
        timer.has_timestamps = timer.parameter(glow::TIMESTAMP, glow::QUERY_COUNTER_BITS) != 0;
        if !timer.has_timestamps
            && timer.parameter(glow::TIME_ELAPSED, glow::QUERY_COUNTER_BITS) == 0
        {
            return Err(NO_BITS);
        }
        // What happened before the first block does not matter.
        timer.take_disjoint_flag(gl);
        Ok(timer)
    }

    fn parameter(&self, target: u32, parameter: u32) -> u32 {
        let mut value = 0;
        // SAFETY: the context is current, and the parameter has one value.
        unsafe { (self.target_parameter)(target, parameter, &mut value) };
        value as u32
    }

    pub fn new_queries(&self, gl: &Gl) -> [u32; 2] {
        [(); 2].map(|()| gl.generate(self.generate))
    }

    pub fn delete_queries(&self, queries: [u32; 2]) {
        // SAFETY: the context is current, and there are two names.
        unsafe { (self.delete)(2, queries.as_ptr()) };
    }

    /// The elapsed-time query that is running, or 0.
    pub fn open_query(&self) -> u32 {
        self.parameter(glow::TIME_ELAPSED, glow::CURRENT_QUERY)
    }

    /// A tiler runs a query that shares a pass with drawing once for each tile, or before any, and
    /// the time is then wrong by hundreds of times. So each edge of a block is flushed alone.
    fn alone<T>(&self, edge: impl FnOnce() -> T) -> T {
        // SAFETY: the context is current.
        let flush = || unsafe { (self.flush)() };
        flush();
        let result = edge();
        flush();
        result
    }

    pub fn begin(&self, queries: [u32; 2]) {
        // SAFETY: the context is current.
        self.alone(|| unsafe {
            match self.has_timestamps {
                true => (self.stamp)(queries[0], glow::TIMESTAMP),
                false => (self.begin)(glow::TIME_ELAPSED, queries[1]),
            }
        });
    }

    /// Returns a fence behind the block, if the driver has fences.
    pub fn end(&self, gl: &Gl, queries: [u32; 2]) -> Option<Fence> {
        // SAFETY: the context is current.
        self.alone(|| unsafe {
            match self.has_timestamps {
                true => (self.stamp)(queries[1], glow::TIMESTAMP),
                false => (self.end)(glow::TIME_ELAPSED),
            }
            let fence = gl.FenceSync?(glow::SYNC_GPU_COMMANDS_COMPLETE, 0);
            (fence != 0).then_some(Fence(fence))
        })
    }

    /// The GPU's clock, if it can be read without a query.
    pub fn gpu_now_ns(&self, gl: &Gl) -> Option<u64> {
        let mut time_ns = 0;
        // SAFETY: the context is current, and the parameter has one value.
        unsafe { gl.GetInteger64v.filter(|_| self.has_timestamps)?(glow::TIMESTAMP, &mut time_ns) };
        (time_ns != 0).then_some(time_ns as u64)
    }

    /// With such a buffer bound, results would be written into it.
    pub fn has_query_buffer_bound(&self, gl: &Gl) -> bool {
        self.has_query_buffers && gl.name(glow::QUERY_BUFFER_BINDING) != 0
    }

    /// Both times, or 0 and the elapsed time. `None` if the driver does not have them yet.
    pub fn result(&self, queries: [u32; 2]) -> Option<[u64; 2]> {
        let read = |query| {
            let (mut is_available, mut time_ns) = (0, 0);
            // SAFETY: the context is current, no query buffer is bound, and each has one value.
            unsafe {
                (self.read_flag)(query, glow::QUERY_RESULT_AVAILABLE, &mut is_available);
                (is_available != 0)
                    .then(|| (self.read_time)(query, glow::QUERY_RESULT, &mut time_ns))?;
            }
            Some(time_ns)
        };
        let end = read(queries[1])?;
        Some([if self.has_timestamps { read(queries[0])? } else { 0 }, end])
    }

    /// Whether something, such as a change of clock rate, spoilt all times since the last call.
    pub fn take_disjoint_flag(&self, gl: &Gl) -> bool {
        self.has_disjoint_flag && gl.name(GPU_DISJOINT) != 0
    }
}

impl Fence {
    pub fn is_signalled(self, gl: &Gl) -> bool {
        // SAFETY: the context is current, and the fence is ours. A timeout of 0 only polls.
        let state = gl.ClientWaitSync.map(|poll| unsafe { poll(self.0, 0, 0) });
        state != Some(glow::TIMEOUT_EXPIRED)
    }

    pub fn delete(self, gl: &Gl) {
        // SAFETY: the context is current, and the fence is ours.
        gl.DeleteSync.inspect(|delete| unsafe { delete(self.0) });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_drivers_known_to_fail_are_refused() {
        for (renderer, version, expected) in [
            ("Mali-G52", "OpenGL ES 3.2 v1.r26p0-01eac0.2819f9d4", true),
            ("Mali-G310", "OpenGL ES 3.2 v1.r46p0-01eac0.1", false),
            ("Mali-G610", "OpenGL ES 3.2 v1.g13p0-01eac0.68603db2", true),
            ("Mali-G610", "OpenGL ES 3.2 v1.g25p0-00eac0.1", false),
            ("Immortalis-G925", "OpenGL ES 3.2 v2.x1", true),
            ("Mali-G52 r1 (Panfrost)", "OpenGL ES 3.1 Mesa 24.3.0", false),
            ("Adreno (TM) 306", "OpenGL ES 3.0 V@140.0", true),
            ("Adreno (TM) 630", "OpenGL ES 3.2 V@415.0", false),
        ] {
            assert_eq!(is_unsafe(renderer, version), expected, "{renderer}");
        }
    }
}
