//! Mesh files in and out, one module for each format.

mod fbx;
mod gltf;
mod influences;
mod links;
mod maps;
mod names;
mod normals;
pub mod obj;
mod ply;
pub mod polygon;
mod repair;
mod side_files;
mod signature;
mod stl;
mod udim;
mod usd;

use std::path::{Path, PathBuf};

pub use fbx::write::{FbxChain, FbxSlot, Grouping, write as write_fbx};
pub use gltf::{quantised, uri};
pub use links::Links;
use lodscope_asset::{Asset, AssetBuilder, split};
use lodscope_base::error::{Cause, FileError, InFile, Invalid, invalid};
use lodscope_base::{files, human};
pub use repair::Repairs;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use side_files::SideFiles;
pub use side_files::{Fingerprint, Lookup};
pub use signature::signature;
pub use usd::{UsdChain, layers_named_by, write as write_usd};

/// The file extensions of the formats that can be read.
pub const EXTENSIONS: [&str; 11] = ["obj", "gltf", "glb", "vrm", "fbx", "ply", "stl", "usd", "usda", "usdc", "usdz"];

/// A mesh file as read.
#[derive(Debug, Clone)]
pub struct Import {
    pub path: PathBuf,
    /// The finest level, if the file holds several.
    pub asset: Asset,
    /// The coarser levels that the file holds.
    pub artist_levels: Vec<Asset>,
    /// Set if the import is one prop of the file, and not the whole file.
    pub node: Option<String>,
    /// If `node` is a top-level prop: its index among the file's props, and their count.
    pub prop_place: Option<[usize; 2]>,
    pub fingerprint: Fingerprint,
    pub warnings: Vec<String>,
    pub repairs: Repairs,
    /// If the geometry is compressed, the size of the file and its buffers.
    compressed_bytes: Option<usize>,
}

pub fn is_mesh(path: &Path) -> bool {
    EXTENSIONS.contains(&files::extension(path).as_str())
}

fn unknown_format() -> Invalid {
    invalid!("lodscope does not read this kind of file; it reads .{}", EXTENSIONS.join(", ."))
}

pub fn require_known_format(path: &Path) -> Result<(), FileError> {
    if is_mesh(path) { Ok(()) } else { Err(FileError::new(path, unknown_format())) }
}

pub fn read(path: &Path) -> Result<Import, FileError> {
    read_bytes(path, &files::read(path)?)
}

/// `path` gives the format, and the folder that side files are in.
pub fn read_bytes(path: &Path, bytes: &[u8]) -> Result<Import, FileError> {
    let mut side = SideFiles::new(path, bytes);
    let mut repairs = Repairs::default();
    let levels = |builder: AssetBuilder| split::levels(builder.finish()?);
    let read = match files::extension(path).as_str() {
        _ if bytes.is_empty() => Err(invalid!("the file is empty")),
        _ if bytes.starts_with(b"version https://git-lfs") => {
            Err(invalid!("this is a Git LFS pointer, not the mesh: run `git lfs pull`"))
        }
        "obj" => obj::read(bytes, &mut side, &mut repairs).and_then(levels),
        "gltf" | "glb" | "vrm" => gltf::read(bytes, &mut side, &mut repairs).and_then(levels),
        "fbx" => fbx::read(bytes, &mut side, &mut repairs).and_then(levels),
        "ply" => ply::read(bytes, &mut side, &mut repairs).and_then(levels),
        "stl" => stl::read(bytes).and_then(levels),
        other if usd::EXTENSIONS.contains(&other) => usd::read(path, bytes, &mut side, &mut repairs),
        _ => Err(unknown_format()),
    };
    let mut artist_levels = read.in_file(path)?;
    let asset = artist_levels.remove(0);
    artist_levels.retain(|level| level.counts().triangles > 0);
    let compressed_bytes = side.compressed_bytes;
    let (fingerprint, warnings) = side.finish().in_file(path)?;
    Ok(Import {
        path: path.to_owned(),
        asset,
        artist_levels,
        node: None,
        prop_place: None,
        fingerprint,
        warnings,
        repairs,
        compressed_bytes,
    })
}

impl Import {
    /// The mesh file, then its side files.
    pub fn files(&self) -> Vec<PathBuf> {
        let side_files = self.fingerprint.side_files.iter().filter_map(|lookup| lookup.found_path(&self.path));
        [self.path.clone()].into_iter().chain(side_files).collect()
    }

    /// A warning if a level's file is larger than its compressed source.
    pub fn size_warning(&self, level_bytes: usize) -> Option<String> {
        let advice = "Levels are written uncompressed, and some are larger files than this compressed source. \
                      A platform with \"compress\" has them compressed.";
        (level_bytes > self.compressed_bytes?).then(|| advice.to_owned())
    }

    /// The top-level nodes that could each have a chain of their own.
    pub fn props(&self) -> Vec<String> {
        split::props(&self.asset)
    }

    /// One of the file's props, or all of it for None.
    pub fn only(&self, node: Option<&str>) -> Result<Self, FileError> {
        let Some(node) = node else { return Ok(self.clone()) };
        let asset = split::prop(&self.asset, node).in_file(&self.path)?;
        let artist_levels = self.artist_levels.iter().map_while(|level| split::prop(level, node).ok()).collect();
        let props = self.props();
        let prop_place = props.iter().position(|prop| prop == node).map(|index| [index, props.len()]);
        let repairs = Repairs { stray_vertices: 0, ..self.repairs };
        Ok(Self { asset, artist_levels, node: Some(node.to_owned()), prop_place, repairs, ..self.clone() })
    }

    /// Fails if the file has no surface to measure, or if there is too little memory to measure it.
    pub fn require_surface(&self) -> Result<(), FileError> {
        self.require_memory(130, 0)?;
        let cause = match self.asset.counts().triangles {
            0 => "it has no triangles",
            _ if self.asset.area() == 0.0 => "none of its triangles has any area",
            _ => return Ok(()),
        };
        Err(FileError::new(&self.path, cause))
    }

    /// Tries an allocation up front, since one that fails later aborts the program without naming the file.
    /// `per_placed` and `per_stored` are the fewest bytes that the work needs for each placed and each stored triangle.
    pub fn require_memory(&self, per_placed: usize, per_stored: usize) -> Result<(), FileError> {
        let primitives = self.asset.meshes().iter().flat_map(|mesh| &mesh.primitives);
        let placed = self.asset.counts().triangles;
        let stored: usize = primitives.map(|primitive| primitive.indices().len() / 3).sum();
        let needed = placed * per_placed + stored.min(placed) * per_stored;
        let granted = std::hint::black_box(&mut Vec::<u8>::new()).try_reserve_exact(needed);
        granted.map_err(|_| FileError::new(&self.path, Cause::OutOfMemory { triangles: placed, bytes: needed }))
    }
}

/// The format of level files.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum LevelFormat {
    #[default]
    Glb,
    Obj,
}

impl LevelFormat {
    pub fn extension(self) -> &'static str {
        match self {
            Self::Glb => "glb",
            Self::Obj => "obj",
        }
    }

    pub fn write(self, asset: &Asset, links: &Links) -> Result<Vec<u8>, Invalid> {
        match self {
            Self::Glb => gltf::write(asset, links),
            Self::Obj => Ok(obj::write(asset, links).into_bytes()),
        }
    }

    /// The contents of [`Links::material_library`], if the levels need one.
    pub fn material_library(self, asset: &Asset, links: &Links) -> Option<Vec<u8>> {
        (self == Self::Obj && !asset.scene().materials.is_empty())
            .then(|| obj::write_library(asset, links).into_bytes())
    }

    /// The scene's images that files of this format refer to.
    pub fn images_used(self, asset: &Asset) -> Vec<usize> {
        match self {
            Self::Glb => gltf::images_used(asset),
            Self::Obj => obj::images_used(asset),
        }
    }

    /// What the asset has that this format cannot hold, as a message.
    pub fn losses(self, asset: &Asset) -> Option<String> {
        let (lost, other) = match self {
            Self::Glb => (obj::maps_unknown_to_gltf(asset), "OBJ"),
            Self::Obj => (obj::losses(asset), "GLB"),
        };
        let name = self.extension().to_uppercase();
        (!lost.is_empty())
            .then(|| format!("{name} levels leave out {}. {other} levels keep them.", human::listed(&lost)))
    }
}
