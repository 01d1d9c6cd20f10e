use std::path::PathBuf;

use serde_json::{Value, json};

use super::{Exit, Outcome, Report, Style, warn};
use crate::asset::{Asset, Material};
use crate::human::{count, number};
use crate::working::WorkingMesh;
use crate::{formats, health, store};

#[derive(clap::Args)]
pub struct Arguments {
    /// A mesh, or a manifest that names one
    mesh: PathBuf,
    #[command(flatten)]
    pub(super) style: Style,
}

pub(super) fn run(arguments: &Arguments) -> Outcome {
    let path = if store::is_manifest(&arguments.mesh) {
        store::Located::find(&arguments.mesh)?.mesh
    } else {
        arguments.mesh.clone()
    };
    let import = formats::read(&path)?;
    warn(&path, &import.warnings);
    let asset = &import.asset;
    let (counts, surface) = (asset.counts(), asset.rest_surface());
    let (aabb, sphere, area) = (surface.aabb(), surface.sphere(), surface.area());
    let findings = health::check_and_repair(asset, import.stray_vertices, &mut WorkingMesh::new(asset));
    let materials = &asset.scene().materials;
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
        "warnings": import.warnings,
    });
    Ok(Report { text, json, exit: Exit::Done })
}

fn textures(asset: &Asset, material: &Material) -> Vec<String> {
    material.maps().map(|map| asset.scene().images[map.sampled.image].name()).collect()
}

fn describe(asset: &Asset, material: &Material) -> String {
    match textures(asset, material).as_slice() {
        [] => material.name.clone(),
        names => format!("{} ({})", material.name, names.join(", ")),
    }
}
