//! Gathers tobj's models into a node for each object and group, and a primitive for each material.

use glam::{DVec2, DVec3};
use indexmap::{IndexMap, IndexSet};
use lodscope_asset::{
    Array, AssetBuilder, Mesh, Node, Primitive, Semantic, Stream, Topology, linear_from_srgb, origin_for,
};
use lodscope_base::error::{Invalid, invalid};
use lodscope_base::geometry::Aabb;

use super::mtl;
use super::prepare::{FaceRun, prepare};
use crate::normals::{Smoother, polygon_normal};
use crate::repair::Repairs;
use crate::side_files::SideFiles;
use crate::{names, polygon};

pub(crate) fn read(bytes: &[u8], side: &mut SideFiles, repairs: &mut Repairs) -> Result<AssetBuilder, Invalid> {
    let prepared = prepare(&names::text(bytes))?;
    let options =
        tobj::LoadOptions { single_index: true, triangulate: false, ignore_points: false, ignore_lines: false };
    let (models, _) = tobj::load_obj_buf(&mut prepared.text.as_bytes(), &options, |_| Ok(Default::default()))
        .map_err(|error| invalid!("{error}"))?;
    if prepared.has_free_form {
        side.warn("Its free-form curves and surfaces are not read. Export them as polygons.".to_owned());
    }
    let pieces: Vec<_> =
        prepared.runs.iter().zip(&models).map(|(run, model)| ObjPiece { run, mesh: &model.mesh }).collect();

    repairs.stray_vertices = prepared.unused_vertices;
    let mut builder = AssetBuilder::default();
    let materials: IndexSet<_> = pieces.iter().filter_map(|piece| piece.run.material.as_deref()).collect();
    let origin = origin_for(Aabb::around(pieces.iter().flat_map(|piece| piece.positions()).copied()));
    let smoother = smoother(&pieces);

    let mut tree: IndexMap<_, IndexMap<_, IndexMap<_, Vec<_>>>> = IndexMap::new();
    for piece in &pieces {
        let FaceRun { object, group, material, topology, .. } = piece.run;
        let (top, below) = if object.is_some() { (object, group) } else { (group, &None) };
        let material = material.as_deref().and_then(|name| materials.get_index_of(name));
        tree.entry(top).or_default().entry(below).or_default().entry((material, *topology)).or_default().push(piece);
    }
    for (name, groups) in tree {
        let name = name.as_deref().unwrap_or("mesh");
        let top = builder.add_node(None, Node::at(name, origin));
        for (group, runs) in groups {
            let primitives = runs
                .iter()
                .map(|(&(material, _), pieces)| primitive(pieces, material, origin, smoother.as_ref(), repairs));
            let mesh = Mesh::new(group.as_deref().unwrap_or(name), primitives.collect::<Result<_, _>>()?);
            let node = group.as_ref().map_or(top, |name| builder.add_node(Some(top), Node::named(name)));
            builder.scene.nodes[node].mesh = Some(builder.add_mesh(mesh));
        }
    }
    mtl::read(&prepared.libraries, &materials, &mut builder, side);
    Ok(builder)
}

struct ObjPiece<'a> {
    run: &'a FaceRun,
    mesh: &'a tobj::Mesh,
}

impl ObjPiece<'_> {
    fn positions(&self) -> &[DVec3] {
        bytemuck::cast_slice(&self.mesh.positions)
    }

    /// Each element's vertices, and their positions.
    fn elements(&self) -> impl Iterator<Item = (&[u32], Vec<DVec3>)> {
        // tobj lists no face sizes if all faces are triangles.
        let mut sizes = self.mesh.face_arities.iter().copied();
        let mut rest = self.mesh.indices.as_slice();
        std::iter::from_fn(move || {
            let vertices = rest.split_off(..sizes.next().unwrap_or(3) as usize)?;
            Some((vertices, vertices.iter().map(|&vertex| self.positions()[vertex as usize]).collect()))
        })
    }
}

/// None if the file has neither normals nor smoothing groups. Its levels then have no normals either, so an engine
/// shades them all alike.
fn smoother(pieces: &[ObjPiece]) -> Option<Smoother> {
    let surfaces = || pieces.iter().filter(|piece| piece.run.topology == Topology::Triangles);
    surfaces().find(|piece| piece.run.smoothing_group != 0 || !piece.mesh.normals.is_empty())?;
    let mut smoother = Smoother::default();
    for piece in surfaces().filter(|piece| piece.run.smoothing_group != 0 && piece.mesh.normals.is_empty()) {
        for (_, corners) in piece.elements() {
            smoother.add(piece.run.smoothing_group, &corners);
        }
    }
    Some(smoother)
}

fn primitive(
    pieces: &[&ObjPiece],
    material: Option<usize>,
    origin: DVec3,
    smoother: Option<&Smoother>,
    repairs: &mut Repairs,
) -> Result<Primitive, Invalid> {
    let topology = pieces[0].run.topology;
    let smoother = smoother.filter(|_| topology == Topology::Triangles);
    let has_uvs = pieces.iter().any(|piece| !piece.mesh.texcoords.is_empty());
    let mut positions = Vec::new();
    let mut normals = Vec::new();
    let mut uvs = Vec::new();
    let mut colors = Vec::new();
    let mut indices = Vec::new();
    for piece in pieces {
        let given_normals: &[DVec3] = bytemuck::cast_slice(&piece.mesh.normals);
        let given_uvs: &[DVec2] = bytemuck::cast_slice(&piece.mesh.texcoords);
        let given_colors: &[DVec3] = bytemuck::cast_slice(&piece.mesh.vertex_color);
        for (vertices, corners) in piece.elements() {
            let first = positions.len();
            match topology {
                Topology::Triangles => {
                    indices.extend(polygon::triangulate(&corners).as_flattened().iter().map(|i| (first + i) as u32))
                }
                _ => indices.extend((first..first + corners.len()).map(|vertex| vertex as u32)),
            }
            for (vertex, &corner) in vertices.iter().map(|&vertex| vertex as usize).zip(&corners) {
                positions.push((corner - origin).as_vec3().to_array());
                if let Some(smoother) = smoother {
                    let given = given_normals.get(vertex).map(|normal| normal.normalize_or(DVec3::NAN));
                    let normal = given.or_else(|| smoother.normal(piece.run.smoothing_group, corner));
                    normals.push(normal.unwrap_or_else(|| polygon_normal(&corners)).as_vec3().to_array());
                }
                if has_uvs {
                    let uv = given_uvs.get(vertex).copied().unwrap_or_default();
                    uvs.push([uv.x as f32, (1.0 - uv.y) as f32]);
                }
                colors.extend(
                    given_colors.get(vertex).map(|color| color.as_vec3().saturate().to_array().map(linear_from_srgb)),
                );
            }
        }
    }
    let streams = [
        (Semantic::Position, Array::from_rows(positions)),
        (Semantic::Normal, Array::from_rows(normals)),
        (Semantic::Uv(0), Array::from_rows(uvs)),
        (Semantic::Color(0), Array::from_rows(colors)),
    ];
    let streams =
        streams.into_iter().filter(|(_, array)| array.rows() > 0).map(|(semantic, array)| Stream::new(semantic, array));
    Ok(repairs.primitive(topology, indices, streams.collect(), material)?.compacted())
}
