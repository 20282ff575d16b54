//! Colours and type. The engine colours are from Okabe and Ito's colour-blind-safe palette.

use std::sync::Arc;

use egui::{Color32, FontData, FontDefinitions, FontFamily, FontId};

pub const PANEL: Color32 = Color32::from_rgba_premultiplied(13, 16, 21, 235);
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

pub const SMALL: FontId = FontId::monospace(10.0);
pub const BODY: FontId = FontId::monospace(11.0);
pub const LARGE: FontId = FontId::monospace(18.0);

/// One fixed-width face serves everything: figures do not jitter, and the library stays small.
pub fn install(context: &egui::Context) {
    const FACE: &str = "Hack";
    let mut fonts = FontDefinitions::empty();
    let data = FontData::from_static(epaint_default_fonts::HACK_REGULAR);
    fonts.font_data.insert(FACE.into(), Arc::new(data));
    for family in [FontFamily::Monospace, FontFamily::Proportional] {
        fonts.families.insert(family, vec![FACE.into()]);
    }
    context.set_fonts(fonts);
    context.set_theme(egui::Theme::Dark);
    context.all_styles_mut(|style| {
        style.text_styles.values_mut().for_each(|font| *font = BODY);
        style.visuals.widgets.noninteractive.fg_stroke.color = LABEL;
        style.visuals.widgets.inactive.fg_stroke.color = TEXT;
        style.visuals.widgets.inactive.weak_bg_fill = TRACK;
        style.visuals.window_shadow = egui::Shadow::NONE;
        style.visuals.popup_shadow = egui::Shadow::NONE;
        style.interaction.selectable_labels = false;
        style.spacing.button_padding = egui::vec2(8.0, 5.0);
        // Each step of an animation would be a new picture for the render thread to paint.
        style.animation_time = 0.0;
    });
}
