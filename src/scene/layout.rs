//! Reads a level's layout from a mesh or a CSV file, and finds the manifest for each asset name in it.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use lodscope_asset::Role;
use lodscope_base::error::{FileError, InFile, Invalid, invalid};
use lodscope_base::files;
use lodscope_formats as formats;

use super::catalog::Catalog;
use super::{Object, placements};

/// The layout's objects, and warnings. If `baked` is given, names are looked up only among those manifests.
pub(crate) fn read(
    path: &Path,
    scene_folder: &Path,
    baked: Option<Vec<PathBuf>>,
) -> Result<(Vec<Object>, Vec<String>), FileError> {
    let mut catalog = Catalog::new(files::folder_of(path), scene_folder, baked);
    let found = if formats::is_mesh(path) {
        nodes(&formats::read(path)?.asset, &mut catalog)
    } else {
        placements::read(&files::text(&files::read(path)?), &mut catalog)
    };
    found
        .and_then(
            |found| {
                if found.0.is_empty() { Err(invalid!("it places no asset").with_hints(&found.1)) } else { Ok(found) }
            },
        )
        .in_file(path)
}

/// An object for each topmost node that names an asset: by `extras.asset`, by its own name or by its mesh's.
fn nodes(layout: &lodscope_asset::Asset, catalog: &mut Catalog) -> Result<(Vec<Object>, Vec<String>), Invalid> {
    let scene = layout.scene();
    let mut objects = Vec::new();
    let mut unmatched = IndexSet::new();
    let draws = layout.drawing_nodes();
    let mut is_open = layout.subtree_mask(scene.roots());
    for &(index, parent) in layout.hierarchy() {
        is_open[index] &=
            parent.is_none_or(|parent| is_open[parent]) && (layout.role(index) == Role::Drawn || draws[index]);
        let node = &scene.nodes[index];
        let name = layout.node_name(index);
        let names = [
            node.passthrough.extra("asset").and_then(|name| name.as_str()),
            Some(name),
            node.mesh.and_then(|mesh| layout.meshes()[mesh].name.as_deref()),
        ];
        let found = names
            .into_iter()
            .flatten()
            .filter(|_| is_open[index])
            .map(|name| catalog.find(name))
            .find_map(Result::transpose)
            .transpose()?;
        let Some(asset) = found else {
            if is_open[index] && node.mesh.is_some() {
                unmatched.insert(name);
            }
            continue;
        };
        is_open[index] = false;
        // A node with no instances gives the identity as its one instance transform.
        for instance in 0..node.instances.len().max(1) {
            let (scale, rotation, position) = (layout.rest_pose().asset_from_node(index)
                * node.instances.node_from_instance(instance))
            .to_scale_rotation_translation();
            let object = Object {
                name: Some(
                    node.passthrough
                        .extra("name")
                        .and_then(|name| name.as_str())
                        .unwrap_or(layout.label(index))
                        .to_owned(),
                ),
                unknown: node
                    .passthrough
                    .extra("extras")
                    .map(|extras| ("extras".to_owned(), extras.clone()))
                    .into_iter()
                    .collect(),
                ..Object::new(asset.clone(), position, rotation, scale)
            };
            object.validate().map_err(|cause| cause.within(format_args!("node \"{name}\"")))?;
            objects.push(object);
        }
    }
    let some: Vec<_> = unmatched.iter().take(5).copied().collect();
    let left_out = format!(
        "{} no manifest, and left out: {}",
        lodscope_base::human::counted(unmatched.len(), "node has", "nodes have"),
        some.join(", ")
    );
    Ok((objects, Vec::from_iter((!unmatched.is_empty()).then_some(left_out))))
}
