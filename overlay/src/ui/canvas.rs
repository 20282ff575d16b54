//! Runs egui for one screen, and packs the result so that any painter can start from it.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use egui::epaint::{Mesh, Primitive};
use egui::{ClippedPrimitive, ColorImage, ImageData, TexturesDelta};
use tilescope_sampler::run_watcher;

use super::fonts::Fonts;
use super::panels::Panels;
use super::{code_glyphs, theme};
use crate::history::History;
use crate::layout::Layout;

/// All that is needed to paint the overlay once. It depends on no earlier picture, so one may be
/// skipped, and a new GL context can begin with any.
#[derive(Clone)]
pub(crate) struct Picture {
    pub layout: Layout,
    pub size_px: [u32; 2],
    /// No mesh needs indices of more than 16 bits.
    pub primitives: Arc<[ClippedPrimitive]>,
    /// The same allocation until a glyph is added.
    pub atlas: Arc<ColorImage>,
    pub wants_text: bool,
}

impl Picture {
    pub fn looks_like(&self, other: &Self) -> bool {
        let is_same = |(a, b): (&ClippedPrimitive, &ClippedPrimitive)| {
            let meshes = (&a.primitive, &b.primitive);
            a.clip_rect == b.clip_rect
                && matches!(meshes, (Primitive::Mesh(a), Primitive::Mesh(b)) if a == b)
        };
        let outline = |it: &Self| (it.layout, it.size_px, it.wants_text, it.primitives.len());
        outline(self) == outline(other)
            && Arc::ptr_eq(&self.atlas, &other.atlas)
            && self.primitives.iter().zip(&*other.primitives).all(is_same)
    }
}

pub(crate) struct Canvas {
    /// With the scale that it has rasterised its glyphs for.
    context: Option<(egui::Context, f32)>,
    atlas: Arc<ColorImage>,
    fonts: Arc<Fonts>,
    pub panels: Panels,
    pub events: Vec<egui::Event>,
}

impl Canvas {
    pub fn new(panels: Panels) -> Self {
        let fonts = Arc::new(Fonts::of_system());
        Self { context: None, atlas: Arc::default(), fonts, panels, events: Vec::new() }
    }

    /// For the setting `font`.
    pub fn set_font(&mut self, path: Option<&Path>) {
        let mut fonts = Fonts::of_system();
        if let Some(Err(error)) = path.map(|path| fonts.choose(path)) {
            run_watcher::refuse(format_args!("{error}"));
            self.panels.notify(Some(error));
        }
        self.fonts = Arc::new(fonts);
        self.context.iter().for_each(|(it, _)| it.set_font_providers(vec![self.fonts.clone()]));
    }

    /// Returns the picture, and how soon egui wants to make another.
    pub fn paint(
        &mut self,
        history: &History,
        layout: Layout,
        time: Duration,
    ) -> (Picture, Duration) {
        let scale = layout.pixels_per_point();
        // egui would keep the glyphs of every scale that it has seen, until its atlas is full.
        let outdated = self.context.take_if(|(_, known)| *known != scale);
        let is_new_scale = self.context.is_none();
        let new = || {
            let context = egui::Context::default();
            if let Some((old, _)) = outdated {
                context.data_mut(|widget_states| *widget_states = old.data(Clone::clone));
            }
            theme::install(&context);
            code_glyphs::install(&context, &self.fonts);
            (context, scale)
        };
        let context = self.context.get_or_insert_with(new).0.clone();
        let atlas_px = if scale > 3.0 { layout.max_texture_px.clamp(1024, 2048) } else { 1024 };
        let mut input = egui::RawInput {
            screen_rect: Some(egui::Rect::from_min_size(egui::Pos2::ZERO, layout.room_pt())),
            max_texture_side: Some(atlas_px as usize),
            time: Some(time.as_secs_f64()),
            events: std::mem::take(&mut self.events),
            ..Default::default()
        };
        input.viewports.entry(input.viewport_id).or_default().native_pixels_per_point = Some(scale);

        let mut size_pt = egui::Vec2::ZERO;
        let mut output = context.run_ui(input, |ui| {
            if is_new_scale {
                warm_digits(ui);
            }
            size_pt = self.panels.show(ui, history, layout);
        });
        self.update_atlas(&mut output.textures_delta);
        let next = output.viewport_output.values().map(|viewport| viewport.repaint_delay).min();
        let picture = Picture {
            layout,
            size_px: [size_pt.x, size_pt.y]
                .map(|pt| ((pt * scale).round() as u32).clamp(1, layout.max_texture_px)),
            primitives: with_short_indices(context.tessellate(output.shapes, scale)).into(),
            atlas: Arc::clone(&self.atlas),
            wants_text: self.panels.wants_text(),
        };
        (picture, next.unwrap_or(Duration::MAX))
    }

    fn update_atlas(&mut self, changes: &mut TexturesDelta) {
        for change in changes.set.remove(&egui::TextureId::default()).into_iter().flatten() {
            let ImageData::Color(image) = change.image;
            let Some([left, top]) = change.pos else {
                self.atlas = image;
                continue;
            };
            let atlas = Arc::make_mut(&mut self.atlas);
            let width = atlas.width();
            let rows = atlas.pixels_mut().chunks_mut(width).skip(top);
            for (row, patch) in rows.zip(image.pixels().chunks(image.width().max(1))) {
                row[left..][..patch.len()].copy_from_slice(patch);
            }
        }
        changes.clear();
    }
}

fn with_short_indices(primitives: Vec<ClippedPrimitive>) -> Vec<ClippedPrimitive> {
    let mut split = Vec::with_capacity(primitives.len());
    for ClippedPrimitive { clip_rect, primitive } in primitives {
        match primitive {
            Primitive::Mesh(mesh) if mesh.vertices.len() > u16::MAX.into() => {
                split.extend(mesh.split_to_u16().into_iter().map(|part| {
                    let indices = part.indices.into_iter().map(u32::from).collect();
                    let mesh =
                        Mesh { indices, vertices: part.vertices, texture_id: part.texture_id };
                    ClippedPrimitive { clip_rect, primitive: Primitive::Mesh(mesh) }
                }));
            }
            primitive => split.push(ClippedPrimitive { clip_rect, primitive }),
        }
    }
    split
}

/// Rasterises the digits up front, so that changing figures seldom cost an upload of the atlas.
fn warm_digits(ui: &egui::Ui) {
    for font in [theme::SMALL, theme::BODY, theme::LARGE] {
        let _ = ui.painter().layout_no_wrap("0123456789.,–".repeat(4), font, theme::TEXT);
    }
}

#[cfg(test)]
mod tests {
    use tilescope_sampler::display::Display;

    use super::*;

    #[test]
    fn the_glyphs_of_earlier_scales_are_let_go() {
        let mut canvas = Canvas::new(Panels::default());
        let mut atlas_at = |scale| {
            let display = Display { scale: Some(scale), ..Display::default() };
            let layout = Layout { display, surface_px: [1920, 1080], max_texture_px: 2048 };
            canvas.paint(&History::default(), layout, Duration::ZERO).0.atlas
        };
        let [first, .., last] = [1.0, 2.0, 2.5, 3.0, 1.0].map(&mut atlas_at);
        assert_eq!(last.height(), first.height());
    }

    #[test]
    fn two_pictures_look_alike_until_a_figure_changes() {
        let (mut canvas, mut history) = (Canvas::new(Panels::default()), History::default());
        let layout =
            Layout { display: Display::default(), surface_px: [1280, 720], max_texture_px: 2048 };
        let [_, first, second] =
            [0, 1, 2].map(|s| canvas.paint(&history, layout, Duration::from_secs(s)).0);
        assert!(first.looks_like(&second));
        history.catalog.origin.budget_ns = 33_000_000;
        assert!(!second.looks_like(&canvas.paint(&history, layout, Duration::from_secs(3)).0));
    }

    #[test]
    fn a_huge_mesh_is_split_and_keeps_its_triangles() {
        let mut mesh = Mesh::default();
        for index in 0..40_000 {
            let rect = egui::Rect::from_min_size(egui::pos2(index as f32, 0.0), egui::Vec2::ONE);
            mesh.add_colored_rect(rect, theme::TEXT);
        }
        let corners = |mesh: &Mesh, index_mask: u32| {
            Vec::from_iter(
                mesh.indices.iter().map(|index| mesh.vertices[(index & index_mask) as usize].pos),
            )
        };
        let expected = corners(&mesh, u32::MAX);
        let whole = ClippedPrimitive {
            clip_rect: egui::Rect::EVERYTHING,
            primitive: Primitive::Mesh(mesh),
        };
        let found =
            with_short_indices(vec![whole]).into_iter().flat_map(|part| match part.primitive {
                Primitive::Mesh(mesh) => corners(&mesh, u16::MAX.into()),
                _ => Vec::new(),
            });
        assert!(found.eq(expected));
    }
}
