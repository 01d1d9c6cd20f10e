use std::path::PathBuf;

use lodscope_asset::{Asset, ResolvedMaterial, arrangement};
use lodscope_base::human::{count, number};
use lodscope_formats as formats;
use lodscope_reduce::health;
use lodscope_reduce::welded::WeldedMesh;
use lodscope_store as store;
use serde_json::{Value, json};

use super::output::{CommandOutput, CommandResult, Exit, OutputFlags, warn};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A mesh, or a manifest that names one
    mesh: PathBuf,
    #[command(flatten)]
    pub(super) style: OutputFlags,
}

pub(super) fn run(arguments: &Arguments) -> CommandResult {
    let path = if store::is_manifest(&arguments.mesh) {
        store::Located::find(&arguments.mesh)?.require_mesh()?.to_owned()
    } else {
        arguments.mesh.clone()
    };
    let import = formats::read(&path)?;
    import.require_memory(0, 90)?;
    let asset = &import.asset;
    let counts = asset.counts();
    let (findings, ((aabb, sphere), area)) = rayon::join(
        || health::check_and_repair(asset, import.repairs, &mut WeldedMesh::new(asset)),
        || (asset.bounds(), asset.area()),
    );
    let artist_levels: Vec<_> = import.artist_levels.iter().map(|level| level.counts().triangles).collect();
    let scene = asset.scene();
    let props = import.props();
    let helpers: Vec<_> =
        (0..scene.nodes.len()).filter(|&node| asset.is_helper(node)).map(|node| asset.label(node).to_owned()).collect();
    let animations: Vec<_> = (0..scene.animations.len()).map(|index| scene.animation_name(index)).collect();
    let joints: usize = scene.skins.iter().map(|skin| skin.joints.len()).sum();
    let mut warnings: Vec<_> = import
        .warnings
        .iter()
        .cloned()
        .chain(lodscope_asset::draw_mesh::MaterialSet::new(asset).decode_all())
        .chain(
            lodscope_bake::settings::Units::default()
                .size_warning(aabb)
                .filter(|_| !arrangement::looks_like_level(asset))
                .map(|warning| warning + " with `bake --height`."),
        )
        .collect();
    warnings.extend(arrangement::looks_like_level(&import.asset).then(|| arrangement::LEVEL_SUGGESTION.to_owned()));
    warn(&path, &warnings);
    let materials = asset.resolved_materials();
    let streams = asset.meshes().iter().flat_map(|mesh| &mesh.primitives).flat_map(|primitive| primitive.streams());
    let attributes: indexmap::IndexSet<_> = streams.map(|stream| stream.semantic.to_string()).collect();
    let attributes: Vec<_> = attributes.into_iter().collect();

    let or_none =
        |items: Vec<String>, separator: &str| if items.is_empty() { "none".to_owned() } else { items.join(separator) };
    let next_line = format!("\n{:14}", "");
    let lines = [
        ("Triangles", count(counts.triangles)),
        ("Vertices", count(counts.vertices)),
        ("Draw calls", count(counts.draw_calls)),
        ("Size", aabb.size().to_array().map(number).join(" x ")),
        ("Radius", number(sphere.radius)),
        ("Area", number(area)),
        ("Attributes", or_none(attributes.clone(), ", ")),
        ("Materials", or_none(materials.iter().map(|material| describe(asset, material)).collect(), &next_line)),
        ("Props", count(props.len())),
        ("Helpers", or_none(helpers.clone(), ", ")),
        (
            "Own levels",
            or_none(artist_levels.iter().map(|&triangles| format!("{} triangles", count(triangles))).collect(), "; "),
        ),
        (
            "Motion",
            format!("{joints} joints, {} morph targets, {} animations", asset.morph_target_count(), animations.len()),
        ),
        ("Findings", or_none(findings.iter().map(|finding| finding.message.clone()).collect(), &next_line)),
    ];
    let text = lines
        .iter()
        .fold(format!("{}\n", path.display()), |text, (name, value)| text + &format!("  {name:12}{value}\n"));
    let json = json!({
        "file": path.to_string_lossy(),
        "triangles": counts.triangles,
        "vertices": counts.vertices,
        "draw_calls": counts.draw_calls,
        "area": area,
        "bounds": { "min": aabb.min, "max": aabb.max, "center": sphere.center, "radius": sphere.radius },
        "attributes": attributes,
        "materials": Value::from_iter(materials.iter().map(|material| json!({ "name": material.name, "textures": textures(asset, material) }))),
        "findings": findings,
        "props": props,
        "helpers": helpers,
        "artist_levels": artist_levels,
        "joints": joints,
        "morph_targets": asset.morph_target_count(),
        "animations": animations,
        "warnings": warnings,
    });
    Ok(CommandOutput { text, json, exit: Exit::Done })
}

fn textures(asset: &Asset, material: &ResolvedMaterial) -> Vec<String> {
    material.maps().map(|map| asset.scene().images[map.sampled.image].name()).collect()
}

fn describe(asset: &Asset, material: &ResolvedMaterial) -> String {
    match textures(asset, material).as_slice() {
        [] => material.name.clone(),
        names => format!("{} ({})", material.name, names.join(", ")),
    }
}
