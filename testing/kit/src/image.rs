use std::path::Path;

/// RGBA pixels, top row first.
#[derive(Clone, PartialEq, Eq)]
pub struct Image {
    pub width: usize,
    pub height: usize,
    pub pixels: Vec<[u8; 4]>,
}

impl std::fmt::Debug for Image {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "an image of {}x{}", self.width, self.height)
    }
}

impl Image {
    pub fn open(path: impl AsRef<Path>) -> Self {
        Self::decode(&std::fs::read(path).unwrap())
    }

    /// Reads a PNG.
    pub fn decode(bytes: &[u8]) -> Self {
        let mut decoder = png::Decoder::new(std::io::Cursor::new(bytes));
        decoder.set_transformations(png::Transformations::ALPHA | png::Transformations::STRIP_16);
        let mut reader = decoder.read_info().unwrap();
        let mut rgba = vec![0; reader.output_buffer_size().unwrap()];
        let info = reader.next_frame(&mut rgba).unwrap();
        assert_eq!(info.color_type, png::ColorType::Rgba);
        Self {
            width: info.width as usize,
            height: info.height as usize,
            pixels: rgba.as_chunks().0.to_vec(),
        }
    }

    pub fn save(&self, path: impl AsRef<Path>) {
        let file = std::fs::File::create(path).unwrap();
        let mut encoder = png::Encoder::new(file, self.width as u32, self.height as u32);
        encoder.set_color(png::ColorType::Rgba);
        encoder.write_header().unwrap().write_image_data(self.pixels.as_flattened()).unwrap();
    }

    pub fn at(&self, x: usize, y: usize) -> [u8; 4] {
        self.pixels[y * self.width + x]
    }

    /// The largest difference in any channel of any pixel.
    pub fn difference(&self, other: &Self) -> u8 {
        assert_eq!((self.width, self.height), (other.width, other.height));
        let channels = self.pixels.as_flattened().iter().zip(other.pixels.as_flattened());
        channels.map(|(a, b)| a.abs_diff(*b)).max().unwrap_or(0)
    }

    /// Whether the HUD is there, judged by the colour that only its graph, bars and button have.
    pub fn shows_hud(&self) -> bool {
        self.pixels.iter().filter(|pixel| pixel[..3] == [34, 39, 48]).count() > 200
    }
}
