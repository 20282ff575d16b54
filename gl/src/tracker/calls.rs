//! The calls other than draws: what they change, what they move, and their spans.

use tilescope_sampler::clock;
use tilescope_sampler::model::{Partial, SpanKind};
use tilescope_sampler::recording::{self, DriverCall};
use tilescope_sampler::settings::{DriverCalls, Passes, live};

use super::Tracker;
use crate::call::Call;
use crate::catalog::KnownProgram;
use crate::counts::Counts;
use crate::hook::Site;
use crate::objects::{Extent, Which, buffer_name, image_name};
use crate::queries::Queries;
use crate::shaders::{self, Shaders};

const HIDDEN_WRITES: u32 = glow::MAP_WRITE_BIT | glow::MAP_PERSISTENT_BIT;

impl Call<'_> {
    /// Its kind of span, and the least value of `driver_calls` at which it has one.
    fn span(self) -> Option<(SpanKind, DriverCalls)> {
        use DriverCalls::{All, Expensive};
        Some(match self {
            Self::Swap => (SpanKind::Swap, Expensive),
            Self::BindFramebuffer { .. } => (SpanKind::BindFramebuffer, Expensive),
            Self::Allocate { .. } | Self::NewBuffer { .. } => (SpanKind::Allocate, Expensive),
            Self::Map { access, .. } if access & glow::MAP_WRITE_BIT == 0 => {
                (SpanKind::ReadBack, Expensive)
            }
            Self::Upload(_)
            | Self::WriteBuffer { .. }
            | Self::WriteTexture { .. }
            | Self::Map { .. } => (SpanKind::Upload, Expensive),
            Self::GenerateMipmap(_) => (SpanKind::GenerateMipmap, Expensive),
            Self::ReadBack { .. } => (SpanKind::ReadBack, Expensive),
            Self::Compile | Self::Link(_) => (SpanKind::Compile, Expensive),
            Self::Finish | Self::Wait { .. } => (SpanKind::Wait, Expensive),
            Self::CreateFence { .. } => (SpanKind::CreateFence, Expensive),
            Self::RunList => (SpanKind::Draw, All),
            Self::Clear { .. } => (SpanKind::Clear, All),
            Self::Invalidate { .. } => (SpanKind::Invalidate, All),
            Self::Blit { .. } => (SpanKind::Blit, All),
            Self::Attach { .. } => (SpanKind::Attach, All),
            Self::UseProgram(_) => (SpanKind::UseProgram, All),
            Self::Flush => (SpanKind::Flush, All),
            Self::Draw { .. }
            | Self::BeginVertices
            | Self::EndVertices
            | Self::OpenList { .. }
            | Self::CloseList
            | Self::CopyPixels
            | Self::UnseenReads
            | Self::PushGroup(_)
            | Self::PopGroup
            | Self::DeleteBuffers(_)
            | Self::Condition(_)
            | Self::SwitchContext
            | Self::DeleteProgram(_)
            | Self::DeleteImages(..)
            | Self::DeleteFramebuffers(_) => return None,
        })
    }

    /// The ticks at which its span starts, if it gets one.
    pub fn start_span(self) -> Option<u64> {
        let (_, least) = self.span()?;
        (recording::is_recording() && live::driver_calls() >= least).then(clock::ticks)
    }
}

impl Tracker {
    /// `has_failed` is known only of calls that return something.
    pub fn after(
        &mut self,
        site: &Site<Queries>,
        call: Call<'_>,
        start_ticks: Option<u64>,
        has_failed: bool,
    ) {
        let ticks = start_ticks.map(|start_ticks| (start_ticks, clock::ticks()));
        // Asking EGL anything after a call that failed would take the app's error.
        let bytes = if has_failed {
            0
        } else {
            self.follow(site, call);
            self.bytes_moved(site, call)
        };
        let Some((kind, _)) = call.span() else { return };
        let kind = if kind == SpanKind::Allocate && bytes > 0 { SpanKind::Upload } else { kind };
        if kind == SpanKind::Upload {
            self.count(Counts { upload_bytes: bytes, ..Counts::default() });
        }
        if let Some((start_ticks, end_ticks)) = ticks {
            let (name, count) = (site.name, bytes.try_into().unwrap_or(u32::MAX));
            self.spans.record(&DriverCall {
                name,
                kind,
                start_ticks,
                end_ticks,
                count,
                target: 0,
                program: 0,
            });
        }
    }

    /// Keeps up with what the call changed.
    fn follow(&mut self, site: &Site<Queries>, call: Call<'_>) -> Option<()> {
        match call {
            Call::BeginVertices => self.is_between_begin_and_end = true,
            Call::OpenList { is_executed } => {
                (self.has_open_list, self.is_compiling_list) = (true, !is_executed)
            }
            Call::CloseList => (self.has_open_list, self.is_compiling_list) = (false, false),
            Call::Condition(condition) if !self.is_compiling_list => {
                self.meet(site)?.0.set_condition(condition)
            }
            Call::RunList => {
                self.count(Counts::missing(Partial::DRAWS.and(Partial::VERTICES)));
            }
            // A thread with no frames ends its work this way.
            Call::Flush | Call::Finish | Call::Wait { .. } | Call::CreateFence { .. }
                if !self.presents() =>
            {
                self.flush()
            }
            Call::SwitchContext => {
                self.flush();
                self.meet(site);
            }
            Call::BindFramebuffer { target, name } if target != glow::READ_FRAMEBUFFER => {
                self.meet(site);
                (self.bindings.framebuffer, self.bindings.target_id) = (Some(name), None);
            }
            Call::Attach { framebuffer, point, image, level, layer } => {
                let (context, queries) = self.meet(site)?;
                let name = match framebuffer {
                    Which::Named(name) => name,
                    Which::Bound(glow::READ_FRAMEBUFFER) => queries.read_framebuffer()?,
                    Which::Bound(_) => queries.bound(glow::DRAW_FRAMEBUFFER_BINDING),
                };
                context.attach(name, point, image, [level, layer]);
                self.bindings.target_id = None;
            }
            Call::Allocate { image: Some((image, extent)), .. } => {
                let (context, queries) = self.meet(site)?;
                context.allocate(image_name(image, &queries)?, extent);
                self.bindings.target_id = None;
            }
            Call::GenerateMipmap(image) => {
                let (context, queries) = self.meet(site)?;
                context.allocate(
                    image_name(image, &queries)?,
                    Extent { has_mipmaps: true, ..Extent::default() },
                );
            }
            Call::NewBuffer { buffer, bytes, data, .. } => {
                let (context, queries) = self.meet(site)?;
                context.new_buffer(
                    buffer_name(buffer, &queries).filter(|name| *name != 0)?,
                    bytes,
                    data,
                );
            }
            Call::ReadBack { .. } | Call::CopyPixels => {
                let queries = self.meet(site)?.1;
                let name = queries.read_framebuffer().unwrap_or_else(|| queries.draw_framebuffer());
                self.reads.note(name, clock::now_ns());
            }
            Call::DeleteBuffers(names) => self.meet(site)?.0.delete_buffers(names),
            Call::DeleteImages(kind, names) => {
                let (context, queries) = self.meet(site)?;
                let bound =
                    || [queries.draw_framebuffer(), queries.read_framebuffer().unwrap_or(0)];
                context.delete_images(names.iter().copied().map(kind), bound);
                self.bindings.target_id = None;
            }
            Call::DeleteFramebuffers(names) => {
                self.meet(site)?.0.delete_framebuffers(names);
                if self.bindings.framebuffer.is_some_and(|bound| names.contains(&bound)) {
                    (self.bindings.framebuffer, self.bindings.target_id) = (Some(0), None);
                }
            }
            Call::Link(name) => {
                let (context, queries) = self.meet(site)?;
                let (is_shown, is_inspected) =
                    (live::keeps_shaders(), live::passes() != Passes::Off);
                let sources = (is_shown || is_inspected)
                    .then(|| queries.shaders(name))
                    .flatten()
                    .unwrap_or_default();
                let kept = Shaders::new(&sources);
                context.link(
                    name,
                    KnownProgram::linked(name, if is_shown { sources } else { Vec::new() }),
                    kept,
                );
                if is_inspected && context.features(&queries).may_give_statistics() {
                    shaders::expect_first_draw(name);
                    self.expects_first_draw = true;
                }
                self.bindings.program_id = None;
            }
            Call::UseProgram(name) if self.bindings.program != Some(name) => {
                (self.bindings.program, self.bindings.program_id) = (Some(name), None);
                self.expects_first_draw = shaders::is_undrawn(name);
            }
            // One that is in use lives on.
            Call::DeleteProgram(name) => {
                let (context, queries) = self.meet(site)?;
                if self.bindings.program.unwrap_or_else(|| queries.program()) != name {
                    context.delete_program(name);
                }
            }
            _ => {}
        }
        Some(())
    }

    fn bytes_moved(&mut self, site: &Site<Queries>, call: Call<'_>) -> u64 {
        let bytes = match call {
            Call::Upload(bytes)
            | Call::WriteBuffer { bytes, .. }
            | Call::WriteTexture { bytes, .. }
            | Call::NewBuffer { bytes, is_filled: true, .. }
            | Call::ReadBack { bytes, .. } => Some(bytes),
            Call::Allocate { bytes, needs_unpack_buffer: true, .. } if bytes > 0 => self
                .meet(site)
                .map(|(_, queries)| if queries.has_unpack_buffer_bound() { bytes } else { 0 }),
            Call::Allocate { bytes, .. } => Some(bytes),
            // The app says what it wrote when it flushes.
            Call::Map { access, .. } if access & glow::MAP_FLUSH_EXPLICIT_BIT != 0 => Some(0),
            Call::Map { access, .. } if access & HIDDEN_WRITES == HIDDEN_WRITES => {
                self.meet(site).map(|(context, _)| context.note_hidden_writes()).and(Some(0))
            }
            Call::Map { bytes: Some(bytes), .. } => Some(bytes),
            Call::Map { access, .. } if access & glow::MAP_WRITE_BIT == 0 => Some(0),
            Call::Map { buffer: Which::Bound(target), .. } => {
                self.meet(site).and_then(|(_, queries)| queries.buffer_bytes(target))
            }
            Call::Map { buffer: Which::Named(_), .. } => None,
            _ => Some(0),
        };
        bytes.unwrap_or_else(|| {
            self.count(Counts::missing(Partial::UPLOAD_BYTES));
            0
        })
    }
}
