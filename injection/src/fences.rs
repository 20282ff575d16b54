//! An app that drives KMS, or a compositor, makes a fence after its last draw and gives it to the
//! display. The overlay must come before that fence, which is known only from earlier frames.

/// A wrong guess shows the overlay twice in one frame, so the pattern must have held for this many.
const STEADY_FRAMES: u32 = 3;

#[derive(Default)]
pub struct Fences {
    /// This frame's fences that came straight after drawing.
    count: u32,
    has_drawn_since: bool,
    /// Whether the app has read pixels since its last fence, which must not be ours.
    has_read_since: bool,
    /// Which fence was the last call that mattered in the frames before, and in how many.
    closing: Option<u32>,
    steady_frames: u32,
}

impl Fences {
    pub fn note_drawing(&mut self) {
        (self.has_drawn_since, self.has_read_since) = (true, false);
    }

    pub fn note_read_back(&mut self) {
        self.has_read_since |= !self.has_drawn_since;
    }

    /// Returns whether this one is expected to close the frame.
    pub fn note_fence(&mut self) -> bool {
        let follows_drawing = std::mem::take(&mut self.has_drawn_since);
        self.count += u32::from(follows_drawing);
        follows_drawing && self.is_at_expected_fence()
    }

    fn is_at_expected_fence(&self) -> bool {
        self.closing == Some(self.count) && self.steady_frames >= STEADY_FRAMES
    }

    /// Returns whether the expected fence came, and nothing was drawn after it.
    pub fn end_frame(&mut self) -> bool {
        let was_right = !self.has_drawn_since && self.is_at_expected_fence();
        let closing = Some(self.count)
            .filter(|count| *count > 0 && !self.has_drawn_since && !self.has_read_since);
        let steady_frames =
            if closing == self.closing { self.steady_frames.saturating_add(1) } else { 1 };
        *self = Self { closing, steady_frames, ..Self::default() };
        was_right
    }
}
