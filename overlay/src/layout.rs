//! Where the overlay goes on a surface. Painting, damage and input all use this one transform.

use tilescope_sampler::display::{Display, HudSize, View};

pub(crate) const HUD_WIDTH_PT: f32 = 280.0;
pub(crate) const HUD_LINE_PT: f32 = 20.0;
/// The standard HUD's usual height, and that of the row which opens the full view.
const HUD_HEIGHT_PT: f32 = 160.0;
const HUD_TOP_ROW_PT: f32 = 34.0;
const FINGER_PT: f32 = 44.0;
const HUD_MARGIN_PT: f32 = 6.0;
/// The scale is lowered until this much fits.
const SMALLEST_SCREEN_PT: [f32; 2] = [HUD_WIDTH_PT + 2.0 * HUD_MARGIN_PT, 150.0];
/// The automatic scale makes the surface's shorter side about this long.
const SHORT_SIDE_PT: f32 = 600.0;
/// A smaller surface is taken for a touch screen, where the full view is enlarged for a finger as
/// far as this much still fits.
const TOUCH_VIEW_PT: [f32; 2] = [480.0, 272.0];
const TOUCH_SCALE: f32 = 1.5;

/// An area of a surface in pixels, from its bottom left corner, as GL and EGL count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rect {
    /// The left edge.
    pub x: i32,
    /// The bottom edge.
    pub y: i32,
    /// At least 1.
    pub width: i32,
    /// At least 1.
    pub height: i32,
}

impl Rect {
    pub(crate) fn union(self, other: Self) -> Self {
        let (x, y) = (self.x.min(other.x), self.y.min(other.y));
        let right = (self.x + self.width).max(other.x + other.width);
        let top = (self.y + self.height).max(other.y + other.height);
        Self { x, y, width: right - x, height: top - y }
    }
}

/// All that decides the size and place of a picture.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Layout {
    pub display: Display,
    pub surface_px: [u32; 2],
    pub max_texture_px: u32,
}

impl Layout {
    /// The surface as its viewer sees it.
    fn upright_px(&self) -> [f32; 2] {
        let [width, height] = self.surface_px.map(|side| side as f32);
        if self.display.quarter_turns % 2 == 1 { [height, width] } else { [width, height] }
    }

    fn usable_px(&self) -> [f32; 2] {
        self.upright_px().map(|side| side.min(self.max_texture_px as f32))
    }

    pub fn pixels_per_point(&self) -> f32 {
        let unit_px = f32::from(self.display.buffer_scale.max(1));
        let [width, height] = self.usable_px().map(|side| side / unit_px);
        let automatic = ((width.min(height) / SHORT_SIDE_PT * 4.0).round() / 4.0).max(1.0);
        let is_touched = self.display.view() == View::Full && width.min(height) <= SHORT_SIDE_PT;
        let roomy =
            (width.max(height) / TOUCH_VIEW_PT[0]).min(width.min(height) / TOUCH_VIEW_PT[1]);
        let automatic = if is_touched {
            ((roomy * 4.0).floor() / 4.0).clamp(1.0, TOUCH_SCALE)
        } else {
            automatic
        };
        let fitting = (width / SMALLEST_SCREEN_PT[0]).min(height / SMALLEST_SCREEN_PT[1]);
        self.display.scale.unwrap_or(automatic * unit_px).min(fitting * unit_px).max(0.1)
    }

    fn margin_px(&self) -> f32 {
        let is_hud = self.display.view() == View::Hud;
        if is_hud { (HUD_MARGIN_PT * self.pixels_per_point()).floor() } else { 0.0 }
    }

    /// The most that a picture may take.
    pub fn room_pt(&self) -> egui::Vec2 {
        let side_pt = |side_px: f32| (side_px - 2.0 * self.margin_px()) / self.pixels_per_point();
        let [width, height] = self.usable_px().map(side_pt);
        let room = match self.display.is_half && self.display.view() == View::Full {
            true if width >= height.max(2.0 * TOUCH_VIEW_PT[0]) => [width / 2.0, height],
            true => [width, height / 2.0],
            false => [width, height],
        };
        egui::Vec2::from(room).max(egui::Vec2::splat(1.0))
    }

    fn with_hud(&self) -> Self {
        Self { display: Display { hidden: false, full: false, ..self.display }, ..*self }
    }

    /// Only the surface's size decides, so that it never flips as data comes.
    pub fn has_line_hud(&self) -> bool {
        let [width, height] =
            self.upright_px().map(|side| side / self.with_hud().pixels_per_point());
        let is_small = HUD_WIDTH_PT * HUD_HEIGHT_PT > width * height / 5.0;
        self.display.hud == HudSize::Line || self.display.hud == HudSize::Auto && is_small
    }

    /// Where the HUD is, or would be, with room for a finger.
    pub fn place_of_hud(&self) -> Placement {
        let (hud, height_pt) =
            (self.with_hud(), if self.has_line_hud() { FINGER_PT } else { HUD_HEIGHT_PT });
        hud.place([HUD_WIDTH_PT, height_pt].map(|side| (side * hud.pixels_per_point()) as u32))
    }

    pub fn place(&self, picture_px: [u32; 2]) -> Placement {
        let (upright, margin) = (self.upright_px(), self.margin_px());
        let size = egui::Vec2::from(picture_px.map(|side| side as f32));
        let corner = self.display.corner;
        let left = if corner.right { upright[0] - margin - size.x } else { margin };
        let top = if corner.bottom { upright[1] - margin - size.y } else { margin };
        Placement {
            upright: egui::Rect::from_min_size(egui::pos2(left, top), size),
            surface_px: self.surface_px.map(|side| side as f32),
            quarter_turns: self.display.quarter_turns,
            pixels_per_point: self.pixels_per_point(),
        }
    }
}

/// One picture's place on one surface.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Placement {
    /// In pixels from the top left of the surface as its viewer sees it.
    upright: egui::Rect,
    surface_px: [f32; 2],
    pub quarter_turns: u8,
    pixels_per_point: f32,
}

impl Placement {
    pub fn rect(&self) -> Rect {
        let [width, height] = self.surface_px;
        let to_gl = |egui::Pos2 { x, y }| match self.quarter_turns {
            0 => egui::pos2(x, height - y),
            1 => egui::pos2(width - y, height - x),
            2 => egui::pos2(width - x, y),
            _ => egui::pos2(y, x),
        };
        let rect = egui::Rect::from_two_pos(to_gl(self.upright.min), to_gl(self.upright.max));
        let [x, y, width, height] =
            [rect.min.x, rect.min.y, rect.width(), rect.height()].map(|side| side as i32);
        Rect { x, y, width, height }
    }

    /// The part of a HUD that opens the full view.
    pub fn top_row(&self) -> Self {
        let bottom =
            self.upright.bottom().min(self.upright.top() + HUD_TOP_ROW_PT * self.pixels_per_point);
        Self { upright: self.upright.with_max_y(bottom), ..*self }
    }

    /// Turns pixels from the surface's top left into points in the picture, and says if they hit it.
    pub fn locate(&self, x: f32, y: f32) -> (egui::Pos2, bool) {
        let [width, height] = self.surface_px;
        let upright = match self.quarter_turns {
            0 => egui::pos2(x, y),
            1 => egui::pos2(y, width - x),
            2 => egui::pos2(width - x, height - y),
            _ => egui::pos2(height - y, x),
        };
        let point = (upright - self.upright.min) / self.pixels_per_point;
        (point.to_pos2(), self.upright.contains(upright))
    }
}

#[cfg(test)]
mod tests {
    use tilescope_sampler::display::Corner;

    use super::*;

    #[test]
    fn every_corner_and_rotation_fits_and_takes_taps() {
        for surface_px in [[480, 272], [1920, 1080], [3840, 2160], [64, 64]] {
            for case in 0..32 {
                let corner = Corner { right: case & 4 != 0, bottom: case & 8 != 0 };
                let scale = (case & 16 != 0).then_some(8.0);
                let display =
                    Display { corner, scale, quarter_turns: case & 3, ..Display::default() };
                let layout = Layout { display, surface_px, max_texture_px: 4096 };
                assert!(layout.room_pt().x >= HUD_WIDTH_PT - 0.01);
                let size_px =
                    [HUD_WIDTH_PT, 130.0].map(|pt| (pt * layout.pixels_per_point()) as u32);
                let placement = layout.place(size_px);
                let Rect { x, y, width, height } = placement.rect();
                assert!(x >= 0 && x + width <= surface_px[0] as i32, "{layout:?}");
                assert!(y >= 0 && y + height <= surface_px[1] as i32, "{layout:?}");

                let from_top = surface_px[1] as f32 - (y as f32 + height as f32 / 2.0);
                let (point, hit) = placement.locate(x as f32 + width as f32 / 2.0, from_top);
                assert!(hit && point.distance(egui::pos2(140.0, 65.0)) < 4.0, "{layout:?}");
                assert!(!placement.locate(x as f32 - 1.0, from_top).1);
            }
        }
    }

    #[test]
    fn the_window_decides_the_huds_size_and_which_half_the_full_view_takes() {
        for (surface_px, is_line, half_px) in [
            ([480, 272], true, [480.0, 136.0]),
            ([640, 350], false, [640.0, 175.0]),
            ([800, 480], false, [800.0, 240.0]),
            ([1920, 1080], false, [960.0, 1080.0]),
        ] {
            let display = Display { full: true, is_half: true, ..Display::default() };
            let layout = Layout { display, surface_px, max_texture_px: 2048 };
            let room_px = (layout.room_pt() * layout.pixels_per_point()).round();
            assert_eq!(
                (layout.has_line_hud(), room_px),
                (is_line, half_px.into()),
                "{surface_px:?}"
            );
        }
    }

    #[test]
    fn a_scaled_buffer_looks_like_a_window_of_its_size_on_the_screen() {
        for (full, pixels_per_point) in [(false, 2.0), (true, 3.0)] {
            let display = Display { full, buffer_scale: 2, ..Display::default() };
            let layout = Layout { display, surface_px: [1600, 960], max_texture_px: 2048 };
            assert_eq!(layout.pixels_per_point(), pixels_per_point);
        }
    }

    #[test]
    fn a_quarter_turn_puts_the_top_left_corner_at_the_top_right() {
        let display = Display { quarter_turns: 1, ..Display::default() };
        let layout = Layout { display, surface_px: [600, 400], max_texture_px: 2048 };
        let placement = layout.place([280, 100]);
        assert_eq!(placement.rect(), Rect { x: 494, y: 114, width: 100, height: 280 });
        assert_eq!(placement.locate(584.0, 26.0), (egui::pos2(20.0, 10.0), true));
    }
}
