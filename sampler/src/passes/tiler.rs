//! How each driver turns calls into passes. The virtual board checks v3d and panfrost.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tiler {
    V3d,
    Vc4,
    Panfrost,
    Freedreno,
    Lima,
    /// Arm's, Imagination's and Qualcomm's own drivers, as their guides describe them.
    Vendor,
    /// Vivante renders straight to memory.
    None,
    /// llvmpipe and desktop GPUs, on which apps for boards are written.
    Imagined,
}

use Tiler::*;

/// The first word that is in `GL_RENDERER` decides.
const RENDERERS: [(&str, Tiler); 12] = [
    ("llvmpipe", Imagined),
    ("VC4", Vc4),
    ("V3D", V3d),
    ("Panfrost", Panfrost),
    ("Mali400", Lima),
    ("Mali450", Lima),
    ("Mali", Vendor),
    ("PowerVR", Vendor),
    ("Adreno (TM)", Vendor),
    ("Adreno", Freedreno),
    ("VideoCore", Vendor),
    ("Vivante", None),
];

impl Tiler {
    pub fn of(renderer: &str) -> Self {
        let known = RENDERERS.iter().find(|(word, _)| renderer.contains(word));
        known.map_or(if renderer.starts_with("FD") { Freedreno } else { Imagined }, |it| it.1)
    }

    pub fn is_mesa(self) -> bool {
        matches!(self, V3d | Vc4 | Panfrost | Freedreno | Lima)
    }

    /// Whether an invalidated attachment starts its next pass with no load.
    pub fn forgets_the_invalidated(self) -> bool {
        !matches!(self, Panfrost | Lima)
    }

    /// vc4 clears it by drawing, over what it has loaded.
    pub fn clears_half_of_a_packed_format(self) -> bool {
        self != Vc4
    }

    pub fn splits_at_a_fence(self) -> bool {
        self != Freedreno
    }

    pub fn splits_at_a_late_clear(self) -> bool {
        matches!(self, Vc4 | Lima)
    }

    /// The others copy the buffer.
    pub fn splits_at_a_buffer_write(self) -> bool {
        matches!(self, V3d | Vc4 | Lima)
    }

    pub fn basis(self) -> &'static str {
        match self {
            V3d | Panfrost => "Bytes are an upper estimate, from how this driver forms passes.",
            Vc4 | Freedreno | Lima | Vendor => {
                "Bytes are an upper estimate, from what is published about this driver."
            }
            None => "This GPU does not render by tiles, so passes load and store nothing.",
            Imagined => "This is not a board's GPU. Bytes are at most what a tiler would pay.",
        }
    }
}

/// What would bring shader statistics from a driver that has given none.
pub fn no_statistics(renderer: &str) -> &'static str {
    match Tiler::of(renderer) {
        V3d | Panfrost | Lima => {
            "Shaders from the driver's cache have no statistics: \
             use `tilescope run --shader-statistics`, or MESA_SHADER_CACHE_DISABLE=true."
        }
        Vc4 | Freedreno | None => {
            "Mesa gives shader statistics only with this driver's shaderdb switch and no cache: \
             use `tilescope run --shader-statistics`."
        }
        Vendor | Imagined => "This driver gives no shader statistics.",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn drivers_are_told_by_their_renderer() {
        for (renderer, tiler) in [
            ("V3D 4.2.14.0", V3d),
            ("VC4 V3D 2.1", Vc4),
            ("Mali-G52 r1 (Panfrost)", Panfrost),
            ("Mali450", Lima),
            ("Mali-450 MP", Vendor),
            ("FD630", Freedreno),
            ("Adreno (TM) 640", Vendor),
            ("PowerVR Rogue GE8300", Vendor),
            ("Vivante GC7000 rev 6214", None),
            ("NVIDIA H100/PCIe/SSE2", Imagined),
        ] {
            assert_eq!(Tiler::of(renderer), tiler, "{renderer}");
        }
    }
}
