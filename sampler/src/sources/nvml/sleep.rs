//! When to leave a GPU alone. Asking NVML about a laptop's GPU wakes it, and keeps it awake.

use super::super::Context;
use super::super::gpus::Gpu;
use crate::clock::SECOND_NS;

/// How long a GPU that could sleep is read while it is idle.
const IDLE_NS: u64 = 3 * SECOND_NS;
/// How long it then gets to fall asleep.
const REST_NS: u64 = 30 * SECOND_NS;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sleep {
    Awake { busy_ns: Option<u64> },
    Resting { until_ns: u64 },
    Asleep,
}

impl Sleep {
    pub const WOKEN: Self = Self::Awake { busy_ns: None };

    pub fn is_awake(self) -> bool {
        matches!(self, Self::Awake { .. })
    }

    /// Follows the kernel's account, which can be read without waking the GPU.
    pub fn look(&mut self, context: &Context, gpu: &Gpu, now_ns: u64) {
        let status = context.read(gpu.folder.join("power/runtime_status")).unwrap_or_default();
        *self = match *self {
            _ if status.starts_with("suspend") => Self::Asleep,
            Self::Resting { until_ns } if now_ns >= until_ns => Self::WOKEN,
            Self::Asleep => Self::WOKEN,
            unchanged => unchanged,
        };
    }

    /// Takes what a reading of the awake GPU has shown.
    pub fn note(&mut self, is_busy: bool, context: &Context, gpu: &Gpu, now_ns: u64) {
        match *self {
            Self::Awake { busy_ns: Some(busy_ns) } if !is_busy => {
                if now_ns >= busy_ns + IDLE_NS && can_sleep(context, gpu) {
                    *self = Self::Resting { until_ns: now_ns + REST_NS };
                }
            }
            _ => *self = Self::Awake { busy_ns: Some(now_ns) },
        }
    }
}

/// Power-saving tools also allow it on desktops, where the driver then declines.
fn can_sleep(context: &Context, gpu: &Gpu) -> bool {
    let account = context.read(format!("proc/driver/nvidia/gpus/{}/power", gpu.address));
    let account = account.unwrap_or_default();
    let status = account.lines().find_map(|line| line.strip_prefix("Runtime D3 status:"));
    let is_declined = status.is_some_and(|it| it.contains("Disabled") || it.contains("Not supp"));
    !is_declined
        && context.read(gpu.folder.join("power/control")).is_ok_and(|it| it.trim() == "auto")
}
