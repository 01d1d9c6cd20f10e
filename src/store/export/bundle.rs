//! Collects the files of one export in memory.

use indexmap::IndexMap;
use lodscope_asset::{Asset, Image, images};
use lodscope_base::error::Invalid;
use lodscope_formats::{LevelFormat, Links};
use serde_json::Value;

use crate::texture_pool::{PooledTexture, texture_name};
use crate::transaction::OutputFile;
use crate::{exports, names};

pub struct ExportFiles {
    pub(super) stem: String,
    /// The contents of each file, by name.
    pub files: IndexMap<String, Vec<u8>>,
    /// Whether GLBs are compressed with meshopt.
    pub(super) is_compressed: bool,
    scripts: Vec<&'static str>,
    /// The folder of the textures, relative to the export's record.
    texture_folder: String,
    /// The converted textures, by the key of the image that each was made from.
    textures: IndexMap<[u8; 32], PooledTexture>,
}

impl ExportFiles {
    pub fn new(stem: String) -> Self {
        let texture_folder = format!("{stem}_textures");
        Self {
            stem,
            files: IndexMap::new(),
            is_compressed: false,
            scripts: Vec::new(),
            texture_folder,
            textures: IndexMap::new(),
        }
    }

    /// An export whose textures go to the shared pool `depth` folders up.
    pub fn pooled(stem: String, depth: usize) -> Self {
        Self { texture_folder: "../".repeat(depth) + names::TEXTURE_POOL, ..Self::new(stem) }
    }

    pub(super) fn is_pooled(&self) -> bool {
        names::is_pooled(&format!("{}/", self.texture_folder))
    }

    pub fn with_record(mut self, record: Value) -> exports::Export {
        let is_pooled = self.is_pooled();
        // Two images can convert to the same file, so deduplicate by name.
        let textures: IndexMap<_, _> =
            self.textures.into_values().map(|texture| (texture.file.written.file.clone(), texture)).collect();
        let mut pooled = Vec::new();
        for (file, texture) in textures {
            if is_pooled {
                pooled.push(texture);
            } else {
                self.files.insert(file, texture.file.bytes.to_vec());
            }
        }
        exports::Export {
            record,
            files: self.files.into_iter().collect(),
            scripts: self.scripts,
            pooled,
            is_keyed: false,
        }
    }

    /// Converts and adds an image, and returns its path. The file is named after the hash of its contents.
    pub(super) fn add_texture(
        &mut self,
        image: &Image,
        convert: impl FnOnce(&Image) -> Option<Image>,
    ) -> Option<String> {
        let key = *image.key()?.as_bytes();
        if !self.textures.contains_key(&key) {
            let mut file = OutputFile::new(String::new(), convert(image)?.bytes()?.clone());
            let name = texture_name(&file.written.hash, images::extension(&file.bytes)?);
            file.written.file = format!("{}/{name}", self.texture_folder);
            self.textures.insert(key, PooledTexture { file, import_settings: None });
        }
        Some(self.textures[&key].file.written.file.clone())
    }

    /// Sets Godot's import settings for an image. Does nothing unless the image has been added.
    pub(super) fn set_import_settings(&mut self, image: &Image, settings: &'static str) {
        if let Some(texture) = image.key().and_then(|key| self.textures.get_mut(key.as_bytes())) {
            texture.import_settings = Some(settings);
        }
    }

    /// Adds engine scripts, as names and texts. A script is the same for every asset.
    pub fn add_scripts(&mut self, scripts: impl IntoIterator<Item = (&'static str, String)>) {
        for (file, text) in scripts {
            self.scripts.push(file);
            self.files.insert(file.to_owned(), text.into());
        }
    }

    pub(super) fn links(&self) -> Links {
        Links { is_compressed: self.is_compressed, ..Links::of_export() }
    }

    pub fn add_glb(&mut self, ending: &str, asset: &Asset) -> Result<String, Invalid> {
        let bytes = self.glb(asset)?;
        Ok(self.add(ending, bytes))
    }

    /// Encodes an asset as a GLB with external textures. Each texture is added once, however many GLBs use it.
    pub fn glb(&mut self, asset: &Asset) -> Result<Vec<u8>, Invalid> {
        let mut links = Links { images: vec![None; asset.scene().images.len()], ..self.links() };
        for image in LevelFormat::Glb.images_used(asset) {
            links.images[image] = self.add_texture(&asset.scene().images[image], |image| Some(image.clone()));
        }
        LevelFormat::Glb.write(asset, &links)
    }

    pub fn add(&mut self, ending: &str, bytes: Vec<u8>) -> String {
        let file = format!("{}{ending}", self.stem);
        self.files.insert(file.clone(), bytes);
        file
    }
}
