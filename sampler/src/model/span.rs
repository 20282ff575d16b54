use super::{DeviceId, Engine, NameId};

/// Who spent a span's time.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Actor {
    App,
    Driver,
    /// The GPU, between two points that a thread named.
    GpuForThread,
    Device,
}

/// A row is `Kind = stored number, actor, key in exports, name for people`.
macro_rules! kinds {
    ($($(#[$note:meta])* $kind:ident = $number:literal, $actor:ident, $key:literal, $label:literal;)*) => {
        /// What a [`Span`] stands for. Numbers and keys never change, and their order means nothing.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        #[repr(u8)]
        pub enum SpanKind {
            $($(#[$note])* $kind = $number,)*
        }

        impl SpanKind {
            pub fn from_number(number: u8) -> Option<Self> {
                match number {
                    $($number => Some(Self::$kind),)*
                    _ => None,
                }
            }

            #[inline]
            fn actor(self) -> Actor {
                match self {
                    $(Self::$kind => Actor::$actor,)*
                }
            }

            pub fn key(self) -> &'static str {
                match self {
                    $(Self::$kind => $key,)*
                }
            }

            pub fn label(self) -> &'static str {
                match self {
                    $(Self::$kind => $label,)*
                }
            }
        }
    };
}

kinds! {
    #[default]
    Block = 0, App, "block", "timing block";
    /// One or more draw calls to one target.
    Draw = 1, Driver, "draw", "draw";
    /// Drivers finish compiling a program there.
    FirstDraw = 2, Driver, "first_draw", "a program's first draw";
    Swap = 3, Driver, "swap", "swap";
    BindFramebuffer = 4, Driver, "bind_framebuffer", "change of target";
    Upload = 5, Driver, "upload", "upload";
    ReadBack = 6, Driver, "read_back", "read-back";
    Compile = 7, Driver, "compile", "shader compile";
    /// A finish or a wait for a fence.
    Wait = 8, Driver, "wait", "wait for the GPU";
    CreateFence = 9, Driver, "create_fence", "new fence";
    GpuBlock = 10, GpuForThread, "gpu_block", "GPU block";
    /// An engine executing a task.
    Task = 11, Device, "task", "task";
    PartialRender = 12, Device, "partial_render", "partial render: the parameter buffer was full";
    Queued = 13, Device, "queued", "task in a queue";
    /// An instant, as is the next.
    Enqueue = 14, Device, "enqueue", "the kernel took a task";
    FenceSignal = 15, Device, "fence_signal", "fence signalled";
    Clear = 16, Driver, "clear", "clear";
    Invalidate = 17, Driver, "invalidate", "invalidation";
    Blit = 18, Driver, "blit", "copy between framebuffers";
    Flush = 19, Driver, "flush", "flush";
    UseProgram = 20, Driver, "use_program", "change of program";
    Attach = 21, Driver, "attach", "change of attachment";
    Allocate = 22, Driver, "allocate", "new storage, with no data";
    GenerateMipmap = 23, Driver, "generate_mipmap", "making of mipmaps";
}

impl SpanKind {
    pub(crate) fn is_driver_call(self) -> bool {
        self.actor() == Actor::Driver
    }

    /// Whether its `owner` is a thread, which spent this time itself.
    #[inline]
    pub(crate) fn is_on_thread(self) -> bool {
        matches!(self.actor(), Actor::App | Actor::Driver)
    }

    /// Whether a source reported it about a device, so that its `owner` is a process.
    pub fn is_device_work(self) -> bool {
        self.actor() == Actor::Device
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub start_ns: u64,
    pub end_ns: u64,
    pub name: NameId,
    /// A process for device work (0 if unknown), else a thread.
    pub owner: u32,
    /// The [`super::RenderTarget`] of a draw, or 0.
    pub target: u32,
    /// The [`super::Program`] of a draw, or 0.
    pub program: u32,
    /// How many calls were merged into a draw, or the bytes of an upload or read-back.
    pub count: u32,
    pub kind: SpanKind,
    /// How many blocks enclose a block.
    pub depth: u8,
    /// This and `engine` mean something for device work only.
    pub device: DeviceId,
    pub engine: Engine,
}

impl Span {
    pub fn duration_ns(&self) -> u64 {
        self.end_ns.saturating_sub(self.start_ns)
    }
}
