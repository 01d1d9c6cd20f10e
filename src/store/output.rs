//! The files that a chain becomes, and the manifest that describes them.

use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use crate::asset::{Counts, Image};
use crate::bake::{Chain, Source};
use crate::error::{Invalid, invalid};
use crate::formats::{Links, images};
use crate::manifest::{self, Bounds, BuiltFrom, LevelRecord, Manifest, Origin, WrittenFile};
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

/// `is_free` tells whether a file may be written without harming another.
pub fn output(
    source: &Source,
    tuning: &Tuning,
    chain: &Chain,
    manifest_path: &Path,
    is_free: impl Fn(&WrittenFile) -> bool,
) -> Result<Output, Invalid> {
    let (folder, stem, format) = (files::folder_of(manifest_path), super::stem(manifest_path), tuning.bake.format);
    let asset = source.asset();
    // An OBJ names its library on a line of space-separated names.
    let material_library = format!("{}_LOD.mtl", stem.replace(char::is_whitespace, "_"));
    let mut links = Links { images: vec![None; asset.scene().images.len()], material_library };
    let mut side_files = Vec::new();
    if !chain.links.is_empty() {
        for index in format.images_used(asset) {
            let image = &asset.scene().images[index];
            links.images[index] = place_image(image, &source.import.path, folder, &stem, &is_free, &mut side_files);
        }
        side_files.extend(
            format.material_library(asset, &links).map(|bytes| OutputFile::new(links.material_library.clone(), bytes)),
        );
    }
    let level_files = chain.links.par_iter().enumerate().map(|(index, link)| {
        let name = format!("{stem}_LOD{}.{}", index + 1, format.extension());
        Ok(OutputFile::new(name, format.write(&link.level.asset, &links)?))
    });
    let level_files: Vec<_> = level_files.collect::<Result<_, Invalid>>()?;

    let source_file = files::relative(folder, &source.import.path);
    let manifest = Manifest {
        version: manifest::VERSION,
        levels: level_records(source, tuning, chain, &source_file, &level_files)?,
        source: source_file,
        bake: tuning.bake.clone(),
        selection: tuning.selection.clone(),
        built_from: Some(BuiltFrom {
            source_hash: source.import.hash.clone(),
            settings_hash: tuning.bake.hash(),
            quality: "preview".to_owned(),
            tool: concat!("lodscope ", env!("CARGO_PKG_VERSION")).to_owned(),
            simplifier: simplify::VERSION.to_owned(),
            ..BuiltFrom::default()
        }),
        bounds: Some(Bounds { center: source.bounds.center.into(), radius: source.bounds.radius, ..Bounds::default() }),
        textures: links.images.into_iter().flatten().collect::<indexmap::IndexSet<_>>().into_iter().collect(),
        skipped: chain.skipped.clone(),
        side_files: side_files.iter().map(|file| file.written.clone()).collect(),
        unknown: Default::default(),
    };
    Ok(Output { manifest, files: side_files.into_iter().chain(level_files).collect() })
}

fn level_records(
    source: &Source,
    tuning: &Tuning,
    chain: &Chain,
    source_file: &str,
    files: &[OutputFile],
) -> Result<Vec<LevelRecord>, Invalid> {
    let surface_errors = chain.errors().ok_or_else(|| invalid!("the levels have not been measured"))?;
    let selector = tuning.selection.selector(surface_errors.clone(), source.bounds.radius);
    let record = |file: &str, Counts { triangles, vertices, draw_calls }| LevelRecord {
        file: file.to_owned(),
        triangles,
        vertices,
        draw_calls,
        ..LevelRecord::default()
    };
    let baked = chain.links.iter().zip(files).enumerate().map(|(index, (link, file))| {
        let switch = selector.switches()[index + 1];
        LevelRecord {
            origin: Some(Origin::Baked),
            request: Some(link.request),
            hash: Some(file.written.hash.clone()),
            surface_error: surface_errors[index],
            error: selector.errors()[index + 1],
            refine_distance: switch.refine_distance,
            coarsen_distance: switch.coarsen_distance,
            screen_coverage: Some(switch.screen_coverage),
            missed: link.level.missed(),
            ..record(&file.written.file, link.level.counts)
        }
    });
    Ok([record(source_file, source.counts)].into_iter().chain(baked).collect())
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
