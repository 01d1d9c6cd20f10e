//! The other files that a mesh file names, and what went wrong in finding them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use lodscope_asset::{Image, images};
use lodscope_base::error::{FileError, Invalid, ensure, invalid};
use lodscope_base::files;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The file extensions that glTF's specification gives for buffers.
const BUFFER_EXTENSIONS: [&str; 3] = ["bin", "glbin", "glbuf"];

/// One search for a side file.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Lookup {
    /// As the asset names it.
    pub reference: String,
    /// The folder that the search started in, relative to the mesh. Absent for the mesh's own.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub from: String,
    /// Relative to the mesh. Absent if it is missing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub found: Option<String>,
}

impl Lookup {
    pub fn found_path(&self, mesh: &Path) -> Option<PathBuf> {
        Some(files::resolve(files::folder_of(mesh), self.found.as_ref()?))
    }

    /// Where the file was found, or else where its reference leads.
    pub fn expected_path(&self, mesh: &Path) -> PathBuf {
        let as_written = || files::resolve(&files::resolve(files::folder_of(mesh), &self.from), &self.reference);
        self.found_path(mesh).unwrap_or_else(as_written)
    }
}

/// Tells whether a mesh file would be read as it was before, without parsing it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Fingerprint {
    /// BLAKE3, of the file and every side file.
    pub hash: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub side_files: Vec<Lookup>,
}

impl Fingerprint {
    /// Fingerprints a mesh by repeating an earlier read's searches. If the hash is unchanged, a new read would make the
    /// same searches.
    pub fn take(mesh: &Path, lookups: &[Lookup]) -> Result<Self, FileError> {
        let mut side = SideFiles::new(mesh, &files::read(mesh)?);
        for Lookup { reference, from, .. } in lookups {
            // Ignore the error: a missing file shows in the fingerprint.
            _ = side.read(&files::resolve(files::folder_of(mesh), from), reference);
        }
        Ok(side.fingerprint())
    }
}

pub(crate) struct SideFiles {
    folder: PathBuf,
    hasher: blake3::Hasher,
    lookups: IndexSet<Lookup>,
    /// A cache of the files read, since one file may be named any number of times.
    read: IndexMap<PathBuf, Arc<[u8]>>,
    /// Why the asset is refused.
    refusal: Option<Invalid>,
    warnings: Vec<String>,
    /// If the geometry is compressed, the size of the mesh file and its buffers.
    pub compressed_bytes: Option<usize>,
}

impl SideFiles {
    pub(crate) fn new(mesh: &Path, bytes: &[u8]) -> Self {
        let mut hasher = blake3::Hasher::new();
        hasher.update(bytes);
        Self {
            folder: files::folder_of(mesh).to_owned(),
            hasher,
            lookups: IndexSet::new(),
            read: IndexMap::new(),
            refusal: None,
            warnings: Vec::new(),
            compressed_bytes: None,
        }
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    pub(crate) fn warn(&mut self, warning: String) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// Looks where `reference` leads from `folder`, then for its bare file name. A path from the artist's machine often
    /// names a file that was sent along beside the mesh.
    pub(crate) fn find(&self, folder: &Path, reference: &str) -> Option<PathBuf> {
        let reference = reference.replace('\\', "/");
        let as_written = (!files::is_remote(&reference)).then(|| any_case(folder, &reference)).flatten();
        let name = reference.rsplit('/').next()?;
        let nearby = [name.to_owned(), format!("textures/{name}")];
        as_written.or_else(|| {
            [folder, &self.folder].iter().find_map(|folder| nearby.iter().find_map(|name| any_case(folder, name)))
        })
    }

    fn read(&mut self, folder: &Path, reference: &str) -> Result<(PathBuf, Arc<[u8]>), Invalid> {
        let path = self.find(folder, reference);
        let from = if folder == self.folder { String::new() } else { files::relative(&self.folder, folder) };
        let found = path.as_ref().map(|path| files::relative(&self.folder, path));
        self.lookups.insert(Lookup { reference: reference.to_owned(), from, found });
        let path = path.ok_or_else(|| invalid!("\"{reference}\" is missing"))?;
        let real = files::real(&path);
        if let Some(bytes) = self.read.get(&real) {
            return Ok((path, bytes.clone()));
        }
        let bytes: Arc<[u8]> =
            files::read(&path).map_err(|error| invalid!("\"{reference}\" cannot be read: {}", error.cause))?.into();
        self.hasher.update(blake3::hash(&bytes).as_bytes());
        self.read.insert(real, bytes.clone());
        Ok((path, bytes))
    }

    /// Whether a file exists. The search is recorded, so that a chain goes stale when the answer changes.
    pub(crate) fn exists(&mut self, folder: &Path, reference: &str) -> bool {
        self.read(folder, reference).is_ok()
    }

    /// Where a reference leads, if that is outside the mesh's folder once links are followed.
    fn find_outside(&self, reference: &str) -> Option<PathBuf> {
        self.find(&self.folder, reference).filter(|path| !files::real(path).starts_with(files::real(&self.folder)))
    }

    /// Reads a glTF buffer. Its bytes end up in the levels, so a file outside the mesh's folder must clearly be a
    /// buffer.
    pub(crate) fn buffer(&mut self, reference: &str, length: usize) -> Result<Arc<[u8]>, Invalid> {
        let folder = self.folder.clone();
        let Some(path) = self.find_outside(reference) else { return Ok(self.read(&folder, reference)?.1) };
        let refusal = |cause: &str| format!("\"{reference}\" is outside the asset's folder, and is not read: {cause}");
        ensure!(is_named_as(&path, &BUFFER_EXTENSIONS), "{}", refusal("it is not a .bin file"));
        let (_, bytes) = self.read(&folder, reference)?;
        // Writers pad a buffer to four bytes.
        ensure!(bytes.len() < length.saturating_add(4), "{}", refusal("it is longer than the buffer"));
        let is_text = !bytes.contains(&0) && str::from_utf8(&bytes).is_ok();
        ensure!(!is_text, "{}", refusal("it holds text"));
        Ok(bytes)
    }

    /// Reads a material library or a USD layer. Its contents end up in the levels, so a file outside the mesh's folder
    /// must have one of `extensions`.
    pub(crate) fn named_file(&mut self, reference: &str, extensions: &[&str]) -> Result<(PathBuf, Arc<[u8]>), Invalid> {
        let is_foreign = self.find_outside(reference).is_some_and(|path| !is_named_as(&path, extensions));
        ensure!(
            !is_foreign,
            "\"{reference}\" is outside the asset's folder, and is not read: it is not a .{} file",
            extensions[0]
        );
        self.read(&self.folder.clone(), reference)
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
        let extension = images::extension(bytes);
        // These formats are converted on import, and left out if that fails. Other formats are checked when they are
        // used.
        if matches!(extension, Some("bmp" | "tga" | "webp"))
            && self.refusal.is_none()
            && let Err(error) = images::decode(bytes, drop)
        {
            self.warn(format!("Texture \"{name}\" does not decode: {error}"));
        }
        extension.is_some()
    }

    /// Reads a texture. A missing or unknown one is only a warning, since the mesh is still worth opening.
    pub(crate) fn image(&mut self, folder: &Path, reference: &str) -> Image {
        match self.read(folder, reference) {
            Ok((path, bytes)) if self.is_image(reference, &bytes) => return Image::file(path, bytes),
            Ok(_) => self.warn(format!("Texture \"{reference}\" is not an image that lodscope knows.")),
            Err(cause) => self.warn(format!("Texture {cause}.")),
        }
        Image::missing(reference)
    }

    pub(crate) fn embedded_image(&mut self, name: String, bytes: &[u8]) -> Image {
        if self.is_image(&name, bytes) {
            return Image::embedded(&name, bytes);
        }
        self.warn(format!("Embedded texture \"{name}\" is not an image that lodscope knows."));
        Image::missing(&name)
    }

    fn fingerprint(&self) -> Fingerprint {
        Fingerprint {
            hash: self.hasher.finalize().to_hex().to_string(),
            side_files: self.lookups.iter().cloned().collect(),
        }
    }

    /// The fingerprint and the warnings, or the reason that the asset is refused.
    pub(crate) fn finish(self) -> Result<(Fingerprint, Vec<String>), Invalid> {
        let fingerprint = self.fingerprint();
        self.refusal.map_or(Ok((fingerprint, self.warnings)), Err)
    }
}

/// Whether a path and its link target both have one of `extensions`. A target with no extension passes too, as in a
/// content-addressed store.
fn is_named_as(path: &Path, extensions: &[&str]) -> bool {
    let target = files::extension(&files::real(path));
    extensions.contains(&files::extension(path).as_str())
        && (target.is_empty() || extensions.contains(&target.as_str()))
}

/// Finds a file in any letter case. Assets made on Windows ignore case, and must bake the same on a Linux server.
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
