//! How a mesh file says that lodscope wrote it.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use lodscope_base::files;
use serde::Deserialize;
use serde_json::Value;

pub(crate) const OBJ_SIGNATURE: &str = "# lodscope\n";
const GENERATOR: &str = "lodscope";
const EXPORT_GENERATOR: &str = "lodscope export";
/// An FBX names its creator in its header, as a string of 8 bytes.
const FBX_CREATOR: &[u8] = b"CreatorS\x08\0\0\0lodscope";
const FBX_HEADER_BYTES: u64 = 2048;
const USD_HEADER_BYTES: u64 = 64;
/// The GLB header and the header of its JSON chunk.
const GLB_HEADER_BYTES: usize = 20;

#[derive(Debug, Clone, PartialEq)]
pub struct Signature {
    /// False for a level, a sample or a file of clusters.
    pub is_export: bool,
    /// A GLB's top-level `extras`.
    pub extras: Value,
}

pub(crate) fn generator(is_export: bool) -> &'static str {
    if is_export { EXPORT_GENERATOR } else { GENERATOR }
}

/// Reads a file's signature, but not its geometry. None unless lodscope wrote the file.
pub fn signature(path: &Path) -> Option<Signature> {
    let mut file = path.is_file().then(|| File::open(path).ok())??;
    let mut head = |length: u64| {
        let mut bytes = Vec::new();
        file.by_ref().take(length).read_to_end(&mut bytes).ok().map(|_| bytes)
    };
    let plain = |is_export| Signature { is_export, extras: Value::Null };
    match files::extension(path).as_str() {
        "obj" => {
            // Git may have changed the line ending.
            let start = head(OBJ_SIGNATURE.len() as u64)?;
            (start.trim_ascii_end() == OBJ_SIGNATURE.trim_end().as_bytes()).then(|| plain(false))
        }
        "fbx" => head(FBX_HEADER_BYTES)?.windows(FBX_CREATOR.len()).any(|run| run == FBX_CREATOR).then(|| plain(true)),
        "usda" => {
            let start = files::text(&head(USD_HEADER_BYTES)?).replace('\r', "");
            start.starts_with(&format!("#usda 1.0\n(\ndoc = \"{EXPORT_GENERATOR}\"")).then(|| plain(true))
        }
        "glb" => of_glb(file),
        _ => None,
    }
}

fn of_glb(mut file: File) -> Option<Signature> {
    #[derive(Deserialize)]
    struct Document {
        asset: Value,
        #[serde(default)]
        extras: Value,
    }
    let mut header = [0; GLB_HEADER_BYTES];
    file.read_exact(&mut header).ok()?;
    let json_bytes = u32::from_le_bytes(*header[12..].first_chunk()?);
    let Document { asset, extras } = serde_json::from_reader(BufReader::new(file.take(json_bytes.into()))).ok()?;
    let is_export = [false, true].into_iter().find(|&is_export| asset["generator"] == generator(is_export))?;
    Some(Signature { is_export, extras })
}
