//! What is known of an app's GL objects, with GL's own rules for their lives.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use crate::lock;
use crate::recent::Recent;

/// Something that can be rendered to, by its GL name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageName {
    Texture(u32),
    Renderbuffer(u32),
}

impl ImageName {
    pub fn is_none(self) -> bool {
        matches!(self, Self::Texture(0) | Self::Renderbuffer(0))
    }
}

/// Zeroes stand for what is not known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Storage {
    pub size_px: [u32; 2],
    pub format: u32,
}

/// It outlives its name while a framebuffer holds it. It is `None` until it is given storage.
pub type Image = Arc<Mutex<Option<Storage>>>;

/// The textures and renderbuffers of one share group.
#[derive(Default)]
pub struct Images(Recent<ImageName, Image>);

impl Images {
    pub fn get(&mut self, name: ImageName) -> Image {
        Arc::clone(self.0.get_or_insert_with(name, Image::default))
    }

    pub fn has_storage(&mut self, name: ImageName) -> bool {
        self.0.get(&name).is_some_and(|image| lock(image).is_some())
    }

    pub fn delete(&mut self, name: ImageName) -> Option<Image> {
        self.0.remove(&name)
    }

    /// Takes in what was learnt of the same objects through another context.
    pub fn learn_from(&mut self, other: &Self) {
        for (name, image) in other.0.iter().filter(|(_, image)| lock(image).is_some()) {
            self.0.insert(*name, Arc::clone(image));
        }
    }
}

struct Attachment {
    name: ImageName,
    image: Image,
    level: u32,
}

/// By attachment point. GL numbers those in the order colour, depth, stencil.
#[derive(Default)]
pub struct Framebuffer(BTreeMap<u32, Attachment>);

impl Framebuffer {
    /// With no image, the point is emptied.
    pub fn attach(&mut self, point: u32, name: ImageName, image: Option<&Image>, level: i32) {
        let points: &[u32] = match point {
            glow::DEPTH_STENCIL_ATTACHMENT => &[glow::DEPTH_ATTACHMENT, glow::STENCIL_ATTACHMENT],
            _ => std::slice::from_ref(&point),
        };
        for &point in points {
            let level = level.clamp(0, 31) as u32;
            match image.cloned() {
                Some(image) => self.0.insert(point, Attachment { name, image, level }),
                None => self.0.remove(&point),
            };
        }
    }

    pub fn detach(&mut self, image: &Image) {
        self.0.retain(|_, attachment| !Arc::ptr_eq(&attachment.image, image));
    }

    /// That of its first attachment, or the name of that if we saw it get none.
    pub fn storage(&self) -> Result<Storage, ImageName> {
        let Some(first) = self.0.values().next() else { return Ok(Storage::default()) };
        let whole = lock(&first.image).ok_or(first.name)?;
        let size_px = whole.size_px.map(|side| (side >> first.level).max(side.min(1)));
        Ok(Storage { size_px, ..whole })
    }

    /// Looks up again the attachments that have no storage.
    pub fn refresh(&mut self, images: &mut Images) {
        for attachment in self.0.values_mut().filter(|it| lock(&it.image).is_none()) {
            attachment.image = images.get(attachment.name);
        }
    }
}
