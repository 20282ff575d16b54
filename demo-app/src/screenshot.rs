use std::path::Path;

use anyhow::{Context as _, Result};

/// Saves rows of RGBA pixels, top row first, as a PNG.
pub fn save<'a>(
    path: &Path,
    [width, height]: [u32; 2],
    rows: impl Iterator<Item = &'a [u8]>,
) -> Result<()> {
    let rgb: Vec<u8> =
        rows.flat_map(|row| row.chunks(4).flat_map(|pixel| &pixel[..3])).copied().collect();
    let write = || {
        let mut encoder = png::Encoder::new(std::fs::File::create(path)?, width, height);
        encoder.set_color(png::ColorType::Rgb);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&rgb)?;
        writer.finish()
    };
    write().with_context(|| format!("cannot save {}", path.display()))
}
