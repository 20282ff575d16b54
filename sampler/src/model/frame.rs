/// One presented frame, from the previous present on its surface to this one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Frame {
    pub surface: u32,
    pub tid: u32,
    /// Counts from 1 on each surface.
    pub number: u64,
    pub end_ns: u64,
    /// 0 for a surface's first frame, which has no start.
    pub duration_ns: u64,
    /// The thread's CPU time. 0 if the previous frame came from another thread; the next three
    /// fields are then unknown too.
    pub cpu_ns: u64,
    pub sleeps: u32,
    pub preemptions: u32,
    pub major_faults: u32,
    /// The part of `cpu_ns` that was spent inside swaps, where those are timed.
    pub swap_cpu_ns: u32,
    /// Time inside the overlay's two calls.
    pub overlay_ns: u32,
    /// This and the next two mean something only if [`Self::has_counts`].
    pub draws: u32,
    pub vertices: u64,
    pub upload_bytes: u64,
    /// Whether the app's GL calls came through the hooks, so that a count of 0 means none.
    pub is_hooked: bool,
    pub partial: Partial,
}

impl Frame {
    pub fn start_ns(&self) -> u64 {
        self.end_ns.saturating_sub(self.duration_ns)
    }

    /// Version 1.0 of the format does not say whether a frame was hooked.
    pub fn has_counts(&self) -> bool {
        self.is_hooked || self.draws > 0 || self.upload_bytes > 0
    }
}

/// Which of a frame's counts may be too low. The bits are stored, so they never change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Partial(pub u8);

impl Partial {
    pub const NONE: Self = Self(0);
    pub const DRAWS: Self = Self(1);
    pub const VERTICES: Self = Self(2);
    pub const UPLOAD_BYTES: Self = Self(4);

    #[inline]
    pub const fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn includes(self, count: Self) -> bool {
        self.0 & count.0 != 0
    }

    /// The counts' names in exports.
    pub fn keys(self) -> impl Iterator<Item = &'static str> {
        let all = [
            (Self::DRAWS, "draws"),
            (Self::VERTICES, "vertices"),
            (Self::UPLOAD_BYTES, "upload_bytes"),
        ];
        all.into_iter().filter(move |(count, _)| self.includes(*count)).map(|(_, key)| key)
    }
}
