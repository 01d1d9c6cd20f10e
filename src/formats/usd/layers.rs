//! The files of a stage. Each is read through [`SideFiles`], which hashes it and applies its rules on paths.

use std::cell::RefCell;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use lodscope_asset::Image;
use lodscope_asset::limits::within;
use lodscope_base::error::{Invalid, invalid};
use lodscope_base::files;
use openusd::ar::{self, ResolvedPath, Resolver};
use openusd::sdf::Value;

use super::damage::{require_sound_counts, unless_damaged};
use crate::side_files::SideFiles;

pub(crate) const EXTENSIONS: [&str; 4] = ["usd", "usda", "usdc", "usdz"];
const BINARY_SIGNATURE: &[u8] = b"PXR-USDC";
const PACKAGE_SIGNATURE: &[u8] = b"PK";
/// The deepest nesting of brackets or prims. The text parser recurses once for each level.
pub(super) const MAX_DEPTH: usize = 200;
/// Limits a package entry's expansion. A USDZ should not be compressed at all.
const MAX_UNPACKED_PER_BYTE: u64 = 200;

#[derive(Clone)]
pub(super) struct Layers {
    pub root: PathBuf,
    root_bytes: Arc<[u8]>,
    pub side: Rc<RefCell<SideFiles>>,
}

pub(super) fn is_layer(path: &str) -> bool {
    EXTENSIONS.contains(&files::extension(path.trim_end_matches(']').as_ref()).as_str())
}

/// The package and the entry, for a path such as `car.usdz[paint.png]`.
fn in_package(path: &str) -> Option<(&str, &str)> {
    let end = path.to_ascii_lowercase().find(".usdz[")? + ".usdz".len();
    Some((&path[..end], path[end + 1..].strip_suffix(']')?))
}

impl Layers {
    pub(super) fn new(path: &Path, bytes: &[u8], side: SideFiles) -> Self {
        Self { root: files::absolute(path), root_bytes: bytes.into(), side: Rc::new(side.into()) }
    }

    /// A path relative to the root layer's folder, so that a manifest holds no path that is specific to one machine.
    pub(super) fn reference(&self, path: &str) -> String {
        if files::is_remote(path) {
            path.to_owned()
        } else {
            files::relative(files::folder_of(&self.root), path.as_ref())
        }
    }

    /// A file's resolved path and its bytes.
    fn read(&self, path: &str) -> Result<(String, Arc<[u8]>), Invalid> {
        if let Some((package, entry)) = in_package(path) {
            let (package, bytes) = self.read(package)?;
            let unpack = || {
                let mut archive = zip::ZipArchive::new(Cursor::new(&bytes))?;
                let (mut unpacked, max_bytes) = (Vec::new(), bytes.len() as u64 * MAX_UNPACKED_PER_BYTE);
                archive.by_name(entry)?.take(max_bytes).read_to_end(&mut unpacked)?;
                if unpacked.len() as u64 == max_bytes { Err(io::Error::other("it is too large")) } else { Ok(unpacked) }
            };
            let unpacked = unpack().map_err(|error: io::Error| invalid!("\"{entry}\" cannot be unpacked: {error}"))?;
            return Ok((format!("{package}[{entry}]"), unpacked.into()));
        }
        if Path::new(path) == self.root {
            return Ok((path.to_owned(), self.root_bytes.clone()));
        }
        let (found, bytes) = self.side.borrow_mut().named_file(&self.reference(path), &EXTENSIONS)?;
        Ok((files::absolute(&found).to_string_lossy().into_owned(), bytes))
    }

    pub(super) fn image(&self, path: &str) -> Image {
        let Some((_, entry)) = in_package(path) else {
            let mut side = self.side.borrow_mut();
            let folder = side.folder().to_owned();
            return side.image(&folder, &self.reference(path));
        };
        let read = self.read(path);
        let mut side = self.side.borrow_mut();
        match read {
            Ok((_, bytes)) => side.embedded_image(files::name(entry.as_ref()).into_owned(), &bytes),
            Err(cause) => {
                side.warn(format!("Texture {cause}."));
                Image::missing(entry)
            }
        }
    }
}

impl Resolver for Layers {
    fn create_identifier(&self, path: &str, anchor: Option<&ResolvedPath>) -> String {
        let path = path.replace('\\', "/");
        if path.is_empty() || files::is_remote(&path) {
            return path;
        }
        match anchor {
            Some(anchor) if let Some((package, entry)) = in_package(&anchor.to_string_lossy()) => {
                // Resolve an entry's name as if the package were the root folder.
                let inside = files::absolute(&Path::new("/").join(files::folder_of(entry.as_ref())).join(&path));
                format!("{package}[{}]", files::relative("/".as_ref(), &inside))
            }
            _ => {
                let folder = files::folder_of(anchor.map_or(&self.root, |anchor| anchor));
                files::absolute(&folder.join(path)).to_string_lossy().into_owned()
            }
        }
    }

    /// A texture is not looked for until a material needs it.
    fn resolve(&self, path: &str) -> Option<ResolvedPath> {
        Some(ResolvedPath::new(if is_layer(path) { self.read(path).ok()?.0 } else { path.to_owned() }))
    }

    fn resolve_for_new_asset(&self, _: &str) -> Option<ResolvedPath> {
        None
    }

    fn open_asset(&self, path: &ResolvedPath) -> io::Result<Box<dyn ar::Asset>> {
        let read = || {
            let (_, bytes) = self.read(&path.to_string_lossy())?;
            if bytes.starts_with(BINARY_SIGNATURE) {
                require_sound_counts(&bytes)?;
            }
            if bytes.starts_with(BINARY_SIGNATURE) || bytes.starts_with(PACKAGE_SIGNATURE) {
                return Ok(bytes.to_vec());
            }
            let text = files::text(&bytes).replace("\r\n", "\n").replace('\r', "\n");
            within(nesting(&text), "brackets one inside another", MAX_DEPTH)?;
            // openusd allows nothing after the header's version, not even a space.
            let (header, rest) = text.split_once('\n').unwrap_or((&text, ""));
            Ok(format!("{}\n{rest}", header.trim_end()).into_bytes())
        };
        Ok(Box::new(Cursor::new(read().map_err(|cause: Invalid| io::Error::other(cause.0))?)))
    }
}

fn nesting(text: &str) -> usize {
    let step = |depth: &mut usize, letter: u8| {
        *depth = match letter {
            b'{' | b'(' | b'[' => *depth + 1,
            b'}' | b')' | b']' => depth.saturating_sub(1),
            _ => *depth,
        };
        Some(*depth)
    };
    text.bytes().scan(0, step).max().unwrap_or(0)
}

/// The layers that a USD file refers to, under any variant, without composing it. Empty for any other file.
pub fn layers_named_by(path: &Path) -> Vec<PathBuf> {
    let bytes = is_layer(&path.to_string_lossy()).then(|| files::read(path).ok()).flatten().unwrap_or_default();
    let named = match bytes.starts_with(BINARY_SIGNATURE) {
        true => unless_damaged(|| require_sound_counts(&bytes).ok().and_then(|()| named_in_binary(path)))
            .flatten()
            .unwrap_or_default(),
        false if bytes.starts_with(PACKAGE_SIGNATURE) => Vec::new(),
        false => {
            // Paths stand between `@` marks. Skip `asset` values, such as the file's own name, which bring in no layer.
            let text = files::text(&bytes);
            let lines = text
                .lines()
                .filter(|line| line.contains('@') && !line.trim_start().starts_with('#') && !line.contains("asset "));
            lines.flat_map(|line| line.split('@')).filter(|part| is_layer(part)).map(str::to_owned).collect()
        }
    };
    named.iter().filter(|name| !name.is_empty()).map(|name| files::resolve(files::folder_of(path), name)).collect()
}

fn named_in_binary(path: &Path) -> Option<Vec<String>> {
    let (layer, mut named) = (openusd::usdc::read_file(path).ok()?, Vec::new());
    for spec in layer.spec_paths() {
        for field in ["subLayers", "references", "payload"] {
            match layer.try_field(&spec, field).ok()?.as_deref() {
                Some(Value::StringVec(paths)) => named.extend(paths.iter().cloned()),
                Some(Value::ReferenceListOp(list)) => {
                    named.extend(list.iter().map(|reference| reference.asset_path.clone()))
                }
                Some(Value::PayloadListOp(list)) => named.extend(list.iter().map(|payload| payload.asset_path.clone())),
                Some(Value::Payload(payload)) => named.push(payload.asset_path.clone()),
                _ => {}
            }
        }
    }
    Some(named)
}
