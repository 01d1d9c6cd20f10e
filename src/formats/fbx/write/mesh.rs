//! One part of one level as a mesh, with its skin and its blend shapes.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use glam::{Affine2, DAffine3, DMat3, DVec3};
use indexmap::IndexMap;
use lodscope_asset::shader_data::MOST_UV_SETS;
use lodscope_asset::twins::holder_from_node;
use lodscope_asset::{Array, Asset, Placement, Primitive, ResolvedMaterial, Semantic};

use super::materials::applied_transform;
use super::model::CM_PER_M;
use super::rig::Rig;
use super::tree::{FbxDocument, FbxNode, Id, leaf, list, number, properties};

/// A blend shape's channel, and the source's node and morph target that drive it.
pub(crate) struct Shape {
    pub channel: Id,
    pub driver: (usize, usize),
}

/// One of a level's nodes, with all its instances.
pub(crate) struct Part<'a> {
    pub level: &'a Asset,
    pub source: &'a Asset,
    pub holders: &'a [usize],
    pub placements: &'a [&'a Placement],
    /// The transform of the FBX model that holds the part, in the bind pose.
    pub asset_from_model: DAffine3,
    pub is_skinned: bool,
}

/// What one joint, or one rigid part, is skinned to.
#[derive(Clone, Copy)]
struct Binding {
    /// The source's node.
    bone: usize,
    /// The transform in the bind pose.
    model_from_mesh: DAffine3,
}

#[derive(Default)]
struct Deltas {
    driver: (usize, usize),
    weight_at_rest: f32,
    by_vertex: Vec<(i32, DVec3)>,
}

#[derive(Default)]
pub(crate) struct JoinedMesh {
    /// Positions in metres.
    points: Vec<DVec3>,
    corners: Vec<i32>,
    normals: Vec<DVec3>,
    normals_of_corners: Vec<i32>,
    /// Each face's material slot.
    slots: Vec<i32>,
    /// For each set, every vertex's values.
    uvs: BTreeMap<u32, Vec<f64>>,
    colors: BTreeMap<u32, Vec<f64>>,
    /// For each bone, by its node in the source, the weight of each vertex that it moves.
    weights: BTreeMap<usize, BTreeMap<i32, f64>>,
    shapes: IndexMap<String, Deltas>,
}

/// Scales and flattens vectors. They are rounded to the 32 bits that engines keep, so that the low bytes compress.
fn numbers(vectors: impl IntoIterator<Item = DVec3>, scale: f64) -> Vec<f64> {
    vectors.into_iter().flat_map(|vector| (vector * scale).as_vec3().as_dvec3().to_array()).collect()
}

/// The names of morph targets that more than one node has.
pub(super) fn shared_shape_names(source: &Asset) -> HashSet<&str> {
    let mut owners = HashMap::default();
    let mut shared = HashSet::default();
    for placement in source.placements() {
        for name in &source.meshes()[placement.mesh].morph_target_names {
            if *owners.entry(name).or_insert(placement.node) != placement.node {
                shared.insert(name.as_str());
            }
        }
    }
    shared
}

/// The names of a mesh's blend shapes. One that is in `shared` is prefixed with `owner`.
fn shape_names(level: &Asset, placement: &Placement, owner: &str, shared: &HashSet<&str>) -> Vec<String> {
    let mesh = &level.meshes()[placement.mesh];
    let name = |target: usize| match mesh.morph_target_names.get(target) {
        Some(name) if !name.is_empty() && !mesh.morph_target_names[..target].contains(name) => {
            if shared.contains(name.as_str()) { format!("{owner}.{name}") } else { name.clone() }
        }
        _ => format!("{} {}", level.label(placement.node), target + 1),
    };
    (0..mesh.morph_target_count()).map(name).collect()
}

impl JoinedMesh {
    /// `slot_of` gives the slot of one of the level's materials.
    pub(crate) fn part(
        part: &Part,
        rig: &Rig,
        shared_shapes: &HashSet<&str>,
        mut slot_of: impl FnMut(Option<usize>) -> usize,
    ) -> Self {
        let &Part { level, source, holders, placements, asset_from_model, is_skinned } = part;
        let mut joined = Self::default();
        let binding = |node: usize, node_from_mesh: DAffine3| {
            let bone = holders[node];
            let asset_from_node = rig.asset_from_bound[bone] * holder_from_node(level, node, source, bone);
            Binding { bone, model_from_mesh: asset_from_model.inverse() * asset_from_node * node_from_mesh }
        };
        for &placement in placements {
            let node = &level.scene().nodes[placement.node];
            let palette: Vec<_> = match node.skin {
                Some(skin) => {
                    let joints = level.scene().skins[skin].joints.iter();
                    joints.map(|joint| binding(joint.node, joint.joint_from_mesh)).collect()
                }
                None => Vec::new(),
            };
            let instance = placement.instance.map(|instance| node.instances.node_from_instance(instance));
            let rigid = [binding(placement.node, instance.unwrap_or(DAffine3::IDENTITY))];
            let holder = holders[placement.node];
            let names = shape_names(level, placement, source.label(holder), shared_shapes);
            for primitive in
                level.meshes()[placement.mesh].primitives.iter().filter(|primitive| !primitive.faces().is_empty())
            {
                let influences = if palette.is_empty() { Vec::new() } else { primitive.influences() };
                let palette = if influences.is_empty() { &rigid[..] } else { &palette };
                let transforms = joined.add_weights(primitive.vertex_count(), &influences, palette);
                joined.add_shapes(level, placement, primitive, holder, &names, &transforms);
                let material = primitive.material().map(|index| &level.resolved_materials()[index]);
                joined.push(primitive, &transforms, slot_of(primitive.material()), material);
            }
        }
        if !is_skinned {
            joined.weights.clear();
        }
        joined
    }

    /// Records the skin weights of the vertices that are pushed next. Returns each vertex's blended transform.
    fn add_weights(
        &mut self,
        vertex_count: usize,
        influences: &[(&Array, &Array)],
        palette: &[Binding],
    ) -> Vec<DAffine3> {
        let mut transforms = Vec::with_capacity(vertex_count);
        for vertex in 0..vertex_count {
            let all =
                influences.iter().flat_map(|(joints, weights)| joints.row(vertex).iter().zip(weights.row(vertex)));
            let used = all.filter(|(_, weight)| **weight > 0.0);
            let mut weighted: Vec<_> = used.map(|(&joint, &weight)| (joint as usize, f64::from(weight))).collect();
            if weighted.is_empty() {
                weighted.push((0, 1.0));
            }
            let total: f64 = weighted.iter().map(|(_, weight)| weight).sum();
            let mut blended = DAffine3::ZERO;
            for (joint, weight) in weighted {
                let Binding { bone, model_from_mesh } = palette[joint];
                let share = weight / total;
                blended.matrix3 += model_from_mesh.matrix3 * share;
                blended.translation += model_from_mesh.translation * share;
                *self.weights.entry(bone).or_default().entry((self.points.len() + vertex) as i32).or_default() += share;
            }
            transforms.push(blended);
        }
        transforms
    }

    /// Records the morph deltas of the vertices that are pushed next. `names` has one name for each morph target.
    fn add_shapes(
        &mut self,
        level: &Asset,
        placement: &Placement,
        primitive: &Primitive,
        holder: usize,
        names: &[String],
        transforms: &[DAffine3],
    ) {
        let rest_weights = level.scene().nodes[placement.node].rest_morph_weights(level.meshes());
        for (target, deltas) in primitive.morphs(Semantic::Position) {
            let shape = self.shapes.entry(names[target].clone()).or_insert_with(|| Deltas {
                driver: (holder, target),
                weight_at_rest: rest_weights.get(target).copied().unwrap_or(0.0),
                by_vertex: Vec::new(),
            });
            for (vertex, transform) in transforms.iter().enumerate() {
                let delta = transform.matrix3 * deltas.vec3(vertex).as_dvec3();
                if delta != DVec3::ZERO {
                    shape.by_vertex.push(((self.points.len() + vertex) as i32, delta));
                }
            }
        }
    }

    pub(crate) fn helper(source: &Asset, placement: &Placement) -> Self {
        let mut joined = Self::default();
        let asset_from_mesh = source.rest_pose().asset_from_mesh(source.scene(), placement);
        for primitive in &source.meshes()[placement.mesh].primitives {
            joined.push(primitive, &vec![asset_from_mesh; primitive.vertex_count()], 0, None);
        }
        joined
    }

    fn push(
        &mut self,
        primitive: &Primitive,
        transforms: &[DAffine3],
        slot: usize,
        material: Option<&ResolvedMaterial>,
    ) {
        let (first, first_normal) = (self.points.len(), self.normals.len());
        self.points.extend(
            primitive
                .positions()
                .iter()
                .zip(transforms)
                .map(|(point, transform)| transform.transform_point3(point.as_dvec3())),
        );
        let normals = primitive.stream(&Semantic::Normal);
        self.normals.extend(normals.iter().flat_map(|normals| {
            let turned = |(vertex, transform): (usize, &DAffine3)| {
                (DMat3::transpose(&transform.matrix3.inverse()) * normals.vec3(vertex).as_dvec3())
                    .normalize_or(DVec3::Y)
            };
            transforms.iter().enumerate().map(turned)
        }));
        for &[a, b, c] in primitive.faces() {
            let face = if transforms[a as usize].matrix3.determinant() < 0.0 { [a, c, b] } else { [a, b, c] }
                .map(|vertex| vertex as usize);
            if normals.is_some() {
                self.normals_of_corners.extend(face.map(|vertex| (first_normal + vertex) as i32));
            } else {
                let [a, b, c] = face.map(|vertex| self.points[first + vertex]);
                self.normals_of_corners.extend([self.normals.len() as i32; 3]);
                self.normals.push((b - a).cross(c - a).normalize_or(DVec3::Y));
            }
            self.corners.extend(face.map(|vertex| (first + vertex) as i32));
            self.slots.push(slot as i32);
        }
        for stream in primitive.streams().iter().filter(|stream| stream.morph_target.is_none()) {
            let rows = 0..stream.array.rows();
            match stream.semantic {
                Semantic::Uv(set) => {
                    // Engines number UV sets in file order, so fill any gaps.
                    for earlier in 0..set.min(MOST_UV_SETS) {
                        self.uvs.entry(earlier).or_default();
                    }
                    let values = self.uvs.entry(set).or_default();
                    values.resize(first * 2, 0.0);
                    let transform = material.map_or(Affine2::IDENTITY, |material| applied_transform(material, set));
                    let uvs = rows.map(|row| transform.transform_point2(stream.array.vec2(row)));
                    values.extend(uvs.flat_map(|uv| [uv.x, 1.0 - uv.y].map(f64::from)));
                }
                Semantic::Color(set) => {
                    let values = self.colors.entry(set).or_default();
                    values.resize(first * 4, 1.0);
                    // Colours are written unconverted, since Unity and Unreal both give a shader the file's raw values.
                    values.extend(rows.flat_map(|row| stream.array.vec4(row).as_dvec4().to_array()));
                }
                _ => {}
            }
        }
        for values in self.uvs.values_mut() {
            values.resize(self.points.len() * 2, 0.0);
        }
        for values in self.colors.values_mut() {
            values.resize(self.points.len() * 4, 1.0);
        }
    }

    fn layers(&self) -> Vec<FbxNode> {
        let element =
            |kind: &'static str, index: usize, name: &str, [mapping, reference]: [&str; 2], data: Vec<FbxNode>| {
                let head = [
                    leaf("Version", 101),
                    leaf("Name", name),
                    leaf("MappingInformationType", mapping),
                    leaf("ReferenceInformationType", reference),
                ];
                ((kind, index), leaf(kind, index as i32).with(head).with(data))
            };
        let mut elements = vec![
            element(
                "LayerElementNormal",
                0,
                "",
                ["ByPolygonVertex", "IndexToDirect"],
                vec![
                    leaf("Normals", numbers(self.normals.iter().copied(), 1.0)),
                    leaf("NormalsIndex", self.normals_of_corners.clone()),
                ],
            ),
            element(
                "LayerElementMaterial",
                0,
                "",
                ["ByPolygon", "IndexToDirect"],
                vec![leaf("Materials", self.slots.clone())],
            ),
        ];
        for (sets, [kind, values, indices]) in [
            (&self.uvs, ["LayerElementUV", "UV", "UVIndex"]),
            (&self.colors, ["LayerElementColor", "Colors", "ColorIndex"]),
        ] {
            let set = |(index, (set, set_values)): (usize, (&u32, &Vec<f64>))| {
                element(
                    kind,
                    index,
                    &format!("{values}{set}"),
                    ["ByPolygonVertex", "IndexToDirect"],
                    vec![leaf(values, set_values.clone()), leaf(indices, self.corners.clone())],
                )
            };
            elements.extend(sets.iter().enumerate().map(set));
        }
        let layer = |layer: usize| {
            let in_layer = elements.iter().filter(|element| element.0.1 == layer);
            leaf("Layer", layer as i32).with([leaf("Version", 100)]).with(
                in_layer
                    .map(|element| list("LayerElement", [leaf("Type", element.0.0), leaf("TypedIndex", layer as i32)])),
            )
        };
        let layers: Vec<_> = (0..self.uvs.len().max(self.colors.len()).max(1)).map(layer).collect();
        elements.into_iter().map(|element| element.1).chain(layers).collect()
    }

    /// Adds the geometry, skin and blend shapes to `model`. One mesh of a file must have `lists_all_bones`, since
    /// importers only treat a node as a bone if some skin lists it.
    pub(crate) fn add(
        self,
        document: &mut FbxDocument,
        name: &str,
        model: Id,
        rig: &Rig,
        lists_all_bones: bool,
    ) -> Vec<Shape> {
        // FBX marks a face's last corner by flipping the bits of its index.
        let polygons: Vec<_> = self
            .corners
            .iter()
            .enumerate()
            .map(|(corner, &vertex)| if corner % 3 == 2 { !vertex } else { vertex })
            .collect();
        let head = [
            leaf("GeometryVersion", 124),
            leaf("Vertices", numbers(self.points.iter().copied(), CM_PER_M)),
            leaf("PolygonVertexIndex", polygons),
        ];
        let geometry = document.add(["Geometry", "Geometry", "Mesh"], name, head.into_iter().chain(self.layers()));
        document.connect(geometry, model, None);
        let deformer = |document: &mut FbxDocument, kind, version: i32| {
            let id = document.add(["Deformer", "Deformer", kind], name, [leaf("Version", version)]);
            document.connect(id, geometry, None);
            id
        };
        let mut skin = None;
        for (node, bone, bound) in rig.bones().filter(|bone| lists_all_bones || self.weights.contains_key(&bone.0)) {
            let (vertices, weights): (Vec<i32>, Vec<f64>) =
                self.weights.get(&node).into_iter().flatten().map(|(vertex, weight)| (*vertex, *weight)).unzip();
            let held = (!vertices.is_empty()).then(|| [leaf("Indexes", vertices), leaf("Weights", weights)]);
            let contents = [leaf("Version", 100)]
                .into_iter()
                .chain(held.into_iter().flatten())
                .chain([leaf("Transform", bound.inverse()), leaf("TransformLink", bound)]);
            let skin = *skin.get_or_insert_with(|| deformer(document, "Skin", 101));
            let cluster = document.add(["Deformer", "SubDeformer", "Cluster"], "", contents);
            document.connect(cluster, skin, None);
            document.connect(bone, cluster, None);
        }
        let mut blend = None;
        let shape = |(name, Deltas { driver, weight_at_rest, mut by_vertex }): (String, Deltas)| {
            // Readers drop a shape that moves nothing, but every level must have the same list.
            if by_vertex.is_empty() {
                by_vertex.push((0, DVec3::ZERO));
            }
            let (vertices, moves): (Vec<i32>, Vec<_>) = by_vertex.into_iter().unzip();
            let percent = f64::from(weight_at_rest) * 100.0;
            let contents = [
                properties([number("DeformPercent", percent)]),
                leaf("Version", 100),
                leaf("DeformPercent", percent),
                leaf("FullWeights", vec![100.0_f64]),
            ];
            let blend = *blend.get_or_insert_with(|| deformer(document, "BlendShape", 100));
            let channel = document.add(["Deformer", "SubDeformer", "BlendShapeChannel"], &name, contents);
            let shape = document.add(
                ["Geometry", "Geometry", "Shape"],
                &name,
                [leaf("Version", 100), leaf("Indexes", vertices), leaf("Vertices", numbers(moves, CM_PER_M))],
            );
            document.connect(channel, blend, None);
            document.connect(shape, channel, None);
            Shape { channel, driver }
        };
        self.shapes.into_iter().map(shape).collect()
    }
}
