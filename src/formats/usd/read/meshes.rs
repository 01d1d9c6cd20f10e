//! A mesh's faces and vertex streams.

use glam::DVec3;
use lodscope_asset::limits::within;
use lodscope_asset::{Array, Encoding, MAX_TRIANGLES, Primitive, Semantic, Stream, Topology};
use lodscope_base::error::{Invalid, ensure, invalid};
use openusd::usd::Prim;

use super::primvars::{Corner, Primvar, Rate};
use super::values::{Numbers, numbers, targets, word, words};
use crate::influences::influence_streams;
use crate::polygon::triangulate;
use crate::repair::Repairs;

const MAX_INFLUENCES: usize = 32;

pub(super) struct Geometry {
    points: Vec<DVec3>,
    /// The corners of face `k` are `corner_points[starts[k]..starts[k + 1]]`.
    starts: Vec<usize>,
    corner_points: Vec<usize>,
    is_left_handed: bool,
    pub is_hole: Vec<bool>,
    /// Whether the mesh is a subdivision cage with no normals.
    pub is_cage: bool,
    normals: Option<Primvar>,
    pub primvars: Vec<Primvar>,
    pub morph_names: Vec<String>,
    /// For each blend shape, the position offsets and the normal offsets of every point.
    morphs: Vec<[Vec<DVec3>; 2]>,
}

impl Geometry {
    /// `inherited` are the constant primvars of the prim's ancestors.
    pub(super) fn new(prim: &Prim, inherited: &[Primvar]) -> Result<Self, Invalid> {
        let points = numbers(prim, "points")?;
        let points = Vec::from_iter((0..points.len()).map_while(|point| points.vector(point)));
        let (counts, corner_points) =
            (numbers(prim, "faceVertexCounts")?.indices(), numbers(prim, "faceVertexIndices")?.indices());
        let mut starts = vec![0usize];
        counts.iter().for_each(|&count| starts.push(starts[starts.len() - 1].saturating_add(count)));
        ensure!(
            starts.last() == Some(&corner_points.len()),
            "its faceVertexCounts do not add up to its faceVertexIndices"
        );
        within(counts.iter().map(|count| count.saturating_sub(2)).sum(), "triangles", MAX_TRIANGLES)?;
        if let Some(index) = corner_points.iter().find(|&&point| point >= points.len()) {
            return Err(invalid!("index {} is out of range: there are {} points", *index as i64, points.len()));
        }
        let mut is_hole = vec![false; counts.len()];
        for face in numbers(prim, "holeIndices")?.indices() {
            is_hole.get_mut(face).into_iter().for_each(|is_hole| *is_hole = true);
        }
        let mut primvars = Primvar::all_of(prim)?;
        let lacking = Vec::from_iter(
            inherited.iter().filter(|above| primvars.iter().all(|primvar| primvar.name != above.name)).cloned(),
        );
        primvars.extend(lacking);
        let normals = match primvars.iter().position(|primvar| primvar.name == "normals") {
            Some(place) => Some(primvars.remove(place)),
            None => Primvar::new(&prim.attribute("normals"), Rate::Point)?,
        };
        let is_cage = normals.is_none() && !matches!(word(prim, "subdivisionScheme")?.as_str(), "none" | "bilinear");
        let (mut morph_names, mut shapes) =
            (words(prim, "skel:blendShapes")?, targets(prim, "skel:blendShapeTargets")?);
        morph_names.truncate(shapes.len());
        shapes.truncate(morph_names.len());
        within(shapes.len() * points.len(), "offsets of blend shapes", 3 * MAX_TRIANGLES)?;
        let morphs = shapes.iter().map(|shape| offsets(shape, points.len())).collect::<Result<_, _>>()?;
        let is_left_handed = word(prim, "orientation")? == "leftHanded";
        Ok(Self {
            points,
            starts,
            corner_points,
            is_left_handed,
            is_hole,
            is_cage,
            normals,
            primvars,
            morph_names,
            morphs,
        })
    }

    pub(super) fn primvar(&self, name: &str) -> Option<&Primvar> {
        self.primvars.iter().find(|primvar| primvar.name == name)
    }

    /// The UV primvars in set order, with `st` first.
    pub(super) fn uv_sets(&self) -> Vec<&Primvar> {
        let mut sets = Vec::from_iter(
            self.primvars.iter().filter(|primvar| primvar.numbers.width == 2 && primvar.rate != Rate::Constant),
        );
        sets.sort_by_key(|set| set.name != "st");
        sets
    }

    pub(super) fn bounds(&self) -> lodscope_base::geometry::Aabb {
        lodscope_base::geometry::Aabb::around(self.points.iter().copied())
    }

    /// A face's triangles, as three counter-clockwise corners each. `polygon` is scratch space.
    fn triangles(&self, face: usize, polygon: &mut Vec<DVec3>) -> impl Iterator<Item = Corner> + use<'_> {
        let first = self.starts[face];
        polygon.clear();
        polygon.extend(self.corner_points[first..self.starts[face + 1]].iter().map(|&point| self.points[point]));
        let wound = |[a, b, c]: [usize; 3]| if self.is_left_handed { [a, c, b] } else { [a, b, c] };
        let corner =
            move |index: usize| Corner { face, corner: first + index, point: self.corner_points[first + index] };
        triangulate(polygon).into_iter().flat_map(wound).map(corner)
    }

    /// A cage's normal at each point. It sums over all faces, so that no crease shows between two subsets.
    pub(super) fn smooth_normals(&self) -> Vec<DVec3> {
        let mut sums = vec![DVec3::ZERO; self.points.len()];
        for face in self.starts.windows(2).filter(|_| self.is_cage) {
            let points = &self.corner_points[face[0]..face[1]];
            let fan = points
                .windows(2)
                .map(|edge| [edge[0], edge[1]].map(|point| self.points[point] - self.points[points[0]]));
            let normal = fan.map(|[a, b]| a.cross(b)).sum::<DVec3>() * if self.is_left_handed { -1.0 } else { 1.0 };
            points.iter().for_each(|&point| sums[point] += normal);
        }
        sums
    }

    /// None if the faces have no triangle.
    pub(super) fn primitive(
        &self,
        faces: &[usize],
        options: &PrimitiveOptions,
        repairs: &mut Repairs,
    ) -> Result<Option<Primitive>, Invalid> {
        let differing = self
            .primvars
            .iter()
            .chain(&self.normals)
            .filter(|primvar| matches!(primvar.rate, Rate::Face | Rate::Corner));
        let differing = Vec::from_iter(differing);
        let (mut vertices, mut indices, mut polygon) = (Vec::<Corner>::new(), Vec::new(), Vec::new());
        // Most corners equal the last one at their point. `compacted` merges the rest, which costs more.
        // A mesh may have many subsets, so the table has only a few slots for each face of this one.
        let slots = self.points.len().min(faces.len() * 4).next_power_of_two();
        let mut latest = vec![u32::MAX; slots];
        for &face in faces {
            for corner in self.triangles(face, &mut polygon) {
                let vertex = &mut latest[corner.point & (slots - 1)];
                let known = vertices.get(*vertex as usize).filter(|known| known.point == corner.point);
                if !known.is_some_and(|&known| differing.iter().all(|primvar| primvar.at(known) == primvar.at(corner)))
                {
                    *vertex = vertices.len() as u32;
                    vertices.push(corner);
                }
                indices.push(*vertex);
            }
        }
        if vertices.is_empty() {
            return Ok(None);
        }
        let streams = self.streams(&vertices, options)?;
        Ok(Some(repairs.primitive(Topology::Triangles, indices, streams, options.material)?.compacted()))
    }

    fn streams(&self, vertices: &[Corner], options: &PrimitiveOptions) -> Result<Vec<Stream>, Invalid> {
        let vectors = |semantic, of: &dyn Fn(Corner) -> DVec3| {
            Stream::new(semantic, Array::from_rows(vertices.iter().map(|&vertex| of(vertex).as_vec3().into())))
        };
        let column = |primvar: &Primvar, vertex, column: usize| {
            primvar.at(vertex).and_then(|row| row.get(column)).map_or(f32::NAN, |&value| value as f32)
        };
        let mut streams = vec![vectors(Semantic::Position, &|vertex| self.points[vertex.point] - options.origin)];
        if let Some(normals) = &self.normals {
            let normal = |vertex| glam::Vec3::from([0, 1, 2].map(|axis| column(normals, vertex, axis))).as_dvec3();
            streams.push(vectors(Semantic::Normal, &|vertex| normal(vertex).normalize_or(DVec3::NAN)));
        } else if self.is_cage {
            streams
                .push(vectors(Semantic::Normal, &|vertex| options.smooth_normals[vertex.point].normalize_or(DVec3::Y)));
        }
        let has_normals = streams.len() > 1;
        for (uvs, set) in self.uv_sets().into_iter().zip(0..) {
            let uv = |&vertex: &Corner| [column(uvs, vertex, 0), 1.0 - column(uvs, vertex, 1)];
            streams.push(Stream::new(Semantic::Uv(set), Array::from_rows(vertices.iter().map(uv))));
        }
        if let Some(colors) = options.colors {
            let opacity = |vertex| options.opacities.map_or(1.0, |opacities| column(opacities, vertex, 0));
            let color = |&vertex: &Corner| {
                let [red, green, blue] = [0, 1, 2].map(|channel| column(colors, vertex, channel));
                [red, green, blue, opacity(vertex)].map(|value| value.clamp(0.0, 1.0))
            };
            streams.push(Stream::new(Semantic::Color(0), Array::from_rows(vertices.iter().map(color))));
        }
        let is_taken = |primvar: &Primvar| {
            primvar.name.starts_with("skel:")
                || [options.colors, options.opacities].iter().flatten().any(|used| used.name == primvar.name)
        };
        for primvar in self.primvars.iter().filter(|primvar| primvar.rate != Rate::Constant && !is_taken(primvar)) {
            let width @ (1 | 3 | 4) = primvar.numbers.width else { continue };
            let values = vertices
                .iter()
                .flat_map(|&vertex| (0..width).map(move |component| column(primvar, vertex, component)))
                .collect();
            let name = format!("_{}", primvar.name.trim_start_matches('_').to_uppercase());
            streams.push(Stream::new(Semantic::Custom(name), Array { values, width, encoding: Encoding::FLOAT }));
        }
        if let Some(joints) = options.joints {
            streams.extend(self.influences(vertices, joints)?);
        }
        // glTF wants every target to have the same attributes.
        let morphs_normals =
            has_normals && self.morphs.iter().any(|[_, normals]| normals.iter().any(|&offset| offset != DVec3::ZERO));
        for (target, offsets) in self.morphs.iter().enumerate() {
            for (semantic, offsets) in
                [Semantic::Position, Semantic::Normal].into_iter().zip(offsets).take(1 + usize::from(morphs_normals))
            {
                streams
                    .push(Stream { morph_target: Some(target), ..vectors(semantic, &|vertex| offsets[vertex.point]) });
            }
        }
        Ok(streams)
    }

    pub(super) fn weights(&self) -> Option<[&Primvar; 2]> {
        Some([self.primvar("skel:jointIndices")?, self.primvar("skel:jointWeights")?])
    }

    fn influences(&self, vertices: &[Corner], joint_count: usize) -> Result<Vec<Stream>, Invalid> {
        let Some([joints, weights]) = self.weights() else { return Ok(Vec::new()) };
        let of_vertex = |&vertex: &Corner| {
            let (joints, weights) =
                joints.at(vertex).zip(weights.at(vertex)).ok_or_else(|| invalid!("it has too few skin weights"))?;
            let mut merged: Vec<(usize, f64)> = Vec::new();
            for (&joint, &weight) in
                joints.iter().zip(weights).filter(|(_, weight)| **weight > 1e-6 && weight.is_finite())
            {
                ensure!(
                    (0.0..joint_count as f64).contains(&joint),
                    "joint {joint} is out of range: there are {joint_count}"
                );
                match merged.iter_mut().find(|(known, _)| *known == joint as usize) {
                    Some((_, sum)) => *sum += weight,
                    None => merged.push((joint as usize, weight)),
                }
            }
            merged.sort_by(|a, b| b.1.total_cmp(&a.1));
            merged.truncate(MAX_INFLUENCES);
            let total: f64 = merged.iter().map(|(_, weight)| weight).sum();
            Ok(if merged.is_empty() {
                vec![(0, 1.0)]
            } else {
                merged.into_iter().map(|(joint, weight)| (joint, weight / total)).collect()
            })
        };
        let all = vertices.iter().map(of_vertex).collect::<Result<Vec<Vec<_>>, Invalid>>()?;
        Ok(influence_streams(&all, all.iter().map(Vec::len).max().unwrap_or(0)))
    }
}

/// What differs between the primitives of one mesh, and what they need from outside its geometry.
pub(super) struct PrimitiveOptions<'a> {
    pub material: Option<usize>,
    pub colors: Option<&'a Primvar>,
    pub opacities: Option<&'a Primvar>,
    /// The number of joints in the mesh's skin.
    pub joints: Option<usize>,
    pub origin: DVec3,
    pub smooth_normals: &'a [DVec3],
}

fn offsets(shape: &Prim, points: usize) -> Result<[Vec<DVec3>; 2], Invalid> {
    let places = numbers(shape, "pointIndices")?.indices();
    let spread = |given: Numbers| {
        let mut all = vec![DVec3::ZERO; points];
        for row in 0..given.len() {
            let place = if places.is_empty() { Some(row) } else { places.get(row).copied() };
            if let Some((slot, offset)) = place.and_then(|place| all.get_mut(place)).zip(given.vector(row)) {
                *slot = offset;
            }
        }
        all
    };
    Ok([spread(numbers(shape, "offsets")?), spread(numbers(shape, "normalOffsets")?)])
}
