//! Images, samplers, textures, and a material's references to them.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use glam::{Affine2, DVec2};

use super::Passthrough;

/// The BLAKE3 hash of an image file's bytes.
pub(crate) type ImageKey = blake3::Hash;

/// An image file's bytes, still encoded. Clones share the bytes and their key.
#[derive(Clone)]
pub struct ImageData {
    bytes: Arc<[u8]>,
    key: Arc<OnceLock<ImageKey>>,
}

impl ImageData {
    pub(crate) fn new(bytes: impl Into<Arc<[u8]>>) -> Self {
        Self { bytes: bytes.into(), key: Arc::default() }
    }

    pub(crate) fn bytes(&self) -> &Arc<[u8]> {
        &self.bytes
    }

    /// The hash of the bytes, computed on first use.
    pub(crate) fn key(&self) -> ImageKey {
        *self.key.get_or_init(|| blake3::hash(&self.bytes))
    }
}

impl PartialEq for ImageData {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.bytes, &other.bytes) || self.bytes == other.bytes
    }
}

impl fmt::Debug for ImageData {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ImageData({} bytes)", self.bytes.len())
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum ImageSource {
    File {
        path: PathBuf,
        data: ImageData,
    },
    Embedded {
        name: String,
        data: ImageData,
    },
    /// Named by the asset, but absent or not an image.
    Missing {
        reference: String,
    },
}

#[derive(Debug, Clone, PartialEq)]
pub struct Image {
    pub source: ImageSource,
    /// The name that the scene gives it, which need not be its file's.
    pub label: Option<String>,
    pub passthrough: Passthrough,
}

impl Image {
    fn new(source: ImageSource) -> Self {
        Self { source, label: None, passthrough: Passthrough::default() }
    }

    pub fn file(path: PathBuf, bytes: impl Into<Arc<[u8]>>) -> Self {
        Self::new(ImageSource::File { path, data: ImageData::new(bytes) })
    }

    pub fn embedded(name: &str, bytes: impl Into<Arc<[u8]>>) -> Self {
        Self::new(ImageSource::Embedded { name: name.to_owned(), data: ImageData::new(bytes) })
    }

    pub fn missing(reference: &str) -> Self {
        Self::new(ImageSource::Missing { reference: reference.to_owned() })
    }

    fn data(&self) -> Option<&ImageData> {
        match &self.source {
            ImageSource::File { data, .. } | ImageSource::Embedded { data, .. } => Some(data),
            ImageSource::Missing { .. } => None,
        }
    }

    /// The image file's contents, still encoded. None if the image is missing.
    pub fn bytes(&self) -> Option<&Arc<[u8]>> {
        self.data().map(ImageData::bytes)
    }

    /// A hash that is equal for images with the same bytes, wherever they come from. None if the image is missing.
    pub fn key(&self) -> Option<ImageKey> {
        self.data().map(ImageData::key)
    }

    /// The image's file, unless it is embedded or missing.
    pub fn path(&self) -> Option<&Path> {
        if let ImageSource::File { path, .. } = &self.source { Some(path) } else { None }
    }

    /// A name for messages and file names.
    pub fn name(&self) -> String {
        match &self.source {
            ImageSource::File { path, .. } => path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            ImageSource::Embedded { name, .. } | ImageSource::Missing { reference: name } => name.clone(),
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Wrap {
    #[default]
    Repeat,
    Mirror,
    Clamp,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Filter {
    Nearest,
    Linear,
    NearestMipmapNearest,
    LinearMipmapNearest,
    NearestMipmapLinear,
    LinearMipmapLinear,
}

/// A filter that is not set is the engine's choice.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Sampler {
    pub name: Option<String>,
    pub mag_filter: Option<Filter>,
    pub min_filter: Option<Filter>,
    /// For U and V.
    pub wrap: [Wrap; 2],
    pub passthrough: Passthrough,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Texture {
    pub name: Option<String>,
    /// None if only an extension names an image, as for WebP and KTX2 with no fallback.
    pub image: Option<usize>,
    pub sampler: Option<usize>,
    pub passthrough: Passthrough,
}

impl Texture {
    pub(crate) const BASISU: &str = "KHR_texture_basisu";

    /// Removes the image format extensions. The texture keeps its core image, or else takes an extension's.
    pub(crate) fn drop_image_extensions(&mut self) {
        for name in [Self::BASISU, "EXT_texture_webp", "EXT_texture_avif", "MSFT_texture_dds"] {
            let source = self.passthrough.take_extension(name).and_then(|body| body["source"].as_u64());
            self.image = self.image.or(source.map(|index| index as usize));
        }
    }
}

/// One use of a texture by a material.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct TextureRef {
    pub texture: usize,
    pub uv_set: u32,
    pub transform: Option<UvTransform>,
    pub passthrough: Passthrough,
}

impl TextureRef {
    pub(crate) fn new(texture: usize) -> Self {
        Self { texture, ..Self::default() }
    }
}

/// A UV transform that scales, then rotates, then offsets. V runs down the image.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct UvTransform {
    pub offset: DVec2,
    pub rotation_rad: f64,
    pub scale: DVec2,
    /// Replaces the reference's UV set.
    pub uv_set: Option<u32>,
}

impl Default for UvTransform {
    fn default() -> Self {
        Self { offset: DVec2::ZERO, rotation_rad: 0.0, scale: DVec2::ONE, uv_set: None }
    }
}

impl UvTransform {
    /// Converts a scale, a counter-clockwise rotation and an offset for a V that runs up the image. None for the
    /// identity.
    pub fn from_v_up(scale: DVec2, rotation_rad: f64, offset: DVec2) -> Option<Self> {
        let top_left = offset + DVec2::from_angle(rotation_rad).rotate(scale * DVec2::Y);
        let flipped = Self { offset: DVec2::new(top_left.x, 1.0 - top_left.y), rotation_rad, scale, uv_set: None };
        (flipped != Self::default()).then_some(flipped)
    }

    pub fn affine(&self) -> Affine2 {
        // V runs down the image, so a rotation that looks counter-clockwise is a negative angle.
        Affine2::from_scale_angle_translation(self.scale.as_vec2(), -self.rotation_rad as f32, self.offset.as_vec2())
    }
}
