//! The welded mesh: all of an asset's parts as one welded surface in asset space.
//!
//! Simplifying them together lets triangles go where they are needed, and keeps parts that touch sealed. Each
//! part is taken at rest, or at its largest if a clip enlarges it.

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::fast::FixedState;
use glam::{DAffine3, DVec3, I64Vec3};
use lodscope_asset::{Asset, Placement, Posed, Primitive, Semantic};
use lodscope_base::geometry::{Aabb, DisjointSets, Edges, HalfEdge, Triangle};
use lodscope_base::repeats::first_with_key;

use super::borders::{self, Join, OpenEdge};

/// Open edges closer than this share of the diagonal are one edge, separated only by rounding in their nodes'
/// transforms.
const SEAL_DISTANCE: f64 = 2e-6;

/// One primitive of the asset. A mesh that is placed several times is simplified once, for its largest copy.
#[derive(Debug, Clone)]
pub struct Part {
    pub placement: Placement,
    /// The primitive's index in its mesh.
    pub primitive: usize,
    pub copies: usize,
    /// Whether the welded mesh's faces are wound the other way from the primitive's.
    pub mirrored: bool,
    /// Whether the part has a skin or morph targets.
    pub deforms: bool,
    pub body: RigidBody,
    /// One transform for each vertex if the part is skinned, and otherwise one for all.
    pub asset_from_vertices: Arc<[DAffine3]>,
    /// Where the part's vertices start in [`WeldedMesh::point_of`].
    pub first_vertex: u32,
}

impl Part {
    pub(crate) fn primitive_of<'a>(&self, asset: &'a Asset) -> &'a Primitive {
        &asset.meshes()[self.placement.mesh].primitives[self.primitive]
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Face {
    /// Where vertices are equal in every stream, faces use only the first of them.
    pub vertices: [u32; 3],
    pub part: u32,
    /// The face's index in its primitive.
    pub index: u32,
    /// Whether a repair has reversed the face's winding.
    pub is_flipped: bool,
}

#[derive(Debug, Clone)]
pub struct WeldedMesh {
    pub parts: Vec<Part>,
    pub faces: Vec<Face>,
    /// The welded point of each vertex, one part after another.
    pub point_of: Vec<u32>,
    /// Relative to `origin` and in units of `size`, so that neither scale nor place affects a bake.
    pub points: Vec<DVec3>,
    pub origin: DVec3,
    pub size: f64,
    /// Open edges that meet something which cannot be simplified along with them.
    pub pinned: Vec<[u32; 2]>,
    /// Points on the border of a tile, whose neighbours are other assets.
    pub tile_border: Vec<u32>,
    /// A motion key for each point, equal for points that move alike.
    motions: Vec<u64>,
}

impl WeldedMesh {
    pub fn new(asset: &Asset) -> Self {
        let mut parts = Vec::new();
        let mut faces = Vec::new();
        let mut positions = Vec::new();
        let mut motions = Vec::new();
        let movers = movers(asset);
        for (placement, copies) in largest_placements(asset) {
            // Instances of a mesh meet different neighbours, so they cannot be welded to any.
            let body = if copies > 1 {
                RigidBody::Instanced(placement.mesh)
            } else {
                RigidBody::MovedBy(movers[placement.node])
            };
            let primitives = asset.meshes()[placement.mesh].primitives.iter().enumerate();
            for (index, primitive) in primitives.filter(|(_, primitive)| !primitive.faces().is_empty()) {
                let posed = Posed::new(asset.scene(), &placement, primitive, asset.largest_pose());
                let first_vertex = positions.len() as u32;
                let first_copies = primitive.first_copies();
                let part = parts.len() as u32;
                let face = |(face, index): ([u32; 3], u32)| Face {
                    vertices: face.map(|v| first_vertex + first_copies[v as usize]),
                    part,
                    index,
                    is_flipped: false,
                };
                faces.extend(posed.faces().zip(0..).map(face));
                positions.extend(posed.positions());
                motions.extend(motion_keys(asset, &posed, body));
                let deforms = primitive.morph_target_count() > 0 || !primitive.influences().is_empty();
                parts.push(Part {
                    placement,
                    primitive: index,
                    copies,
                    mirrored: posed.is_mirrored(),
                    deforms,
                    body,
                    asset_from_vertices: posed.transforms().into(),
                    first_vertex,
                });
            }
        }
        let bounds = Aabb::around(faces.iter().flat_map(|face| face.vertices).map(|vertex| positions[vertex as usize]));
        let origin = bounds.center();
        let size = bounds.diagonal().max(f64::MIN_POSITIVE);

        // Round to 32 bits, as meshopt will see the point.
        let rounded = |vertex: usize| ((positions[vertex] - origin) / size).as_vec3() + 0.0;
        let key = |vertex: usize| (bytemuck::cast::<_, [u32; 3]>(rounded(vertex)), motions[vertex]);
        let mut point_of = first_with_key(positions.len(), key);
        let (mut points, mut point_motions) = (Vec::new(), Vec::new());
        for vertex in 0..point_of.len() {
            let first = point_of[vertex] as usize;
            point_of[vertex] = if first < vertex { point_of[first] } else { points.len() as u32 };
            if first == vertex {
                points.push(rounded(vertex).as_dvec3());
                point_motions.push(motions[vertex]);
            }
        }
        let mut mesh = Self {
            parts,
            faces,
            point_of,
            points,
            origin,
            size,
            pinned: Vec::new(),
            tile_border: Vec::new(),
            motions: point_motions,
        };
        mesh.seal();
        mesh
    }

    #[inline]
    pub(crate) fn corners(&self, face: &Face) -> [u32; 3] {
        let [a, b, c] = face.vertices;
        [self.point_of[a as usize], self.point_of[b as usize], self.point_of[c as usize]]
    }

    #[inline]
    pub fn triangle(&self, face: &Face) -> Triangle {
        let [a, b, c] = self.corners(face);
        Triangle([self.points[a as usize], self.points[b as usize], self.points[c as usize]])
    }

    pub fn edges(&self) -> Edges {
        Edges::new(self.faces.iter().map(|face| self.corners(face)))
    }

    /// Each vertex's normal in asset space, or zero where its part has none.
    pub(crate) fn normals(&self, asset: &Asset) -> Vec<glam::Vec3> {
        let of_part = |part: &Part| {
            let posed = Posed::new(asset.scene(), &part.placement, part.primitive_of(asset), asset.largest_pose());
            posed.normals().unwrap_or_else(|| vec![glam::Vec3::ZERO; posed.primitive.vertex_count()])
        };
        self.parts.iter().flat_map(of_part).collect()
    }

    fn open_edges(&self) -> Vec<OpenEdge> {
        let open_edge = |edge: HalfEdge| {
            let face = &self.faces[edge.face as usize];
            let apex = self.corners(face)[(usize::from(edge.corner) + 2) % 3];
            OpenEdge { ends: edge.ends(), apex, part: face.part }
        };
        let faces = Vec::from_iter(self.faces.iter().map(|face| self.corners(face)));
        Edges::open_of(&faces, self.points.len()).into_iter().map(open_edge).collect()
    }

    /// Joins points on open edges that nearly coincide.
    fn seal(&mut self) {
        let border: BTreeSet<_> = self.open_edges().iter().flat_map(|edge| edge.ends).collect();
        let mut sets = DisjointSets::new(self.points.len());
        let mut grid = Grid::default();
        for point in border {
            if let Some(other) = grid.meet(self.points[point as usize], self.motions[point as usize], point) {
                sets.join(point, other);
            }
        }
        for point in self.point_of.iter_mut() {
            *point = sets.find(*point);
        }
    }

    /// Welds the borders that still run along each other, across a hairline or between parts that move apart. Where a
    /// weld is impossible, both sides are pinned.
    pub(crate) fn join_borders(&mut self, asset: &Asset) {
        let edges = self.open_edges();
        self.pinned = self.touching_copies(asset, &edges);
        // For each set of welded points: how each of its parts moves there.
        let mut members = HashMap::<u32, Vec<(u32, u64)>>::default();
        for (point, part) in edges.iter().flat_map(|edge| edge.ends.map(|point| (point, edge.part))) {
            members.entry(point).or_default().push((part, self.motions[point as usize]));
        }
        let mut sets = DisjointSets::new(self.points.len());
        // One part has one vertex at a point, so closed lips must stay two points.
        let mut weld = |pair: [u32; 2]| {
            let [a, b] = pair.map(|point| sets.find(point));
            let clash =
                |member: &(u32, u64)| members[&b].iter().any(|other| member.0 == other.0 && member.1 != other.1);
            if a != b && !members[&a].iter().any(clash) {
                sets.join(a, b);
                let moved = members.remove(&a.max(b)).unwrap_or_default();
                members.entry(a.min(b)).or_default().extend(moved);
            }
            sets.find(a) == sets.find(b)
        };
        for Join { edges, ends, is_flush } in borders::joins(&self.points, &edges) {
            let [a, b] = edges.map(|edge| &self.parts[edge.part as usize]);
            let is_one_shape = a.copies.max(b.copies) == 1 || a.placement.mesh == b.placement.mesh;
            let must_pin = match ends {
                Some(pairs) => !(is_one_shape && pairs.map(&mut weld) == [true; 2]),
                // Within one mesh, loose pieces often meet at an angle. Pinning those would leave little to simplify.
                None => is_flush || a.placement.mesh != b.placement.mesh,
            };
            if must_pin {
                self.pinned.extend(edges.map(|edge| edge.ends));
            }
        }
        for point in self.point_of.iter_mut().chain(self.pinned.as_flattened_mut()) {
            *point = sets.find(*point);
        }
    }

    /// The open edges at which any copy of a mesh meets another, or meets another mesh. Two copies that meet at the
    /// same edge of their mesh, as mirrored halves do, stay sealed by themselves.
    fn touching_copies(&self, asset: &Asset, edges: &[OpenEdge]) -> Vec<[u32; 2]> {
        if self.parts.iter().all(|part| part.copies == 1) {
            return Vec::new();
        }
        let mut by_mesh = vec![Vec::new(); asset.meshes().len()];
        for edge in edges {
            by_mesh[self.parts[edge.part as usize].placement.mesh].push(edge);
        }
        // Every copy's points and open edges. Here an edge's `part` is its index in `originals`.
        let mut points = Vec::new();
        let mut placed = Vec::new();
        let mut originals = Vec::new();
        for (copy, placement) in asset.placements().iter().enumerate() {
            let Some(part) = by_mesh[placement.mesh].first().map(|edge| &self.parts[edge.part as usize]) else {
                continue;
            };
            let asset_from_mesh = |placement| asset.largest_pose().asset_from_mesh(asset.scene(), placement);
            let copy_from_largest = asset_from_mesh(placement) * asset_from_mesh(&part.placement).inverse();
            let mut known = HashMap::default();
            let mut place = |point: u32| {
                *known.entry(point).or_insert_with(|| {
                    let in_asset = self.points[point as usize] * self.size + self.origin;
                    points.push((copy_from_largest.transform_point3(in_asset) - self.origin) / self.size);
                    points.len() as u32 - 1
                })
            };
            for edge in by_mesh[placement.mesh].iter().filter(|_| copy_from_largest.is_finite()) {
                placed.push(OpenEdge {
                    ends: edge.ends.map(&mut place),
                    apex: place(edge.apex),
                    part: placed.len() as u32,
                });
                originals.push((edge.ends, copy, part.copies));
            }
        }
        let pairs = borders::joins(&points, &placed)
            .into_iter()
            .map(|join| join.edges.map(|edge| originals[edge.part as usize]));
        pairs.filter(|[a, b]| a.0 != b.0 && a.1 != b.1 && a.2.max(b.2) > 1).flat_map(|[a, b]| [a.0, b.0]).collect()
    }
}

/// Finds points within [`SEAL_DISTANCE`] of each other, among those with the same key.
#[derive(Default)]
struct Grid(HashMap<(I64Vec3, u64), Vec<(DVec3, u32)>>);

impl Grid {
    /// The value of an earlier point at this place. If there is none, stores this point with `value`.
    fn meet(&mut self, point: DVec3, key: u64, value: u32) -> Option<u32> {
        let cell = |point: DVec3| (point / (8.0 * SEAL_DISTANCE)).floor().as_i64vec3();
        let low = cell(point - SEAL_DISTANCE);
        let high = cell(point + SEAL_DISTANCE);
        let cells = (low.x..=high.x)
            .flat_map(|x| (low.y..=high.y).flat_map(move |y| (low.z..=high.z).map(move |z| I64Vec3::new(x, y, z))));
        let met = cells
            .filter_map(|cell| self.0.get(&(cell, key)))
            .flatten()
            .find(|other| other.0.distance(point) <= SEAL_DISTANCE)
            .map(|other| other.1);
        if met.is_none() && point.is_finite() {
            self.0.entry((cell(point), key)).or_default().push((point, value));
        }
        met
    }
}

/// Parts of one body never move against each other, unless they deform.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum RigidBody {
    Instanced(usize),
    MovedBy(Option<usize>),
}

/// For each node, the nearest joint or animated node at or above it.
pub(super) fn movers(asset: &Asset) -> Vec<Option<usize>> {
    let mut movers = vec![None; asset.scene().nodes.len()];
    for (node, property, _) in asset.scene().animations.iter().flat_map(|animation| animation.motions()) {
        if property != lodscope_asset::Property::MorphWeights {
            movers[node] = Some(node);
        }
    }
    for joint in asset.scene().skins.iter().flat_map(|skin| &skin.joints) {
        movers[joint.node] = Some(joint.node);
    }
    for &(node, parent) in asset.hierarchy() {
        movers[node] = movers[node].or(parent.and_then(|parent| movers[parent]));
    }
    movers
}

/// For each placed mesh, its largest placement and how many it has.
pub(super) fn largest_placements(asset: &Asset) -> impl Iterator<Item = (Placement, usize)> {
    let scale = |placement: &Placement| {
        let matrix = asset.largest_pose().asset_from_mesh(asset.scene(), placement).matrix3;
        lodscope_base::geometry::largest_scale(matrix)
    };
    let mut found: Vec<Option<(Placement, usize)>> = vec![None; asset.meshes().len()];
    for placement in asset.placements() {
        let (largest, copies) = found[placement.mesh].get_or_insert((*placement, 0));
        if scale(placement) > scale(largest) {
            *largest = *placement;
        }
        *copies += 1;
    }
    found.into_iter().flatten()
}

/// A key for each vertex, equal for vertices that move alike. Position alone must not weld vertices: closed lips must
/// still be able to open.
fn motion_keys(asset: &Asset, posed: &Posed, body: RigidBody) -> Vec<u64> {
    let scene = asset.scene();
    let skin = scene.nodes[posed.placement.node].skin.map(|skin| &scene.skins[skin]);
    let influences = if skin.is_some() { posed.primitive.influences() } else { Vec::new() };
    let body = influences.is_empty().then_some(body);
    let morphs: Vec<_> = posed.primitive.morphs(Semantic::Position).collect();
    let key = |vertex: usize| {
        let pairs = influences.iter().flat_map(|(joints, weights)| joints.row(vertex).iter().zip(weights.row(vertex)));
        let rounded =
            pairs.map(|(&joint, weight)| (joint as usize, (weight * 255.0).round() as i32)).filter(|pair| pair.1 != 0);
        let mut joints: Vec<_> =
            rounded.map(|(joint, weight)| (skin.map(|skin| skin.joints[joint].node), weight)).collect();
        joints.sort_unstable();
        let moved = morphs
            .iter()
            .map(|(target, deltas)| (target, deltas.vec3(vertex)))
            .filter(|morph| morph.1 != glam::Vec3::ZERO);
        let deltas: Vec<_> =
            moved.map(|(target, delta)| (target, (delta + 0.0).to_array().map(f32::to_bits))).collect();
        FixedState::default().hash_one((body, joints, deltas))
    };
    (0..posed.primitive.vertex_count()).map(key).collect()
}
