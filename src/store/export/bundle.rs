//! The files of one export, while they are gathered.

use indexmap::IndexMap;
use lodscope_asset::{Asset, Image, images};
use lodscope_base::error::Invalid;
use lodscope_formats::{LevelFormat, Links};
use serde_json::Value;

use crate::exports;

pub struct ExportFiles {
    pub(super) stem: String,
    /// By their names.
    pub files: IndexMap<String, Vec<u8>>,
    scripts: Vec<&'static str>,
}

impl ExportFiles {
    pub fn new(stem: String) -> Self {
        Self { stem, files: IndexMap::new(), scripts: Vec::new() }
    }

    pub fn with_record(self, record: Value) -> exports::Export {
        exports::Export { record, files: self.files.into_iter().collect(), scripts: self.scripts }
    }

    /// Its name is the hash of what it was made from.
    pub(super) fn add_texture(
        &mut self,
        image: &Image,
        convert: impl FnOnce(&Image) -> Option<Image>,
    ) -> Option<String> {
        let start = format!("{}_textures/{}.", self.stem, &image.key()?.to_hex()[..16]);
        if let Some(known) = self.files.keys().find(|file| file.starts_with(&start)) {
            return Some(known.clone());
        }
        let bytes = convert(image)?.bytes()?.to_vec();
        let file = start + images::extension(&bytes)?;
        self.files.insert(file.clone(), bytes);
        Some(file)
    }

    /// Each is the same for every asset.
    pub fn add_scripts(&mut self, scripts: impl IntoIterator<Item = (&'static str, String)>) {
        for (file, text) in scripts {
            self.scripts.push(file);
            self.files.insert(file.to_owned(), text.into());
        }
    }

    /// Its textures go beside it, once for all levels.
    pub fn add_glb(&mut self, ending: &str, asset: &Asset) -> Result<String, Invalid> {
        self.add_glb_as(&format!("{}{ending}", self.stem), asset)
    }

    pub fn add_glb_as(&mut self, file: &str, asset: &Asset) -> Result<String, Invalid> {
        let mut links = Links { images: vec![None; asset.scene().images.len()], ..Links::of_export() };
        for image in LevelFormat::Glb.images_used(asset) {
            links.images[image] = self.add_texture(&asset.scene().images[image], |own| Some(own.clone()));
        }
        self.files.insert(file.to_owned(), LevelFormat::Glb.write(asset, &links)?);
        Ok(file.to_owned())
    }

    pub fn add(&mut self, ending: &str, bytes: Vec<u8>) -> String {
        let file = format!("{}{ending}", self.stem);
        self.files.insert(file.clone(), bytes);
        file
    }
}
