//! What is known of an app's GL objects, with GL's own rules for their lives.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use tilescope_sampler::passes::{self, ObjectId, Place};

use crate::queries::Queries;
use crate::recent::Recent;
use crate::{formats, lock};

pub fn new_id() -> ObjectId {
    static LAST: AtomicU32 = AtomicU32::new(0);
    LAST.fetch_add(1, Relaxed)
}

/// An object as a call names it.
#[derive(Clone, Copy, Debug)]
pub enum Which<Name> {
    /// The one that is bound to this target.
    Bound(u32),
    Named(Name),
}

/// `None` for a target whose images we do not follow.
pub fn image_name(which: Which<ImageName>, queries: &Queries) -> Option<ImageName> {
    let binding = match which {
        Which::Named(name) => return Some(name),
        Which::Bound(glow::RENDERBUFFER) => {
            return Some(ImageName::Renderbuffer(queries.bound(glow::RENDERBUFFER_BINDING)));
        }
        Which::Bound(glow::TEXTURE_2D) => glow::TEXTURE_BINDING_2D,
        Which::Bound(glow::TEXTURE_3D) => glow::TEXTURE_BINDING_3D,
        Which::Bound(glow::TEXTURE_2D_ARRAY) => glow::TEXTURE_BINDING_2D_ARRAY,
        Which::Bound(glow::TEXTURE_RECTANGLE) => glow::TEXTURE_BINDING_RECTANGLE,
        Which::Bound(glow::TEXTURE_2D_MULTISAMPLE) => glow::TEXTURE_BINDING_2D_MULTISAMPLE,
        Which::Bound(glow::TEXTURE_2D_MULTISAMPLE_ARRAY) => {
            glow::TEXTURE_BINDING_2D_MULTISAMPLE_ARRAY
        }
        Which::Bound(glow::TEXTURE_CUBE_MAP_ARRAY) => glow::TEXTURE_BINDING_CUBE_MAP_ARRAY,
        Which::Bound(TEXTURE_EXTERNAL) => TEXTURE_BINDING_EXTERNAL,
        Which::Bound(target) if is_cube(target) => glow::TEXTURE_BINDING_CUBE_MAP,
        Which::Bound(_) => return None,
    };
    Some(ImageName::Texture(queries.bound(binding)))
}

pub const TEXTURE_EXTERNAL: u32 = 0x8D65;
pub const TEXTURE_BINDING_EXTERNAL: u32 = 0x8D67;

pub fn is_cube(target: u32) -> bool {
    matches!(
        target,
        glow::TEXTURE_CUBE_MAP | glow::TEXTURE_CUBE_MAP_POSITIVE_X
            ..=glow::TEXTURE_CUBE_MAP_NEGATIVE_Z
    )
}

pub fn buffer_name(which: Which<u32>, queries: &Queries) -> Option<u32> {
    Some(queries.bound(match which {
        Which::Named(name) => return Some(name),
        Which::Bound(glow::ARRAY_BUFFER) => glow::ARRAY_BUFFER_BINDING,
        Which::Bound(glow::ELEMENT_ARRAY_BUFFER) => glow::ELEMENT_ARRAY_BUFFER_BINDING,
        Which::Bound(glow::UNIFORM_BUFFER) => glow::UNIFORM_BUFFER_BINDING,
        Which::Bound(glow::PIXEL_PACK_BUFFER) => glow::PIXEL_PACK_BUFFER_BINDING,
        Which::Bound(glow::PIXEL_UNPACK_BUFFER) => glow::PIXEL_UNPACK_BUFFER_BINDING,
        Which::Bound(glow::SHADER_STORAGE_BUFFER) => glow::SHADER_STORAGE_BUFFER_BINDING,
        Which::Bound(glow::TRANSFORM_FEEDBACK_BUFFER) => glow::TRANSFORM_FEEDBACK_BUFFER_BINDING,
        Which::Bound(glow::DRAW_INDIRECT_BUFFER) => glow::DRAW_INDIRECT_BUFFER_BINDING,
        Which::Bound(same @ (glow::COPY_READ_BUFFER | glow::COPY_WRITE_BUFFER)) => same,
        Which::Bound(_) => return None,
    }))
}

pub struct Buffer {
    pub id: ObjectId,
    pub bytes: u64,
    /// All of its data if there is little, in case that is a shape which fills the screen.
    pub small_data: Box<[u8]>,
}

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

/// What a call says of an image's memory.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extent {
    /// `None` until it is given storage, and for a call that only adds a level.
    pub storage: Option<Storage>,
    pub texel_bits: f32,
    pub layers: u32,
    pub samples: u32,
    pub has_mipmaps: bool,
}

pub struct ImageState {
    pub id: ObjectId,
    pub extent: Extent,
}

impl Default for ImageState {
    fn default() -> Self {
        Self { id: new_id(), extent: Extent::default() }
    }
}

impl ImageState {
    fn storage_at(&self, level: u32) -> Option<Storage> {
        let whole = self.extent.storage?;
        Some(Storage {
            size_px: whole.size_px.map(|side| (side >> level).max(side.min(1))),
            ..whole
        })
    }

    fn layer_bytes(&self, level: u32) -> u64 {
        let [width, height] = self.storage_at(level).unwrap_or_default().size_px.map(f64::from);
        (width * height * f64::from(self.extent.texel_bits) * f64::from(self.extent.samples.max(1))
            / 8.0) as u64
    }

    pub fn total_bytes(&self) -> u64 {
        let first_level = self.layer_bytes(0).saturating_mul(self.extent.layers.max(1).into());
        first_level.saturating_add(if self.extent.has_mipmaps { first_level / 3 } else { 0 })
    }
}

/// It outlives its name while a framebuffer holds it.
pub type Image = Arc<Mutex<ImageState>>;

/// The textures and renderbuffers of one share group.
#[derive(Default)]
pub struct Images(Recent<ImageName, Image>);

impl Images {
    pub fn get(&mut self, name: ImageName) -> Image {
        Arc::clone(self.0.get_or_insert_with(name, Image::default))
    }

    pub fn has_storage(&mut self, name: ImageName) -> bool {
        self.0.get(&name).is_some_and(|image| lock(image).extent.storage.is_some())
    }

    pub fn known(&mut self, name: ImageName) -> Option<&Image> {
        self.0.get(&name).map(|image| &*image)
    }

    pub fn sizes(&self) -> impl Iterator<Item = (ImageName, u64)> {
        self.0.iter().map(|(name, image)| (*name, lock(image).total_bytes()))
    }

    pub fn delete(&mut self, name: ImageName) -> Option<Image> {
        self.0.remove(&name)
    }

    /// Takes in what was learnt of the same objects through another context.
    pub fn learn_from(&mut self, other: &Self) {
        for (name, image) in
            other.0.iter().filter(|(_, image)| lock(image).extent.storage.is_some())
        {
            self.0.insert(*name, Arc::clone(image));
        }
    }
}

struct Attachment {
    name: ImageName,
    image: Image,
    level: u32,
    layer: u32,
}

/// By attachment point. GL numbers those in the order colour, depth, stencil.
#[derive(Default)]
pub struct Framebuffer(BTreeMap<u32, Attachment>);

impl Framebuffer {
    /// With no image, the point is emptied.
    pub fn attach(
        &mut self,
        point: u32,
        name: ImageName,
        image: Option<&Image>,
        [level, layer]: [i32; 2],
    ) {
        let points: &[u32] = match point {
            glow::DEPTH_STENCIL_ATTACHMENT => &[glow::DEPTH_ATTACHMENT, glow::STENCIL_ATTACHMENT],
            _ => std::slice::from_ref(&point),
        };
        for &point in points {
            let level = level.clamp(0, 31) as u32;
            match image.cloned() {
                Some(image) => {
                    self.0.insert(point, Attachment { name, image, level, layer: layer as u32 })
                }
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
        lock(&first.image).storage_at(first.level).ok_or(first.name)
    }

    /// Each with its point, and with no planes yet.
    pub fn attachments(&self, is_group_shared: bool) -> Vec<(u32, passes::Attachment)> {
        let describe = |it: &Attachment| {
            let image = lock(&it.image);
            let (format, is_texture) = (
                image.storage_at(0).unwrap_or_default().format,
                matches!(it.name, ImageName::Texture(_)),
            );
            passes::Attachment {
                planes: passes::Planes::NONE,
                place: Place { image: image.id, level: it.level, layer: it.layer },
                format: formats::name(format),
                bytes: image.layer_bytes(it.level),
                is_multisampled: image.extent.samples > 1,
                is_texture,
                is_packed: formats::has_depth_and_stencil(format),
                has_mipmaps_or_layers: image.extent.has_mipmaps || image.extent.layers > 1,
                // An EGLImage has no format of its own.
                is_shared: format == 0 || is_texture && is_group_shared,
            }
        };
        self.0.iter().map(|(point, it)| (*point, describe(it))).collect()
    }

    /// Looks up again the attachments that have no storage.
    pub fn refresh(&mut self, images: &mut Images) {
        for attachment in self.0.values_mut().filter(|it| lock(&it.image).extent.storage.is_none())
        {
            attachment.image = images.get(attachment.name);
        }
    }
}
