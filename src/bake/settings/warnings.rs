//! Warnings about settings that would lose part of a mesh, or that name something it does not have.

use std::collections::BTreeSet;

use lodscope_asset::{Asset, Semantic, cuts};
use lodscope_formats::{Import, LevelFormat};
use lodscope_reduce::simplify::Mask;

use super::{BakeSettings, LevelKind, LevelRequest, Protection};

pub fn warnings(settings: &BakeSettings, import: &Import) -> Vec<String> {
    let kinds = || settings.levels.iter().map(LevelRequest::kind);
    let unused =
        (1..=import.artist_levels.len()).map(LevelKind::InSource).filter(|kind| kinds().all(|used| used != *kind));
    let uncut = settings.levels.iter().filter(|level| level.kind().is_artists() && level.has_cuts());
    let pictured = || kinds().filter(|kind| matches!(kind, LevelKind::Rebuild(_)));
    let has_exceptions = !settings.keep_materials.is_empty() || settings.parts.values().any(|part| part.apart);
    let formats = [LevelFormat::Glb, LevelFormat::Obj]
        .into_iter()
        .filter(|&format| (0..settings.levels.len()).any(|request| settings.format(Some(request)) == format));
    formats
        .filter_map(|format| format.losses(&import.asset))
        .chain(unknown_names(settings, &import.asset).filter(|_| import.node.is_none()))
        .chain(unused.map(|kind| format!("The chain does not use {kind}.")))
        .chain(uncut.map(|level| {
            format!("An artist's level is never cut, so the cuts of {level} start at the next baked level.")
        }))
        .chain(protection_warning(&settings.protect, import))
        .chain(merging_warning(settings, &import.asset))
        .chain(
            pictured()
                .filter(|_| import.asset.can_move())
                .map(|kind| format!("The last level, of {kind}, shows the rest pose and does not move.")),
        )
        .chain(pictured().filter(|_| has_exceptions).map(|kind| {
            format!("The last level, of {kind}, is a picture of the whole, and keeps no part or material apart.")
        }))
        .collect()
}

fn unknown_names<'a>(settings: &'a BakeSettings, asset: &'a Asset) -> impl Iterator<Item = String> {
    let of_levels = settings.levels.iter().flat_map(|level| level.parts.keys().chain(&level.drop_parts));
    let nodes: BTreeSet<_> = settings.parts.keys().chain(of_levels).chain(&settings.keep_bones).collect();
    let nodes = nodes.into_iter().filter(|name| (0..asset.hierarchy().len()).all(|node| asset.label(node) != *name));
    let is_no_material =
        |name: &&String| (0..asset.scene().materials.len()).all(|material| asset.material_label(material) != *name);
    let materials = settings.keep_materials.iter().filter(is_no_material);
    nodes
        .map(|name| format!("There is no node \"{name}\", so its settings have no effect."))
        .chain(materials.map(|name| format!("There is no material \"{name}\" to keep.")))
}

fn merging_warning(settings: &BakeSettings, asset: &Asset) -> Option<String> {
    let saves_nothing =
        settings.levels.iter().any(|level| level.merge_parts && !level.merge_skinned && !settings.merge_skinned)
            && !asset.bones().is_empty()
            && cuts::worth_merging(asset, &BTreeSet::new()).is_none();
    saves_nothing.then(|| {
        "Merging static parts saves no draw call, since its parts move. Merge skinned parts, or use the Crowd preset.".to_owned()
    })
}

fn protection_warning(
    Protection { vertex_color, color_set, dabs, .. }: &Protection,
    import: &Import,
) -> Option<String> {
    let has_set = || {
        import.asset.placed_primitives().any(|(_, primitive)| primitive.stream(&Semantic::Color(*color_set)).is_some())
    };
    if vertex_color.is_some() && !has_set() {
        return Some(format!("The mesh has no COLOR_{color_set}, so the mask protects nothing."));
    }
    let paint = Mask { dabs: dabs.iter().copied().filter(|dab| !dab.erase).collect(), channel: None };
    let misses = !paint.is_empty()
        && import.node.is_none()
        && paint.on(&import.asset).values().flatten().all(|&value| value == 0.0);
    misses.then(|| {
        "The painted protection touches no vertex. If the mesh was moved or scaled, paint it again.".to_owned()
    })
}
