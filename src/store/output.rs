//! The files that a chain becomes, and the manifest that describes them.

use std::path::Path;
use std::sync::Arc;

use indexmap::IndexSet;
use rayon::prelude::*;

use super::records;
use crate::asset::Image;
use crate::bake::{Chain, Link, Made, Source};
use crate::error::{Invalid, invalid};
use crate::formats::{Links, images};
use crate::manifest::{self, Bounds, BuiltFrom, Manifest, WrittenFile};
use crate::settings::Tuning;
use crate::{files, simplify};

pub struct OutputFile {
    pub written: WrittenFile,
    pub bytes: Arc<[u8]>,
}

impl OutputFile {
    pub fn new(file: String, bytes: impl Into<Arc<[u8]>>) -> Self {
        let bytes = bytes.into();
        Self { written: WrittenFile { file, hash: files::hash(&bytes) }, bytes }
    }
}

pub struct Output {
    pub manifest: Manifest,
    pub files: Vec<OutputFile>,
}

pub fn hand_made(chain: &Chain) -> impl Iterator<Item = &Path> {
    chain
        .levels()
        .filter_map(|level| if let Made::File { path, .. } = &level.made { Some(path.as_path()) } else { None })
}

/// `is_free` tells whether a file may be written without harming another.
pub fn output(
    source: &Source,
    tuning: &Tuning,
    chain: &Chain,
    manifest_path: &Path,
    is_free: impl Fn(&WrittenFile) -> bool,
) -> Result<Output, Invalid> {
    let (folder, stem) = (files::folder_of(manifest_path), super::defaults::family(manifest_path));
    let written = || chain.links.iter().filter(|link| !matches!(link.level.made, Made::File { .. }));
    let is_billboard = |link: &Link| matches!(link.level.made, Made::Billboard);
    let mut side_files = Vec::new();
    // The other levels share the source's images.
    let [images, own_images] = [false, true].map(|of_billboard| {
        let mut places: Vec<Option<String>> = Vec::new();
        for link in written().filter(|link| is_billboard(link) == of_billboard) {
            let all = &link.level.asset.scene().images;
            places.resize(all.len(), None);
            for index in tuning.bake.format(link.request).images_used(&link.level.asset) {
                places[index] = places[index].take().or_else(|| {
                    place_image(&all[index], &source.import.path, folder, &stem, &is_free, &mut side_files)
                });
            }
        }
        places
    });
    let links = |link: &Link| {
        let (images, kind) = match link.level.cuts.drop_normal_maps {
            _ if is_billboard(link) => (&own_images, "_billboard"),
            true => (&images, "_flat"),
            false => (&images, ""),
        };
        // An OBJ names its library on a line of space-separated names.
        Links {
            images: images.clone(),
            material_library: format!("{}_LOD{kind}.mtl", stem.replace(char::is_whitespace, "_")),
        }
    };
    for (link, links) in written().map(|link| (link, links(link))) {
        if side_files.iter().all(|known| known.written.file != links.material_library) {
            let library = tuning.bake.format(link.request).material_library(&link.level.asset, &links);
            side_files.extend(library.map(|bytes| OutputFile::new(links.material_library, bytes)));
        }
    }
    let level_files = chain.links.par_iter().enumerate().map(|(index, link)| {
        if let Made::File { path, hash } = &link.level.made {
            return Ok((WrittenFile { file: files::relative(folder, path), hash: hash.clone() }, None));
        }
        let format = tuning.bake.format(link.request);
        // A hand-made level may have this number in its name, though it has another place in the chain.
        let [name, other_name] =
            ["", "_baked"].map(|mark| format!("{stem}_LOD{}{mark}.{}", index + 1, format.extension()));
        let is_taken = hand_made(chain).any(|path| files::real(path) == files::real(&folder.join(&name)));
        let file =
            OutputFile::new(if is_taken { other_name } else { name }, format.write(&link.level.asset, &links(link))?);
        Ok((file.written.clone(), Some(file)))
    });
    let (level_names, level_files): (Vec<_>, Vec<_>) =
        level_files.collect::<Result<Vec<_>, Invalid>>()?.into_iter().unzip();
    let tuning = &tuning.clone().with_files(|path| files::relative(folder, path).into());

    let source_file = files::relative(folder, &source.import.path);
    let unmeasured = || invalid!("the levels have not been measured");
    let selector = chain.selector(&tuning.selection, None, source.bounds.radius).ok_or_else(unmeasured)?;
    let mut manifest = Manifest {
        version: manifest::VERSION,
        levels: records::levels(source, chain, &selector, tuning.selection.mode, &source_file, &level_names)
            .ok_or_else(unmeasured)?,
        cull: selector.cull().map(records::switch),
        profile_switches: records::profiles(chain, &tuning.selection, source.bounds.radius),
        source: source_file,
        node: source.import.node.clone(),
        units: tuning.units.clone(),
        bake: tuning.bake.clone(),
        selection: tuning.selection.clone(),
        limits: Vec::new(),
        built_from: None,

        bounds: Some(Bounds { center: source.bounds.center.into(), radius: source.bounds.radius, ..Bounds::default() }),
        textures: images.into_iter().chain(own_images).flatten().collect::<IndexSet<_>>().into_iter().collect(),
        skipped: chain.skipped.clone(),
        side_files: side_files.iter().map(|file| file.written.clone()).collect(),
        unknown: Default::default(),
    };
    manifest.built_from = Some(BuiltFrom {
        source_hash: source.import.hash.clone(),
        settings_hash: tuning.bake.hash(),
        selection_hash: manifest.selection_hash(),
        results_hash: manifest.results_hash(),
        quality: chain.quality,
        tool: manifest::TOOL.to_owned(),
        simplifier: simplify::VERSION.to_owned(),
        unknown: Default::default(),
    });
    Ok(Output { manifest, files: side_files.into_iter().chain(level_files.into_iter().flatten()).collect() })
}

/// The path by which levels in `folder` reach an image, adding a file for it if they could not otherwise.
///
/// Levels beside their source use its texture files. Another folder gets copies, so that it can be shipped alone,
/// and under the same relative paths, so that the levels have the same bytes wherever they are written.
fn place_image(
    image: &Image,
    mesh: &Path,
    folder: &Path,
    stem: &str,
    is_free: &impl Fn(&WrittenFile) -> bool,
    side_files: &mut Vec<OutputFile>,
) -> Option<String> {
    let bytes = image.bytes()?;
    let mut as_in_source = None;
    if let Image::File { path, .. } = image {
        let (from_levels, from_source) = (files::relative(folder, path), files::relative(files::folder_of(mesh), path));
        if files::stays_inside(&from_levels) || from_levels == from_source {
            return Some(from_levels);
        }
        as_in_source = Some(from_source).filter(|path| files::stays_inside(path));
    }
    let name = image.name();
    let base = name
        .rsplit(['/', '\\'])
        .next()
        .and_then(|name| Path::new(name).file_stem())
        .unwrap_or_default()
        .to_string_lossy();
    let base: String = base.chars().take(60).map(|c| if c.is_alphanumeric() || c == '-' { c } else { '_' }).collect();
    let extension = images::extension(bytes)?;
    let own_names = (1..)
        .map(|n| format!("{stem}_textures/{base}{}.{extension}", if n > 1 { format!("_{n}") } else { String::new() }));

    let hash = files::hash(bytes);
    // Another asset in this folder may have a different texture by the same name.
    let shared_name = as_in_source.filter(|file| is_free(&WrittenFile { file: file.clone(), hash: hash.clone() }));
    let taken_by =
        |file: &str| side_files.iter().map(|known| &known.written).find(|known| known.file.eq_ignore_ascii_case(file));
    let file =
        shared_name.into_iter().chain(own_names).find(|file| taken_by(file).is_none_or(|known| known.hash == hash))?;
    if let Some(known) = taken_by(&file) {
        return Some(known.file.clone());
    }
    side_files.push(OutputFile { written: WrittenFile { file: file.clone(), hash }, bytes: bytes.clone() });
    Some(file)
}
