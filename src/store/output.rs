//! The files that a chain becomes, and the manifest that describes them.

use std::path::Path;

use indexmap::IndexSet;
use lodscope_asset::{Asset, Image, images};
use lodscope_bake::settings::{BakeSettings, Hint, Tuning};
use lodscope_bake::{Chain, ChainEntry, HandMadeFile, Source, settings};
use lodscope_base::error::{Invalid, invalid};
use lodscope_base::files;
use lodscope_formats::Links;
use lodscope_reduce::simplify;
use rayon::prelude::*;

use super::ownership::{Occupant, Ownership};
use super::stored::Stored;
use super::textures::{PlacedFile, Textures, is_within_reach};
use super::transaction::OutputFile;
use super::{names, records};
use crate::manifest;
use crate::manifest::{Bounds, BuiltFrom, HandMade, Manifest, PlatformRecord, SourceFacts, WrittenFile};

pub(crate) struct Output {
    pub manifest: Manifest,
    pub files: Vec<PlacedFile>,
}

/// The textures and material libraries that the levels share.
struct SharedFiles {
    /// How each level refers to the shared files.
    links: Vec<Links>,
    textures: Vec<PlacedFile>,
    libraries: Vec<OutputFile>,
}

fn shared_files(
    settings: &BakeSettings,
    chain: &Chain,
    family: &str,
    mut textures: Textures,
    is_left_in_place: impl Fn(&ChainEntry) -> bool,
) -> SharedFiles {
    let mut all_links = Vec::new();
    let mut libraries: Vec<OutputFile> = Vec::new();
    for entry in &chain.entries {
        let mut links = Links { is_compressed: settings.caps.compress, ..Links::default() };
        if !is_left_in_place(entry) {
            let asset = &entry.level.asset;
            let format = settings.format(entry.request);
            links.images = vec![None; asset.scene().images.len()];
            for index in format.images_used(asset) {
                links.images[index] = textures.reference(&asset.scene().images[index]);
            }
            if let Some(bytes) = format.material_library(asset, &links) {
                // Levels with the same materials share a library. Each library after the first has the number of its
                // first user.
                let place = libraries.iter().position(|known| *known.bytes == *bytes).unwrap_or(libraries.len());
                if place == libraries.len() {
                    let number = if place == 0 { String::new() } else { (all_links.len() + 1).to_string() };
                    libraries.push(OutputFile::new(format!("{}{number}.mtl", names::library_prefix(family)), bytes));
                }
                links.material_library.clone_from(&libraries[place].written.file);
            }
        }
        all_links.push(links);
    }
    SharedFiles { links: all_links, textures: textures.into_files(), libraries }
}

/// Encodes a chain's files and builds its manifest. `previous` is the manifest that is at `manifest_path` now.
pub(crate) fn output(
    source: &Source,
    tuning: &Tuning,
    chain: &Chain,
    manifest_path: &Path,
    ownership: &Ownership,
    previous: Option<&Manifest>,
) -> Result<Output, Invalid> {
    let folder = files::folder_of(manifest_path);
    let family = names::family(manifest_path);
    // An output folder gets the hand-made levels too, so that it can be shipped alone.
    let settings = &tuning.bake_settings(source.bounds.radius);
    let is_left_in_place = |entry: &ChainEntry| {
        let file = entry.level.made.file.as_ref().filter(|_| settings.caps.is_empty());
        file.is_some_and(|file| is_within_reach(folder, &source.import.path, &file.path))
    };
    let borrowed = previous.map_or(&[][..], |previous| &previous.borrowed_files);
    let textures = Textures::new(&source.import.path, manifest_path, ownership, borrowed);
    let SharedFiles { links, textures, libraries } = shared_files(settings, chain, &family, textures, is_left_in_place);

    let hand_made: Vec<_> = tuning.bake.hand_made_files().map(|path| files::named(&path)).collect();
    let level_files = chain.entries.par_iter().zip(&links).enumerate().map(|(index, (entry, links))| {
        if let Some(HandMadeFile { path, hash, .. }) = &entry.level.made.file
            && is_left_in_place(entry)
        {
            return Ok((WrittenFile { file: files::relative(folder, path), hash: hash.clone() }, None));
        }
        let format = settings.format(entry.request);
        // A hand-made level elsewhere in the chain may already have this level's file name.
        let [name, other_name] =
            ["", names::BAKED_MARK].map(|mark| names::level_file(&family, index + 1, mark, format.extension()));
        let is_taken = hand_made.contains(&files::named(&folder.join(&name)));
        let file = OutputFile::new(if is_taken { other_name } else { name }, format.write(&entry.level.asset, links)?);
        Ok((file.written.clone(), Some(file)))
    });
    let (level_names, level_files): (Vec<_>, Vec<_>) =
        level_files.collect::<Result<Vec<_>, Invalid>>()?.into_iter().unzip();

    let mut manifest = describe(source, tuning, chain, folder, &level_names)
        .ok_or_else(|| invalid!("the levels have not been measured"))?;
    let largest_bytes = level_files.iter().flatten().map(|file| file.bytes.len()).max().unwrap_or(0);
    if let Some(built_from) = &mut manifest.built_from {
        built_from.warnings.extend(source.import.size_warning(largest_bytes).filter(|_| !settings.caps.compress));
    }
    let references: IndexSet<_> = links.into_iter().flat_map(|links| links.images).flatten().collect();
    manifest.textures = references.into_iter().collect();
    for (record, entry) in manifest.levels[1..].iter_mut().zip(&chain.entries) {
        if let Some(HandMadeFile { path, .. }) = &entry.level.made.file
            && !is_left_in_place(entry)
        {
            record.copy_of = Some(files::relative(folder, path));
        }
    }
    for PlacedFile { file: OutputFile { written, .. }, occupant } in &textures {
        let was_listed =
            |previous: &Manifest| previous.side_files.contains(written) || previous.unclaimed_files.contains(written);
        // Levels and libraries carry lodscope's signature, but a texture with the same contents may be anybody's.
        if *occupant != Occupant::Same || ownership.is_lodscopes(written) {
            manifest.side_files.push(written.clone());
        } else if previous.is_some_and(was_listed) {
            manifest.unclaimed_files.push(written.clone());
        } else {
            manifest.borrowed_files.push(written.clone());
        }
    }
    manifest.side_files.extend(libraries.iter().map(|library| library.written.clone()));
    manifest.seal();

    let place = |file: OutputFile| PlacedFile { occupant: ownership.occupant(&file.written, |_| false), file };
    let own_files = libraries.into_iter().chain(level_files.into_iter().flatten()).map(place);
    Ok(Output { manifest, files: textures.into_iter().chain(own_files).collect() })
}

/// A new manifest, with new switches, for a chain that was read from the files of `kept`. The files stay as they are.
pub(crate) fn redescribed(source: &Source, tuning: &Tuning, chain: &Chain, kept: &Stored) -> Result<Output, Invalid> {
    let Manifest { levels, built_from, textures, side_files, unclaimed_files, borrowed_files, .. } =
        kept.manifest.clone();
    let file = |level: &manifest::LevelRecord| WrittenFile {
        file: level.file.clone(),
        hash: level.hash.clone().unwrap_or_default(),
    };
    let described = describe(source, tuning, chain, kept.folder(), &Vec::from_iter(levels.iter().skip(1).map(file)));
    let described = described.ok_or_else(|| invalid!("the levels have not been measured"))?;
    let mut manifest = Manifest { built_from, textures, side_files, unclaimed_files, borrowed_files, ..described };
    for (record, old) in manifest.levels.iter_mut().zip(levels) {
        // Keep the recorded sizes, since a level read from its file may have another vertex layout than when baked.
        (record.copy_of, record.bytes, record.texture_bytes) = (old.copy_of, old.bytes, old.texture_bytes);
    }
    manifest.seal();
    Ok(Output { manifest, files: Vec::new() })
}

/// Builds a chain's manifest, except for its side files and its own hashes. None unless the chain has been measured.
fn describe(
    source: &Source,
    tuning: &Tuning,
    chain: &Chain,
    folder: &Path,
    levels: &[WrittenFile],
) -> Option<Manifest> {
    let import = &source.import;
    let source_file = files::relative(folder, &import.path);
    let mut selection = tuning.shown_selection();
    selection.replace_source |= chain.ships_without_source;
    let selector = chain.selector(&selection, None, source.bounds.radius)?;
    let hand_made = chain.levels().filter_map(|level| level.made.file.as_ref());
    let hand_made = hand_made
        .map(|file| HandMade { file: files::relative(folder, &file.path), fingerprint: file.fingerprint.clone() });
    let tile_notice = Vec::from_iter(tuning.bake.tile_notice().filter(|_| source.is_tile()));
    let built_from = BuiltFrom {
        source_hash: import.fingerprint.hash.clone(),
        quality: chain.quality,
        tool: manifest::TOOL.to_owned(),
        simplifier: simplify::VERSION.to_owned(),
        source: SourceFacts::of(import, source.aabb),
        side_files: import.fingerprint.side_files.clone(),
        hand_made: hand_made.collect(),
        warnings: [
            source.warnings(),
            settings::warnings(&tuning.bake_settings(source.bounds.radius), import),
            Hint::find(import).iter().filter(|hint| hint.is_due(&tuning.bake)).filter_map(Hint::warning).collect(),
            tile_notice,
            chain.warnings(),
        ]
        .concat(),
        ..BuiltFrom::default()
    };
    let assets = || [source.asset()].into_iter().chain(chain.levels().map(|level| &level.asset));
    let largest_texture_px = assets().map(Asset::largest_texture_px).max().unwrap_or(0);
    let shipped = assets().skip(usize::from(!selector.is_ever_selected(0))).flat_map(|asset| &asset.scene().images);
    let memory = |image: &Image| Some((image.key()?.to_hex()[..16].to_owned(), images::gpu_bytes(image.bytes()?)));
    let Tuning { bake, units, .. } = tuning.clone().with_files(|path| files::relative(folder, path).into());
    let (levels, static_saving) = rayon::join(
        || records::levels(source, chain, &selector, tuning, &source_file, levels),
        || chain.static_saving(source, &tuning.bake),
    );
    Some(Manifest {
        levels: levels?,
        cull: selector.cull().map(records::switch),
        profile_switches: records::profiles(chain, &selection, source.bounds.radius),
        node: import.node.clone(),
        platform: tuning
            .platform
            .as_ref()
            .map(|platform| PlatformRecord::new(platform, &tuning.selection, largest_texture_px)),
        texture_memory: shipped.filter_map(memory).collect(),
        bake,
        selection,
        units,
        built_from: Some(built_from),
        bounds: Some(Bounds { center: source.bounds.center.into(), radius: source.bounds.radius, ..Bounds::default() }),
        skipped: chain.skipped.clone(),
        kept_materials: chain.kept_materials.clone(),
        passed_over: chain.passed_over.clone(),
        static_saving,
        ..Manifest::new(source_file)
    })
}
