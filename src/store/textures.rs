//! Where levels find their images.
//!
//! Levels beside their source use its texture files. Another folder gets copies, so that it can be shipped alone.

use std::path::Path;
use std::sync::Arc;

use foldhash::HashMap;
use lodscope_asset::{Image, images};
use lodscope_base::files;

use super::names;
use super::ownership::{Occupant, Ownership, Record};
use super::transaction::OutputFile;
use crate::manifest::WrittenFile;

/// A file that a chain needs in its folder, and what is at that place now.
pub(crate) struct PlacedFile {
    pub file: OutputFile,
    pub occupant: Occupant,
}

/// Whether levels in `folder` may refer to one of the mesh's files where it is: beside the mesh, or inside the folder.
pub(crate) fn is_within_reach(folder: &Path, mesh: &Path, file: &Path) -> bool {
    files::real(folder) == files::real(files::folder_of(mesh)) || files::stays_inside(&files::relative(folder, file))
}

pub(crate) struct Textures<'a> {
    mesh: &'a Path,
    manifest_path: &'a Path,
    ownership: &'a Ownership<'a>,
    /// The user's files that the previous save of the chain used.
    borrowed: &'a [WrittenFile],
    placed: Vec<PlacedFile>,
    /// The path of each image, by the hash of its contents, so that an image is stored once however many levels use it.
    references: HashMap<String, String>,
}

impl<'a> Textures<'a> {
    pub(crate) fn new(
        mesh: &'a Path,
        manifest_path: &'a Path,
        ownership: &'a Ownership,
        borrowed: &'a [WrittenFile],
    ) -> Self {
        Self { mesh, manifest_path, ownership, borrowed, placed: Vec::new(), references: HashMap::default() }
    }

    pub(crate) fn into_files(self) -> Vec<PlacedFile> {
        self.placed
    }

    /// The path by which levels refer to an image. Adds a file if the image is embedded or out of reach. None if it is
    /// missing.
    pub(crate) fn reference(&mut self, image: &Image) -> Option<String> {
        let bytes = image.bytes()?;
        let folder = files::folder_of(self.manifest_path);
        if let Some(path) = image.path().filter(|path| is_within_reach(folder, self.mesh, path)) {
            return Some(files::relative(folder, path));
        }
        let hash = image.key()?.to_string();
        if let Some(known) = self.references.get(&hash) {
            return Some(known.clone());
        }
        let placed = match image.path() {
            Some(path) => self.copy(path, bytes, &hash),
            None => self.extract(&image.name(), bytes, &hash)?,
        };
        let reference = placed.file.written.file.clone();
        self.references.insert(hash, reference.clone());
        self.placed.push(placed);
        Some(reference)
    }

    /// Whether a name is in use, ignoring letter case as Windows and macOS do.
    fn is_taken(&self, name: &str) -> bool {
        self.placed.iter().any(|known| known.file.written.file.eq_ignore_ascii_case(name))
    }

    fn place(
        &self,
        file: String,
        bytes: &Arc<[u8]>,
        hash: &str,
        wants_the_same: impl Fn(&Record) -> bool,
    ) -> PlacedFile {
        let written = WrittenFile { file, hash: hash.to_owned() };
        let occupant = self.ownership.occupant(&written, wants_the_same);
        PlacedFile { file: OutputFile { written, bytes: bytes.clone() }, occupant }
    }

    /// Copies a texture to the same relative path that it has from the mesh, so that the levels have the same bytes in
    /// any folder. If other contents hold that name, a hash is added to it. Chains with the same texture share either
    /// copy.
    fn copy(&self, path: &Path, bytes: &Arc<[u8]>, hash: &str) -> PlacedFile {
        let from_mesh = files::relative(files::folder_of(self.mesh), path);
        let is_below_mesh = files::stays_inside(&from_mesh);
        let usual = if is_below_mesh { from_mesh } else { format!("textures/{}", files::name(path)) };
        let ending =
            Path::new(&usual).extension().map(|extension| format!(".{}", extension.display())).unwrap_or_default();
        let by_contents = format!("{}_{}{ending}", &usual[..usual.len() - ending.len()], &hash[..8]);
        let by_contents = self.place(by_contents, bytes, hash, |_| false);
        // Textures from outside the mesh's folder may share a name, and shards cannot agree on which gets it.
        if !is_below_mesh || self.is_taken(&usual) {
            return by_contents;
        }
        let is_borrowed = self.borrowed.iter().any(|known| known.file == usual);
        let original = files::named(path);
        let usual = self.place(usual, bytes, hash, |other| self.ownership.is_in_run(other) && other.uses(&original));
        match (&usual.occupant, &by_contents.occupant) {
            (Occupant::Same | Occupant::Altered, _) => usual,
            // The levels have been using the user's file, so report a conflict and let the user choose.
            (Occupant::Foreign, _) if is_borrowed => usual,
            (_, Occupant::Same) | (Occupant::UsedBy(_) | Occupant::Foreign, _) => by_contents,
            (Occupant::Nothing | Occupant::Replaceable, _) => usual,
        }
    }

    fn extract(&self, name: &str, bytes: &Arc<[u8]>, hash: &str) -> Option<PlacedFile> {
        let last_step = name.rsplit(['/', '\\']).next().unwrap_or_default();
        let base = Path::new(last_step).file_stem().unwrap_or_default().to_string_lossy();
        let base: String =
            base.chars().take(60).map(|c| if c.is_alphanumeric() || c == '-' { c } else { '_' }).collect();
        let folder = names::texture_folder(&names::family(self.manifest_path));
        let extension = images::extension(bytes)?;
        let numbered = |number: usize| match number {
            1 => format!("{folder}{base}.{extension}"),
            _ => format!("{folder}{base}_{number}.{extension}"),
        };
        let file = (1..).map(numbered).find(|file| !self.is_taken(file))?;
        Some(self.place(file, bytes, hash, |_| false))
    }
}
