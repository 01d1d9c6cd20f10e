//! The other files that a mesh file names, and what went wrong in finding them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;

use super::images;
use crate::asset::Image;
use crate::error::{Invalid, invalid};
use crate::files;

pub struct SideFiles {
    folder: PathBuf,
    hasher: blake3::Hasher,
    /// What has been read, since one file may be named any number of times.
    read: IndexMap<PathBuf, (PathBuf, Arc<[u8]>)>,
    /// Why the asset is refused.
    refusal: Option<Invalid>,
    warnings: Vec<String>,
}

impl SideFiles {
    pub fn new(mesh: &Path, bytes: &[u8]) -> Self {
        let mut hasher = blake3::Hasher::new();
        hasher.update(bytes);
        Self {
            folder: files::folder_of(mesh).to_owned(),
            hasher,
            read: IndexMap::new(),
            refusal: None,
            warnings: Vec::new(),
        }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn warn(&mut self, warning: String) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// Looks where `reference` leads from `folder`, then for its bare name: a path from the artist's own machine
    /// often names a file that was sent along beside the mesh.
    pub fn find(&self, folder: &Path, reference: &str) -> Option<PathBuf> {
        let reference = reference.replace('\\', "/");
        let as_written = (!files::is_remote(&reference)).then(|| any_case(folder, &reference)).flatten();
        let name = reference.rsplit('/').next()?;
        let nearby = [name.to_owned(), format!("textures/{name}")];
        as_written.or_else(|| {
            [folder, &self.folder].iter().find_map(|folder| nearby.iter().find_map(|name| any_case(folder, name)))
        })
    }

    pub fn read(&mut self, folder: &Path, reference: &str) -> Result<(PathBuf, Arc<[u8]>), Invalid> {
        let path = self.find(folder, reference).ok_or_else(|| invalid!("\"{reference}\" is missing"))?;
        let real = files::real(&path);
        if let Some((_, bytes)) = self.read.get(&real) {
            return Ok((path, bytes.clone()));
        }
        let bytes: Arc<[u8]> =
            files::read(&path).map_err(|error| invalid!("\"{reference}\" cannot be read: {}", error.cause))?.into();
        self.hasher.update(blake3::hash(&bytes).as_bytes());
        self.read.insert(real, (path.clone(), bytes.clone()));
        Ok((path, bytes))
    }

    fn is_image(&mut self, name: &str, bytes: &[u8]) -> bool {
        if let Some([width, height]) =
            images::size_px(bytes).filter(|size| size.iter().any(|&side| side > images::MAX_SIDE_PX))
        {
            self.refusal = Some(invalid!(
                "texture \"{name}\" is {width} by {height} pixels, and the limit is {} a side",
                images::MAX_SIDE_PX
            ));
        }
        images::extension(bytes).is_some()
    }

    /// A texture that cannot be had is a warning: the mesh is still worth opening.
    pub fn image(&mut self, folder: &Path, reference: &str) -> Image {
        match self.read(folder, reference) {
            Ok((path, bytes)) if self.is_image(reference, &bytes) => return Image::File { path, bytes },
            Ok(_) => self.warn(format!("Texture \"{reference}\" is not an image that lodscope knows.")),
            Err(cause) => self.warn(format!("Texture {cause}.")),
        }
        Image::Missing { reference: reference.to_owned() }
    }

    pub fn embedded_image(&mut self, name: String, bytes: &[u8]) -> Image {
        if self.is_image(&name, bytes) {
            return Image::Embedded { name, bytes: bytes.into() };
        }
        self.warn(format!("Embedded texture \"{name}\" is not an image that lodscope knows."));
        Image::Missing { reference: name }
    }

    /// The hash of all that was read, the side files' paths, and the warnings.
    pub fn finish(self) -> Result<(String, Vec<PathBuf>, Vec<String>), Invalid> {
        let paths = self.read.into_values().map(|(path, _)| path).collect();
        self.refusal.map_or(Ok((self.hasher.finalize().to_hex().to_string(), paths, self.warnings)), Err)
    }
}

/// Assets made on Windows name files in whatever letter case, and must bake the same on a Linux server.
fn any_case(folder: &Path, reference: &str) -> Option<PathBuf> {
    let exact = folder.join(reference);
    if exact.is_file() {
        return Some(exact);
    }
    let step = |folder: PathBuf, name: &str| {
        if folder.join(name).exists() {
            return Some(folder.join(name));
        }
        let names = std::fs::read_dir(Path::new(".").join(&folder)).ok()?.flatten().map(|entry| entry.file_name());
        names.filter(|found| found.eq_ignore_ascii_case(name)).min().map(|found| folder.join(found))
    };
    reference.split('/').try_fold(folder.to_owned(), step).filter(|path| path.is_file())
}
