//! Finds fonts for the characters that ours lacks. Nothing is read until a name needs it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use egui::FontData;
use egui::epaint::text::{FallbackRequest, FontInsert, FontProvider};
use skrifa::raw::TableProvider as _;
use skrifa::{FontRef, MetadataProvider as _};

const SYSTEM_FOLDERS: [&str; 4] =
    ["/usr/share/fonts", "/usr/local/share/fonts", "/usr/lib/fonts", "/system/fonts"];
const HOME_FOLDERS: [&str; 2] = [".local/share/fonts", ".fonts"];
const MAX_ENTRIES: usize = 8192;
const MAX_FILE_BYTES: u64 = 64 << 20;
/// A search opens every font, so one that keeps failing for a script is given up.
const MAX_MISSES_PER_BLOCK: u8 = 2;

pub(super) struct Fonts {
    /// That of `font=FILE`.
    chosen: Option<FontData>,
    folders: Vec<PathBuf>,
    files: OnceLock<Vec<PathBuf>>,
    /// By blocks of 128 characters.
    misses: Mutex<BTreeMap<u32, u8>>,
}

impl Fonts {
    pub fn of_system() -> Self {
        let home = std::env::var_os("HOME").map(PathBuf::from);
        let in_home = home.iter().flat_map(|home| HOME_FOLDERS.map(|folder| home.join(folder)));
        Self::in_folders(SYSTEM_FOLDERS.map(PathBuf::from).into_iter().chain(in_home).collect())
    }

    fn in_folders(folders: Vec<PathBuf>) -> Self {
        Self { chosen: None, folders, files: OnceLock::new(), misses: Mutex::default() }
    }

    /// It is read whole, since the user may overwrite it.
    pub fn choose(&mut self, path: &Path) -> Result<(), String> {
        let fail =
            |why: &dyn std::fmt::Display| format!("cannot use the font {}: {why}", path.display());
        let file = path.metadata().map_err(|error| fail(&error))?;
        if !file.is_file() || file.len() > MAX_FILE_BYTES {
            return Err(fail(&format_args!(
                "it is not a file of at most {} MiB",
                MAX_FILE_BYTES >> 20
            )));
        }
        let bytes = std::fs::read(path).map_err(|error| fail(&error))?;
        outline_font(&bytes)
            .ok_or_else(|| fail(&"it is not TrueType or OpenType with plain outlines"))?;
        self.chosen = Some(FontData::from_owned(bytes));
        Ok(())
    }

    pub fn find(&self, character: char) -> Option<FontInsert> {
        let chosen = self.chosen.clone().and_then(|font| offer("chosen", font, character));
        chosen.or_else(|| self.search(character))
    }

    fn search(&self, character: char) -> Option<FontInsert> {
        let mut misses = self.misses.lock().ok()?;
        let misses = misses.entry(u32::from(character) >> 7).or_default();
        (*misses < MAX_MISSES_PER_BLOCK).then_some(())?;
        let files = self.files.get_or_init(|| font_files(self.folders.clone()));
        let found =
            files.iter().find_map(|path| offer(&path.to_string_lossy(), map(path)?, character));
        *misses += u8::from(found.is_none());
        found
    }
}

impl FontProvider for Fonts {
    fn font_for(&self, request: &FallbackRequest<'_>) -> Option<FontInsert> {
        self.find(request.cluster.chars().next()?)
    }
}

/// The glyphs of a font of pictures or colours would come out blank.
fn outline_font(bytes: &[u8]) -> Option<FontRef<'_>> {
    let font = FontRef::from_index(bytes, 0).ok()?;
    (font.outline_glyphs().format().is_some() && font.colr().is_err()).then_some(font)
}

fn offer(name: &str, font: FontData, character: char) -> Option<FontInsert> {
    outline_font(font.bytes())?.charmap().map(character)?;
    Some(FontInsert::new(name, font, Vec::new()))
}

/// Only the pages that are used take memory, of a font that may have 20 MB.
#[allow(unsafe_code)]
fn map(path: &Path) -> Option<FontData> {
    // SAFETY: installed fonts are replaced and never rewritten, as every font library assumes.
    let bytes = unsafe { memmap2::Mmap::map(&std::fs::File::open(path).ok()?) };
    Some(FontData::from_blob(Arc::new(bytes.ok()?), 0))
}

/// Plain faces come first.
fn font_files(mut folders: Vec<PathBuf>) -> Vec<PathBuf> {
    let (mut files, mut entries_left) = (Vec::new(), MAX_ENTRIES);
    while let Some(folder) = folders.pop() {
        for entry in folder.read_dir().into_iter().flatten().flatten().take(entries_left) {
            let path = entry.path();
            let is_named =
                |kind: &&str| path.extension().is_some_and(|it| it.eq_ignore_ascii_case(kind));
            entries_left -= 1;
            if path.is_dir() {
                folders.push(path);
            } else if ["ttf", "otf", "ttc", "otc"].iter().any(is_named) && path.is_file() {
                files.push(path);
            }
        }
    }
    let oddness = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let styles =
            ["bold", "black", "light", "thin", "italic", "oblique", "condensed", "serif", "math"];
        styles.iter().filter(|style| name.contains(**style)).count()
    };
    files.sort_by(|a, b| oddness(a).cmp(&oddness(b)).then(a.cmp(b)));
    files
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ui::{code_glyphs, format, theme};

    const FOLDER: &str = "/usr/share/fonts/truetype/droid";

    fn context_with(fonts: Fonts) -> egui::Context {
        let context = egui::Context::default();
        theme::install(&context);
        code_glyphs::install(&context, &Arc::new(fonts));
        context.run_ui(Default::default(), |_| {}).textures_delta.clear();
        context
    }

    #[test]
    fn a_right_to_left_letter_that_no_font_has_leaves_a_number_in_order() {
        let glyphs_of = |text: &str| {
            context_with(Fonts::in_folders(Vec::new())).fonts_mut(|fonts| {
                let mut areas = |text: &str| {
                    let galley = fonts.layout_no_wrap(text.into(), theme::BODY, theme::TEXT);
                    Vec::from_iter(galley.rows[0].glyphs.iter().map(|it| it.uv_rect.min))
                };
                (areas("12"), areas(text))
            })
        };
        for text in ["12 מב", "12 ميغا"] {
            let (digits, all) = glyphs_of(text);
            assert_eq!(all[..2], digits);
        }
    }

    /// The pixels of each name's glyphs.
    fn glyphs<const COUNT: usize>(
        fonts: Fonts,
        names: [&str; COUNT],
    ) -> [Vec<egui::Color32>; COUNT] {
        let context = context_with(fonts);
        names.map(|name| {
            context.fonts_mut(|fonts| {
                let galley = fonts.layout_no_wrap(name.into(), theme::BODY, theme::TEXT);
                let room_pt = format::columns(name) as f32 * theme::BODY_ADVANCE_PT;
                assert!(galley.size().x <= room_pt + 1.0, "{name} is too wide");
                let atlas = fonts.image();
                let areas = galley.rows[0].glyphs.iter().map(|glyph| glyph.uv_rect);
                let places = areas.flat_map(|it| {
                    (it.min[1]..it.max[1])
                        .flat_map(move |y| (it.min[0]..it.max[0]).map(move |x| (x, y)))
                });
                places.map(|(x, y)| atlas[(x.into(), y.into())]).collect()
            })
        })
    }

    #[test]
    fn different_names_look_different_with_a_font_or_without() {
        let names = ["物理演算", "描画処理", "サウンド", "물리연산", "음향처리", "ฟสกส", "กราฟ"];
        for folders in [vec![], vec![FOLDER.into()]] {
            let seen = glyphs(Fonts::in_folders(folders), names);
            assert!(seen.iter().all(|one| seen.iter().filter(|other| one == *other).count() == 1));
        }
    }

    #[test]
    fn a_chosen_font_needs_no_search_and_gives_the_same_glyphs() {
        let mut chosen = Fonts::in_folders(Vec::new());
        chosen.choose(&Path::new(FOLDER).join("DroidSansFallbackFull.ttf")).unwrap();
        let [chosen, found, codes] =
            [chosen, Fonts::in_folders(vec![FOLDER.into()]), Fonts::in_folders(Vec::new())]
                .map(|fonts| glyphs(fonts, ["物理"]));
        assert!(chosen == found && chosen != codes);
    }
}
