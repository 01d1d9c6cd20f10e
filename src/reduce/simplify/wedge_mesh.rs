//! The welded mesh as the simplifier sees it: wedges, with seams, creases and borders marked.
//!
//! A wedge is a point as seen from one side of every seam through it. Split normals make no seam here, and are put back
//! afterwards. As seams, they would give most seam points of a faceted mesh three sides or more, and meshopt never
//! moves such a point.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::OnceLock;

use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};
use glam::{DVec3, I8Vec3, Vec2, Vec3};
use lodscope_asset::{Asset, Primitive, Semantic};
use lodscope_base::geometry::{Bvh, DisjointSets, Edges, HalfEdge, Surface, Triangle, closest_weights};

use crate::welded::{Part, WeldedMesh};

/// Up to this many coincident parts move as one, so that they keep their depth order. With more, no order can be made
/// out.
const MOST_STACKED_PARTS: u32 = 4;
/// A face whose area is under this share of a side's square is a line, to within 32-bit rounding.
const LINE_ASPECT: f64 = 1e-4;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Wedge {
    pub position_id: u32,
    pub part: u32,
    /// One of the welded mesh's vertices. Any others in the wedge differ from it in shading only.
    pub vertex: u32,
}

/// A place where wedges meet, and move as one.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Position {
    /// No two positions are equal, since meshopt would weld them.
    pub position: Vec3,
    /// The mean normal of the faces here.
    pub normal: Vec3,
    pub wedges: u32,
    /// Where the position's wedges start in [`WedgeMesh::by_position`].
    first_wedge: u32,
    pub on_border: bool,
    /// Whether the texture is mirrored about a line through this position.
    pub on_fold: bool,
    /// The longest edge here that runs along a border which is not simplified with it. Zero if there is none.
    pub pinned_length: f32,
    pub on_tile_border: bool,
    /// In a component that is a height field, the axis that all its faces point along. Otherwise zero.
    pub up: I8Vec3,
    pub joins_deforming_parts: bool,
    /// The largest dihedral angle at any edge here.
    pub sharpness_rad: f32,
    /// The id of the position's connected component.
    pub component: u32,
}

impl Position {
    pub(crate) fn on_seam(&self) -> bool {
        self.wedges > 1
    }

    /// Whether a face here points down, in a height field. A sliver counts too, since rounding may flip it.
    pub(crate) fn is_overhang(&self, face: impl FnOnce() -> Triangle) -> bool {
        if self.up == I8Vec3::ZERO {
            return false;
        }
        let face @ Triangle([a, b, c]) = face();
        let is_line = face.area() < LINE_ASPECT * a.distance_squared(b).max(a.distance_squared(c));
        is_line || self.up.as_dvec3().dot(face.area_normal()) < 0.0
    }
}

/// A place on the source.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct SurfacePoint {
    pub face: u32,
    pub weights: Vec3,
}

pub(crate) struct WedgeMesh {
    pub wedges: Vec<Wedge>,
    pub positions: Vec<Position>,
    /// The welded mesh's faces in the same order, as wedges.
    pub faces: Vec<[u32; 3]>,
    /// Every wedge, sorted by position.
    by_position: Vec<Wedge>,
    pub parts: Vec<Part>,
    /// The faces round each wedge in one flat list, and each wedge's start in that list.
    fans: (Vec<u32>, Vec<u32>),
    bvh: OnceLock<Bvh>,
}

impl WedgeMesh {
    pub(crate) fn new(asset: &Asset, mesh: &WeldedMesh) -> Self {
        let (mut wedges, mut faces) = wedges(asset, mesh);
        let unfolded = wedges.len();
        split_uv_folds(asset, mesh, &mut wedges, &mut faces);
        let mut positions = positions(mesh, &wedges);
        // Mark a fold only where it is the sole seam: in a palette, where any face may be mirrored, folds mean nothing.
        for twin in wedges[unfolded..].iter() {
            positions[twin.position_id as usize].on_fold = positions[twin.position_id as usize].wedges == 2;
        }
        for ends in &mesh.pinned {
            let length = mesh.points[ends[0] as usize].distance(mesh.points[ends[1] as usize]) as f32;
            for &end in ends {
                positions[end as usize].pinned_length = positions[end as usize].pinned_length.max(length);
            }
        }
        for &point in &mesh.tile_border {
            positions[point as usize].on_tile_border = true;
        }
        split_closed_fans(&mut wedges, &mut positions, &faces);

        let mut components = DisjointSets::new(positions.len());
        for [a, b, c] in faces.iter().map(|face| face.map(|wedge| wedges[wedge as usize].position_id)) {
            components.join(a, b);
            components.join(a, c);
        }
        let mut taken = HashSet::default();
        for (shared, component) in
            positions.iter_mut().zip(components.into_labels()).filter(|(shared, _)| shared.wedges > 0)
        {
            shared.component = component;
            while !taken.insert((shared.position + 0.0).to_array().map(f32::to_bits)) {
                shared.position.x = shared.position.x.next_up();
            }
        }
        mark_height_fields(mesh, &wedges, &faces, &mut positions);
        let mut by_position = wedges.clone();
        by_position.sort_by_key(|wedge| wedge.position_id);
        let mut first_wedge = 0;
        for at_position in by_position.chunk_by(|a, b| a.position_id == b.position_id) {
            let position = &mut positions[at_position[0].position_id as usize];
            position.first_wedge = first_wedge;
            first_wedge += at_position.len() as u32;
            let deforms = at_position.iter().any(|wedge| mesh.parts[wedge.part as usize].deforms);
            position.joins_deforming_parts =
                deforms && at_position.iter().any(|wedge| wedge.part != at_position[0].part);
        }
        let fans = fans(&faces, wedges.len());
        Self { wedges, positions, faces, by_position, parts: mesh.parts.clone(), fans, bvh: OnceLock::new() }
    }

    /// The position that a wedge has in the source.
    pub(crate) fn position_of(&self, wedge: u32) -> &Position {
        &self.positions[self.wedges[wedge as usize].position_id as usize]
    }

    /// One of the wedges at a position, from `part` if that has one there.
    pub(crate) fn host(&self, position_id: u32, part: u32) -> Wedge {
        let at_position = &self.by_position[self.positions[position_id as usize].first_wedge as usize..];
        *at_position
            .iter()
            .take_while(|wedge| wedge.position_id == position_id)
            .find(|wedge| wedge.part == part)
            .unwrap_or(&at_position[0])
    }

    /// Whether a wedge of `part` may move to a position. Its motion must be known there, so the position must be in the
    /// same part, or in one that is rigid with it.
    pub(crate) fn may_carry(&self, part: usize, position_id: u32) -> bool {
        let host = self.host(position_id, part as u32).part as usize;
        let [carried, other] = [part, host].map(|part| &self.parts[part]);
        host == part || (carried.body == other.body && !carried.deforms && !other.deforms)
    }

    pub(crate) fn part_of(&self, face: [u32; 3]) -> usize {
        self.wedges[face[0] as usize].part as usize
    }

    pub(crate) fn part_at(&self, source_point: SurfacePoint) -> usize {
        self.part_of(self.faces[source_point.face as usize])
    }

    #[inline]
    fn positions(&self, [a, b, c]: [u32; 3]) -> [Vec3; 3] {
        [self.position_of(a).position, self.position_of(b).position, self.position_of(c).position]
    }

    pub(crate) fn triangle(&self, face: [u32; 3]) -> Triangle {
        Triangle(self.positions(face).map(|position| position.as_dvec3()))
    }

    /// The edges between positions. They are not cached, being large and quick to rebuild.
    pub(crate) fn edges(&self) -> Edges {
        Edges::new(self.faces.iter().map(|face| face.map(|wedge| self.wedges[wedge as usize].position_id)))
    }

    /// The wedges at the two ends of a half-edge from [`Self::edges`].
    pub(crate) fn wedges_on(&self, side: &HalfEdge) -> [u32; 2] {
        ends_on(self.faces[side.face as usize], side)
    }

    /// Whether an edge is a seam or a border, or the surface branches there.
    pub(crate) fn is_chart_border(&self, sides: &[HalfEdge]) -> bool {
        is_chart_border(sides, |side| self.faces[side.face as usize])
    }

    pub(crate) fn bvh(&self) -> &Bvh {
        lodscope_base::cancel::once(&self.bvh, || {
            let points = self.positions.iter().map(|shared| shared.position.as_dvec3()).collect();
            let faces =
                self.faces.iter().map(|face| face.map(|wedge| self.wedges[wedge as usize].position_id)).collect();
            Bvh::new(Surface { points, faces })
        })
    }

    fn fan(&self, wedge: u32) -> &[u32] {
        let (faces, starts) = &self.fans;
        &faces[starts[wedge as usize] as usize..starts[wedge as usize + 1] as usize]
    }

    /// The surface point that lies exactly at a wedge.
    pub(crate) fn source_point(&self, wedge: u32) -> SurfacePoint {
        let face = self.fan(wedge)[0];
        SurfacePoint { face, weights: Vec3::from(self.faces[face as usize].map(|corner| f32::from(corner == wedge))) }
    }

    /// The surface point nearest to `point` that a greedy walk from the face `start` reaches, without crossing a seam.
    pub(crate) fn walk(&self, start: u32, point: Vec3) -> SurfacePoint {
        let look = |face: u32| {
            let [a, b, c] = self.positions(self.faces[face as usize]);
            let weights = closest_weights([a, b, c], point);
            ((a * weights.x + b * weights.y + c * weights.z).distance_squared(point), SurfacePoint { face, weights })
        };
        let mut best = look(start);
        // Stop once the nearest point is inside a face, which is a local minimum.
        while best.1.weights.min_element() <= 0.0 {
            let from = best.1.face;
            let fan = self.fan(self.faces[from as usize][best.1.weights.max_position()]);
            best = fan
                .iter()
                .filter(|&&face| face != from)
                .map(|&face| look(face))
                .fold(best, |best, next| if next.0 < best.0 { next } else { best });
            if best.1.face == from {
                break;
            }
        }
        best.1
    }
}

fn ends_on(face: [u32; 3], side: &HalfEdge) -> [u32; 2] {
    [face[usize::from(side.corner)], face[usize::from(side.corner + 1) % 3]]
}

/// [`WedgeMesh::is_chart_border`] for any faces. `wedges` gives those of a side's face.
pub(crate) fn is_chart_border(sides: &[HalfEdge], wedges: impl Fn(&HalfEdge) -> [u32; 3]) -> bool {
    let [a, b] = sides else { return true };
    let [from, to] = ends_on(wedges(a), a);
    ends_on(wedges(b), b) != [to, from]
}

/// A sheet with fewer faces is a leaf or a panel, and not the ground.
const LEAST_HEIGHT_FIELD_FACES: usize = 100;

fn mark_height_fields(mesh: &WeldedMesh, wedges: &[Wedge], faces: &[[u32; 3]], positions: &mut [Position]) {
    // For each component: its face count, and the sum, the minimum and the maximum of their normals.
    let mut spreads = HashMap::default();
    for (face, [wedge, ..]) in mesh.faces.iter().zip(faces) {
        let normal = mesh.triangle(face).normal();
        let component = positions[wedges[*wedge as usize].position_id as usize].component;
        let (count, sum, least, most) = spreads.entry(component).or_insert((0, DVec3::ZERO, normal, normal));
        *count += 1;
        *sum += normal;
        *least = least.min(normal);
        *most = most.max(normal);
    }
    for position in positions.iter_mut().filter(|position| position.wedges > 0) {
        let (count, sum, least, most) = spreads[&position.component];
        let axis = sum.abs().max_position();
        if count >= LEAST_HEIGHT_FIELD_FACES && (least[axis] >= 0.0 || most[axis] <= 0.0) {
            position.up[axis] = sum[axis].signum() as i8;
        }
    }
}

fn fans(faces: &[[u32; 3]], wedges: usize) -> (Vec<u32>, Vec<u32>) {
    let mut starts = vec![0u32; wedges + 1];
    for &wedge in faces.as_flattened().iter() {
        starts[wedge as usize] += 1;
    }
    for wedge in 0..wedges {
        starts[wedge + 1] += starts[wedge];
    }
    // Each entry is now where its wedge's faces end, and filling backwards brings it to where they begin.
    let mut fans = vec![0; faces.len() * 3];
    for (corner, &wedge) in faces.as_flattened().iter().enumerate().rev() {
        starts[wedge as usize] -= 1;
        fans[starts[wedge as usize] as usize] = (corner / 3) as u32;
    }
    (fans, starts)
}

/// A key for each vertex, equal for vertices with no seam between them. The weld has already separated vertices by skin
/// and morph targets.
fn seam_keys(primitive: &Primitive) -> impl Iterator<Item = u64> {
    let steps_per_unit = |semantic: &Semantic| match semantic {
        // Finer than a texel or a shade, and coarser than the noise that exporters leave between copies.
        Semantic::Uv(_) | Semantic::Custom(_) => Some(65_536.0),
        Semantic::Color(_) => Some(255.0),
        _ => None,
    };
    let streams: Vec<_> = primitive
        .streams()
        .iter()
        .filter_map(|stream| Some((&stream.array, steps_per_unit(&stream.semantic)?)))
        .collect();
    (0..primitive.vertex_count()).map(move |vertex| {
        let mut hasher = FixedState::default().build_hasher();
        for (array, steps) in &streams {
            for &value in array.row(vertex).iter() {
                ((f64::from(value) * steps).round() as i64).hash(&mut hasher);
            }
        }
        hasher.finish()
    })
}

fn wedges(asset: &Asset, mesh: &WeldedMesh) -> (Vec<Wedge>, Vec<[u32; 3]>) {
    let keys: Vec<_> = mesh.parts.iter().flat_map(|part| seam_keys(part.primitive_of(asset))).collect();
    let mut wedges = Vec::new();
    let mut known = HashMap::default();
    let mut wedge_of = vec![[None; 2]; keys.len()];
    let mut wedge = |vertex: u32, part: u32, is_back: bool| {
        let position_id = mesh.point_of[vertex as usize];
        *wedge_of[vertex as usize][usize::from(is_back)].get_or_insert_with(|| {
            *known.entry((position_id, part, keys[vertex as usize], is_back)).or_insert_with(|| {
                wedges.push(Wedge { position_id, part, vertex });
                wedges.len() as u32 - 1
            })
        })
    };
    // The back of a two-sided sheet is a surface of its own, or every edge would be a branch.
    let mut fronts = HashSet::default();
    let mut is_back = |face: &crate::welded::Face| {
        let mut corners = mesh.corners(face);
        corners.sort_unstable();
        !fronts.insert((corners, face.part))
    };
    let faces = mesh.faces.iter().map(|face| (face, is_back(face)));
    let faces = faces.map(|(face, is_back)| face.vertices.map(|vertex| wedge(vertex, face.part, is_back))).collect();
    (wedges, faces)
}

/// The welded mesh's faces as wedges. Two faces whose wedges differ on their common edge have a seam between them.
pub fn wedge_faces(asset: &Asset, mesh: &WeldedMesh) -> Vec<[u32; 3]> {
    let (mut wedges, mut faces) = wedges(asset, mesh);
    split_uv_folds(asset, mesh, &mut wedges, &mut faces);
    faces
}

/// Where a texture is mirrored about a line, the line is a seam although no vertex is split there.
fn split_uv_folds(asset: &Asset, mesh: &WeldedMesh, wedges: &mut Vec<Wedge>, faces: &mut [[u32; 3]]) {
    let uvs: Vec<_> = mesh.parts.iter().map(|part| part.primitive_of(asset).stream(&Semantic::Uv(0))).collect();
    let is_mirrored = |face: &crate::welded::Face| {
        let uvs = uvs[face.part as usize]?;
        let first = mesh.parts[face.part as usize].first_vertex;
        let [a, b, c]: [Vec2; 3] = face.vertices.map(|vertex| uvs.vec2((vertex - first) as usize));
        let turn = (b - a).perp_dot(c - a);
        let extent = a.distance_squared(b).max(a.distance_squared(c));
        // A face that is almost a line in UV space has no reliable orientation.
        (turn.abs() > 1e-3 * extent).then_some(turn > 0.0)
    };
    let sides: Vec<_> = mesh.faces.iter().map(is_mirrored).collect();
    let mut has_plain_face = vec![false; wedges.len()];
    for (face, _) in faces.iter().zip(&sides).filter(|(_, side)| **side == Some(false)) {
        for &wedge in face.iter() {
            has_plain_face[wedge as usize] = true;
        }
    }
    let mut twins = HashMap::default();
    for (face, _) in faces.iter_mut().zip(&sides).filter(|(_, side)| **side == Some(true)) {
        for wedge in face.iter_mut().filter(|wedge| has_plain_face[**wedge as usize]) {
            *wedge = *twins.entry(*wedge).or_insert_with(|| {
                wedges.push(wedges[*wedge as usize]);
                wedges.len() as u32 - 1
            });
        }
    }
}

fn positions(mesh: &WeldedMesh, wedges: &[Wedge]) -> Vec<Position> {
    let position = |point: &DVec3| Position {
        position: point.as_vec3(),
        normal: Vec3::ZERO,
        wedges: 0,
        first_wedge: 0,
        on_border: false,
        on_fold: false,
        pinned_length: 0.0,
        on_tile_border: false,
        up: I8Vec3::ZERO,
        joins_deforming_parts: false,
        sharpness_rad: 0.0,
        component: 0,
    };
    let mut positions: Vec<_> = mesh.points.iter().map(position).collect();
    for wedge in wedges.iter() {
        positions[wedge.position_id as usize].wedges += 1;
    }
    let normals: Vec<_> = mesh.faces.iter().map(|face| mesh.triangle(face).normal()).collect();
    for (face, normal) in mesh.faces.iter().zip(&normals) {
        for position_id in mesh.corners(face) {
            positions[position_id as usize].normal += normal.as_vec3();
        }
    }
    for shared in positions.iter_mut() {
        shared.normal = shared.normal.normalize_or_zero();
    }
    for sides in mesh.edges().iter() {
        let [first, last] = [sides[0], sides[sides.len() - 1]].map(|side| normals[side.face as usize]);
        let angle = if sides.len() == 2 { first.cross(last).length().atan2(first.dot(last)) as f32 } else { 0.0 };
        for position_id in sides[0].ends() {
            let shared = &mut positions[position_id as usize];
            shared.on_border |= sides.len() == 1;
            shared.sharpness_rad = shared.sharpness_rad.max(angle);
        }
    }
    positions
}

/// Gives a position of its own to a wedge whose faces go all the way round, such as each side of a two-sided sheet. No
/// seam leads away from it to slide along, so sharing a position would pin it.
fn split_closed_fans(wedges: &mut [Wedge], positions: &mut Vec<Position>, faces: &[[u32; 3]]) {
    let mut open_ends = vec![0u64; wedges.len()];
    let mut parts_at = vec![(u32::MAX, 0); positions.len()];
    let tag = |wedge: u32| FixedState::default().hash_one(wedges[wedge as usize].position_id);
    for &[a, b, c] in faces {
        for (wedge, next, previous) in [(a, b, c), (b, c, a), (c, a, b)] {
            // Round a closed fan, each neighbour is once the next corner and once the previous.
            open_ends[wedge as usize] = open_ends[wedge as usize].wrapping_add(tag(next)).wrapping_sub(tag(previous));
            let Wedge { position_id, part, .. } = wedges[wedge as usize];
            let (lowest, highest) = &mut parts_at[position_id as usize];
            *lowest = part.min(*lowest);
            *highest = part.max(*highest);
        }
    }
    for (wedge, _) in wedges.iter_mut().zip(open_ends).filter(|(_, open_ends)| *open_ends == 0) {
        let shared = &mut positions[wedge.position_id as usize];
        let (lowest, highest) = parts_at[wedge.position_id as usize];
        if shared.on_seam() && (lowest == highest || shared.wedges > MOST_STACKED_PARTS) {
            shared.wedges -= 1;
            shared.on_fold = false;
            let separate = Position { wedges: 1, ..*shared };
            wedge.position_id = positions.len() as u32;
            positions.push(separate);
        }
    }
}
