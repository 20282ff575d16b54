//! A character that no font has is drawn as its number, in two rows of small hexadecimal digits.

use std::sync::Arc;

use egui::epaint::text::{
    FontPriority, GlyphBitmap, GlyphRasterizer, GlyphRasterizerRequest, RasterizedGlyph,
};
use egui::{Color32, ColorImage, vec2};

use super::fonts::Fonts;

/// Five rows of three dots, an octal digit for each row.
const DIGITS: [u16; 16] = [
    0o75557, 0o26227, 0o71747, 0o71317, 0o55711, 0o74716, 0o74757, 0o71222, 0o75757, 0o75717,
    0o25755, 0o65656, 0o34443, 0o65556, 0o74647, 0o74644,
];
/// With the gap.
const DIGIT_DOTS: [usize; 2] = [4, 6];
/// Of one cluster, such as a letter with its marks.
const MAX_CHARACTERS: usize = 8;

pub(super) fn install(context: &egui::Context, fonts: &Arc<Fonts>) {
    context.set_font_providers(vec![fonts.clone()]);
    context.add_glyph_rasterizer(GlyphRasterizer::new(
        "codes",
        |request: &GlyphRasterizerRequest<'_>| Some(draw(request)),
    ));
    // Left to the first, such a letter is shaped with the digits beside it, and reverses them.
    let fonts = Arc::clone(fonts);
    let draw_apart = move |request: &GlyphRasterizerRequest<'_>| {
        let first = request.cluster.chars().next().filter(is_right_to_left)?;
        fonts.find(first).is_none().then(|| draw(request))
    };
    let apart = GlyphRasterizer::new("right-to-left codes", draw_apart);
    context.add_glyph_rasterizer(apart.with_priority(FontPriority::Highest));
}

fn is_right_to_left(character: &char) -> bool {
    matches!(u32::from(*character), 0x590..0x900 | 0xFB1D..0xFE00 | 0xFE70..0xFEFF | 0x10800..0x11000 | 0x1E800..0x1F000)
}

fn draw(request: &GlyphRasterizerRequest<'_>) -> RasterizedGlyph {
    // Each column has an upper and a lower digit. An empty one follows each character.
    let mut columns = Vec::new();
    for code in request.cluster.chars().take(MAX_CHARACTERS).map(u32::from) {
        let count = if code > 0xFFFF { 3 } else { 2 };
        let digit = |place: u32| DIGITS[(code >> (4 * place)) as usize % 16];
        columns.extend((0..count).rev().map(|place| [digit(place + count), digit(place)]));
        columns.push([0, 0]);
    }
    let dot_px = (request.font_size_px / 11.0 + 0.25).max(1.0) as usize;
    let [width, height] = [columns.len() * DIGIT_DOTS[0] * dot_px, 2 * DIGIT_DOTS[1] * dot_px];
    let pixel = |index: usize| {
        let (x, y) = (index % width / dot_px, index / width / dot_px);
        let digit = columns[x / DIGIT_DOTS[0]][y / DIGIT_DOTS[1]];
        let (x, y) = (x % DIGIT_DOTS[0], y % DIGIT_DOTS[1]);
        let is_lit = x < 3 && y < 5 && digit >> (14 - 3 * y - x) & 1 == 1;
        if is_lit { Color32::WHITE } else { Color32::TRANSPARENT }
    };
    let image = ColorImage::new([width, height], (0..width * height).map(pixel).collect());
    let offset_px = vec2(2.0, -9.0) * dot_px as f32;
    RasterizedGlyph {
        bitmap: GlyphBitmap { image, offset_px, is_color: false },
        advance_px: width as f32,
    }
}
