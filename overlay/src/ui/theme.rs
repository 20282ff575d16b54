//! Colours and type. The engine colours are from Okabe and Ito's colour-blind-safe palette.

use std::sync::{Arc, LazyLock};

use egui::{Color32, FontData, FontDefinitions, FontFamily, FontId};
use tilescope_sampler::analysis::Bound;

/// About 5 mm on a 4.3-inch panel of 480×272.
pub const ROW_PT: f32 = 26.0;

pub const PANEL: Color32 = Color32::from_rgba_premultiplied(13, 16, 21, 235);
pub const BACKGROUND: Color32 = Color32::from_rgb(13, 16, 21);
pub const LANE: Color32 = Color32::from_rgba_premultiplied(6, 7, 9, 9);
pub const SHEET: Color32 = Color32::from_rgb(23, 27, 35);
pub const HOVERED: Color32 = Color32::from_rgb(52, 60, 73);
pub const CHOSEN: Color32 = Color32::from_rgb(30, 88, 130);
pub const TRACK: Color32 = Color32::from_rgb(34, 39, 48);
pub const TEXT: Color32 = Color32::from_rgb(236, 239, 244);
pub const LABEL: Color32 = Color32::from_rgb(176, 185, 198);
pub const FAINT: Color32 = Color32::from_rgb(132, 142, 157);

pub const RENDERER: Color32 = Color32::from_rgb(86, 180, 233);
pub const TILER: Color32 = Color32::from_rgb(230, 159, 0);
pub const CPU: Color32 = Color32::from_rgb(0, 190, 140);
pub const GPU: Color32 = Color32::from_rgb(204, 121, 167);

pub const FRAME: Color32 = Color32::from_rgb(112, 128, 152);
pub const SLOW_FRAME: Color32 = Color32::from_rgb(240, 228, 66);
pub const MARK: Color32 = Color32::from_rgb(255, 92, 92);
pub const DATA_LOSS: Color32 = Color32::from_rgb(70, 200, 90);
pub const WARNING: Color32 = SLOW_FRAME;

pub const NO_FRAME: Color32 = Color32::from_rgb(140, 147, 158);

/// Sixteen colours, in an order that keeps neighbours far apart in hue.
pub fn of_frame(number: u64) -> Color32 {
    let step = (number % 16) as f32;
    tint(step * 7.0 / 16.0 + 0.56, 0.52, if number.is_multiple_of(2) { 0.88 } else { 0.76 })
}

pub fn of_bound(bound: Bound) -> Color32 {
    match bound {
        Bound::Cpu => CPU,
        Bound::Tiler => TILER,
        Bound::Renderer => RENDERER,
        Bound::Gpu => GPU,
        Bound::Paced => TEXT,
        _ => FAINT,
    }
}

/// A strong colour for a process, a render target or a graph.
pub fn of_number(number: u32) -> Color32 {
    tint(spread_hue(number), 0.8, 1.0)
}

/// A pale colour for a timing block.
pub fn of_name(name: u32) -> Color32 {
    tint(spread_hue(name), 0.32, 0.82)
}

/// Numbers that are close get hues that are far apart.
fn spread_hue(number: u32) -> f32 {
    const GOLDEN_RATIO: f64 = 0.618_033_988_75;
    (f64::from(number) * GOLDEN_RATIO + 0.1).fract() as f32
}

fn tint(hue: f32, saturation: f32, value: f32) -> Color32 {
    let [red, green, blue] =
        egui::ecolor::rgb_from_hsv((hue, saturation, value)).map(|it| (it * 255.0) as u8);
    Color32::from_rgb(red, green, blue)
}

/// The advance of one character.
pub const SMALL_ADVANCE_PT: f32 = 6.05;
pub const BODY_ADVANCE_PT: f32 = 6.65;
pub const SMALL: FontId = FontId::monospace(10.0);
pub const BODY: FontId = FontId::monospace(11.0);
pub const LARGE: FontId = FontId::monospace(18.0);

static TYPEFACE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let packed = include_bytes!(concat!(env!("OUT_DIR"), "/typeface.deflate"));
    miniz_oxide::inflate::decompress_to_vec(packed).expect("the build script packed it")
});

/// One fixed-width face serves everything: figures do not jitter, and the library stays small.
pub fn install(context: &egui::Context) {
    const FACE: &str = "Hack";
    let mut fonts = FontDefinitions::empty();
    let data = FontData::from_static(&TYPEFACE);
    fonts.font_data.insert(FACE.into(), Arc::new(data));
    for family in [FontFamily::Monospace, FontFamily::Proportional] {
        fonts.families.insert(family, vec![FACE.into()]);
    }
    context.set_fonts(fonts);
    // On a slow board, a tap's press and release can be pictures apart.
    context.options_mut(|it| it.input_options.max_click_duration = f64::INFINITY);
    context.set_theme(egui::Theme::Dark);
    context.all_styles_mut(|style| {
        style.text_styles.values_mut().for_each(|font| *font = BODY);
        style.visuals.widgets.noninteractive.fg_stroke.color = LABEL;
        style.visuals.widgets.inactive.fg_stroke.color = TEXT;
        style.visuals.widgets.inactive.weak_bg_fill = TRACK;
        style.visuals.window_shadow = egui::Shadow::NONE;
        style.visuals.popup_shadow = egui::Shadow::NONE;
        style.visuals.widgets.inactive.bg_fill = HOVERED;
        style.visuals.selection.bg_fill = CHOSEN;
        style.visuals.text_cursor.blink = false;
        style.spacing.interact_size.y = ROW_PT;
        style.interaction.selectable_labels = false;
        style.spacing.button_padding = egui::vec2(8.0, 5.0);
        // Each step of an animation would be a new picture for the render thread to paint.
        style.animation_time = 0.0;
    });
}
