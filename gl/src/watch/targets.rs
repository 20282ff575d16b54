//! A framebuffer as it is now, and the state that decides what a clear or a draw does to it.

use tilescope_sampler::passes::{Attachment, Cover, Draws, Place, Planes, Step, Target};

use crate::driver::Driver;
use crate::objects::Storage;
use crate::window::Window;
use crate::{formats, lock};

const DEPTH_BITS: u32 = 0x0D56;
const STENCIL_BITS: u32 = 0x0D57;

/// The plane of an attachment point, or of one of the window's buffers.
pub fn plane_at(point: u32) -> Planes {
    match point {
        glow::COLOR | glow::BACK | glow::BACK_LEFT | glow::FRONT | glow::FRONT_LEFT => {
            Planes::color(0)
        }
        glow::DEPTH | glow::DEPTH_ATTACHMENT => Planes::DEPTH,
        glow::STENCIL | glow::STENCIL_ATTACHMENT => Planes::STENCIL,
        glow::DEPTH_STENCIL | glow::DEPTH_STENCIL_ATTACHMENT => Planes::DEPTH_STENCIL,
        _ => point.checked_sub(glow::COLOR_ATTACHMENT0).map_or(Planes::NONE, Planes::color),
    }
}

pub fn framebuffer(driver: &Driver, name: u32, is_bound: bool) -> Target {
    let mut attachments: Vec<Attachment> = Vec::new();
    for (point, new) in driver.context.attachments(name) {
        let planes = plane_at(point);
        match attachments.iter_mut().find(|it| it.place == new.place) {
            Some(same) => same.planes |= planes,
            None => attachments.push(Attachment { planes, ..new }),
        }
    }
    Target {
        framebuffer: name,
        label: if is_bound { driver.label(glow::FRAMEBUFFER, name) } else { String::new() },
        size_px: driver.context.framebuffer_storage(name).size_px,
        attachments,
    }
}

/// Only its colour is known unless it `is_bound` for drawing.
pub fn window(driver: &Driver, window: &Window, is_bound: bool) -> Target {
    let Storage { size_px, format } = *lock(&window.storage);
    let samples = if is_bound { driver.name(glow::SAMPLES).max(1) } else { 1 };
    let attachment = |planes, image, format| Attachment {
        planes,
        place: Place { image, ..Place::default() },
        format: formats::name(format),
        bytes: (formats::texel_bits(format) as u64 / 8)
            * u64::from(size_px[0])
            * u64::from(size_px[1])
            * u64::from(samples),
        is_packed: formats::has_depth_and_stencil(format),
        ..Attachment::default()
    };
    let bits = |point, bits| if is_bound { driver.window_has(point, bits) } else { 0 };
    let depth = match (bits(glow::DEPTH, DEPTH_BITS), bits(glow::STENCIL, STENCIL_BITS)) {
        (0, 0) => None,
        (0, _) => Some((Planes::STENCIL, glow::STENCIL_INDEX8)),
        (1..=16, 0) => Some((Planes::DEPTH, glow::DEPTH_COMPONENT16)),
        (_, 0) => Some((Planes::DEPTH, glow::DEPTH_COMPONENT24)),
        _ => Some((Planes::DEPTH_STENCIL, glow::DEPTH24_STENCIL8)),
    };
    let depth = depth.map(|(planes, format)| attachment(planes, window.images.0[1], format));
    let color = attachment(Planes::color(0), window.images.0[0], format);
    Target { size_px, attachments: [color].into_iter().chain(depth).collect(), ..Target::default() }
}

fn holds_whole(target: &Target, [x, y, width, height]: [i32; 4]) -> bool {
    let reaches = |start: i32, length: i32, side: u32| {
        start <= 0 && i64::from(start) + i64::from(length) >= side.into()
    };
    target.size_px != [0; 2]
        && reaches(x, width, target.size_px[0])
        && reaches(y, height, target.size_px[1])
}

/// Whether a rectangle, and the scissor if it is on, take in all of the target.
pub fn reaches_all(driver: &Driver, target: &Target, area: Option<[i32; 4]>) -> bool {
    area.is_none_or(|area| holds_whole(target, area))
        && (!driver.is_enabled(glow::SCISSOR_TEST)
            || holds_whole(target, driver.queries.integers(glow::SCISSOR_BOX)))
}

/// The planes that the draw buffers lead to.
pub fn open_planes(driver: &Driver, target: &Target) -> Planes {
    let (colors, most) = (target.attached(Planes::COLORS).count(), driver.features.draw_buffers);
    if most == 0 || target.framebuffer == 0 {
        return target.planes();
    }
    let buffers = (0..if colors > 1 { most.min(8) } else { 1 })
        .map(|it| driver.name(glow::DRAW_BUFFER0 + it));
    target.planes() & buffers.fold(Planes::DEPTH_STENCIL, |all, it| all | plane_at(it))
}

fn discards(driver: &Driver) -> bool {
    driver.features.is_version_3 && driver.is_enabled(glow::RASTERIZER_DISCARD)
}

/// Which channels can be written. A format with no alpha has none to mask.
fn color_mask(driver: &Driver, target: &Target) -> [bool; 4] {
    let [red, green, blue, alpha] =
        driver.queries.integers(glow::COLOR_WRITEMASK).map(|it| it != 0);
    let has_alpha =
        target.attached(Planes::COLORS).any(|it| it.format.contains('A') || it.format.is_empty());
    [red, green, blue, if has_alpha { alpha } else { red }]
}

pub fn clear(driver: &Driver, target: &Target, asked: Planes) -> Option<Step> {
    let (mask, stencil) = (color_mask(driver, target), driver.name(glow::STENCIL_WRITEMASK) & 0xff);
    let depth = Planes::DEPTH.when(driver.name(glow::DEPTH_WRITEMASK) != 0);
    let writable =
        Planes::COLORS.when(mask.contains(&true)) | depth | Planes::STENCIL.when(stencil != 0);
    let unmasked =
        Planes::COLORS.when(mask == [true; 4]) | depth | Planes::STENCIL.when(stencil == 0xff);
    let (planes, is_whole) =
        (asked & writable & open_planes(driver, target), reaches_all(driver, target, None));
    let whole = (planes & unmasked).when(is_whole);
    let keeps_only_alpha =
        is_whole && planes.meets(Planes::COLORS) && mask == [true, true, true, false];
    (planes != Planes::NONE && !discards(driver)).then_some(Step::Clear {
        whole,
        partial: planes - whole,
        keeps_only_alpha,
    })
}

/// A draw in the present state. Its cover is at most [`Cover::Opaque`].
pub fn draw(driver: &Driver, target: &Target) -> Draws {
    if discards(driver) {
        return Draws::default();
    }
    let (open, mask) = (open_planes(driver, target), color_mask(driver, target));
    let is_tested = |plane, switch| open.meets(plane) && driver.is_enabled(switch);
    let tested = Planes::DEPTH.when(is_tested(Planes::DEPTH, glow::DEPTH_TEST))
        | Planes::STENCIL.when(is_tested(Planes::STENCIL, glow::STENCIL_TEST));
    let is_written =
        |plane, mask| plane & tested.when(tested.meets(plane) && driver.name(mask) != 0);
    let is_opaque = mask == [true; 4]
        && target.attached(Planes::COLORS).count() <= 1
        && !driver.is_enabled(glow::BLEND)
        && !tested.meets(Planes::STENCIL)
        && reaches_all(driver, target, Some(driver.queries.integers(glow::VIEWPORT)));
    Draws {
        written: open & Planes::COLORS
            | is_written(Planes::DEPTH, glow::DEPTH_WRITEMASK)
            | is_written(Planes::STENCIL, glow::STENCIL_WRITEMASK),
        tested,
        cover: if is_opaque { Cover::Opaque } else { Cover::Part },
        ..Draws::default()
    }
}
