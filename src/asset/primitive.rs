//! One draw call's geometry, with every vertex stream that it came with.

use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::fast::FixedState;
use glam::Vec3;
use lodscope_base::error::{Invalid, ensure};
use lodscope_base::repeats::first_equals;

use super::{Array, Passthrough};

pub(crate) const VARIANTS: &str = "KHR_materials_variants";

/// What a vertex stream holds. Reads from and prints as glTF's attribute names.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Semantic {
    Position,
    Normal,
    Tangent,
    Uv(u32),
    Color(u32),
    Joints(u32),
    Weights(u32),
    Custom(String),
}

impl From<&str> for Semantic {
    fn from(name: &str) -> Self {
        let numbered = name.split_once('_').and_then(|(kind, set)| Some((kind, set.parse().ok()?)));
        match (name, numbered) {
            ("POSITION", _) => Self::Position,
            ("NORMAL", _) => Self::Normal,
            ("TANGENT", _) => Self::Tangent,
            (_, Some(("TEXCOORD", set))) => Self::Uv(set),
            (_, Some(("COLOR", set))) => Self::Color(set),
            (_, Some(("JOINTS", set))) => Self::Joints(set),
            (_, Some(("WEIGHTS", set))) => Self::Weights(set),
            _ => Self::Custom(name.to_owned()),
        }
    }
}

impl fmt::Display for Semantic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Position => f.write_str("POSITION"),
            Self::Normal => f.write_str("NORMAL"),
            Self::Tangent => f.write_str("TANGENT"),
            Self::Uv(set) => write!(f, "TEXCOORD_{set}"),
            Self::Color(set) => write!(f, "COLOR_{set}"),
            Self::Joints(set) => write!(f, "JOINTS_{set}"),
            Self::Weights(set) => write!(f, "WEIGHTS_{set}"),
            Self::Custom(name) => f.write_str(name),
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Stream {
    pub semantic: Semantic,
    /// Set if the stream holds a morph target's deltas from the base.
    pub morph_target: Option<usize>,
    pub array: Array,
}

impl Stream {
    /// Whether this is a custom stream of whole numbers, in any encoding. Those are ids, and must not be interpolated.
    pub fn is_label(&self) -> bool {
        let is_whole = |row: usize| self.array.row(row).iter().all(|value| value.fract() == 0.0);
        matches!(self.semantic, Semantic::Custom(_)) && (0..self.array.rows()).all(is_whole)
    }

    /// Whether only a custom shader reads this stream.
    pub fn is_shader_data(&self) -> bool {
        matches!(self.semantic, Semantic::Color(1..) | Semantic::Custom(_))
    }

    pub fn new(semantic: Semantic, array: Array) -> Self {
        Self { semantic, morph_target: None, array }
    }

    /// The numbers of components that the stream's semantic allows.
    pub fn widths(&self) -> std::ops::RangeInclusive<usize> {
        match self.semantic {
            Semantic::Position | Semantic::Normal => 3..=3,
            Semantic::Tangent if self.morph_target.is_some() => 3..=3,
            Semantic::Tangent | Semantic::Joints(_) | Semantic::Weights(_) => 4..=4,
            Semantic::Uv(_) => 2..=2,
            Semantic::Color(_) => 3..=4,
            Semantic::Custom(_) => 1..=16,
        }
    }
}

/// Strips, fans and loops are turned into these lists when read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Topology {
    Points,
    Lines,
    Triangles,
}

impl Topology {
    pub fn corners(self) -> usize {
        match self {
            Self::Points => 1,
            Self::Lines => 2,
            Self::Triangles => 3,
        }
    }
}

/// Valid by construction: the streams are equally long, every number is finite and every index is in range.
/// meshopt relies on that, and crashes otherwise.
#[derive(Debug, Clone, PartialEq)]
pub struct Primitive {
    topology: Topology,
    indices: Vec<u32>,
    /// The base positions come first.
    streams: Vec<Stream>,
    material: Option<usize>,
    passthrough: Passthrough,
}

impl Primitive {
    pub fn new(
        topology: Topology,
        indices: Vec<u32>,
        mut streams: Vec<Stream>,
        material: Option<usize>,
    ) -> Result<Self, Invalid> {
        let is_position = |stream: &Stream| stream.semantic == Semantic::Position && stream.morph_target.is_none();
        streams.sort_by_key(|stream| !is_position(stream));
        ensure!(streams.first().is_some_and(is_position), "it has no positions");
        for stream in &streams {
            let Stream { semantic: name, array, .. } = stream;
            ensure!(stream.widths().contains(&array.width), "{name} cannot have {} components", array.width);
            let vertices = streams[0].array.rows();
            ensure!(array.rows() == vertices, "{name} has {} values for {vertices} vertices", array.rows());
            if let Some(at) = array.values.iter().position(|value| !value.is_finite()) {
                let vertex = at / array.width;
                return Err(Invalid(format!("{name} of vertex {vertex} is not a finite number (NaN or infinity)")));
            }
        }
        let vertices = streams[0].array.rows();
        let corners = topology.corners();
        ensure!(
            indices.len().is_multiple_of(corners),
            "{} indices do not divide into groups of {corners}",
            indices.len()
        );
        if let Some(index) = indices.iter().find(|&&index| index as usize >= vertices) {
            return Err(Invalid(format!("index {index} is out of range: there are {vertices} vertices")));
        }
        Ok(Self { topology, indices, streams, material, passthrough: Passthrough::default() })
    }

    /// A primitive of other geometry, with the same topology, material and passthrough.
    pub fn with_geometry(&self, indices: Vec<u32>, streams: Vec<Stream>) -> Result<Self, Invalid> {
        Ok(Self { passthrough: self.passthrough.clone(), ..Self::new(self.topology, indices, streams, self.material)? })
    }

    pub fn topology(&self) -> Topology {
        self.topology
    }

    pub fn indices(&self) -> &[u32] {
        &self.indices
    }

    /// Empty for points and lines.
    #[inline]
    pub fn faces(&self) -> &[[u32; 3]] {
        if self.topology == Topology::Triangles { self.indices.as_chunks().0 } else { &[] }
    }

    pub fn material(&self) -> Option<usize> {
        self.material
    }

    /// The primitive's material, and those of its variants.
    pub fn all_materials(&self) -> impl Iterator<Item = usize> {
        let mappings = self.passthrough.extension(VARIANTS).and_then(|body| body["mappings"].as_array());
        let variants =
            mappings.into_iter().flatten().filter_map(|mapping| mapping["material"].as_u64()?.try_into().ok());
        self.material.into_iter().chain(variants)
    }

    pub fn set_material(&mut self, material: Option<usize>) {
        self.material = material;
    }

    pub fn passthrough(&self) -> &Passthrough {
        &self.passthrough
    }

    pub fn passthrough_mut(&mut self) -> &mut Passthrough {
        &mut self.passthrough
    }

    pub fn streams(&self) -> &[Stream] {
        &self.streams
    }

    pub fn vertex_count(&self) -> usize {
        self.streams[0].array.rows()
    }

    #[inline]
    pub fn positions(&self) -> &[Vec3] {
        bytemuck::cast_slice(&self.streams[0].array.values)
    }

    /// A stream of the base mesh.
    pub fn stream(&self, semantic: &Semantic) -> Option<&Array> {
        let found = self.streams.iter().find(|stream| stream.semantic == *semantic && stream.morph_target.is_none());
        found.map(|stream| &stream.array)
    }

    /// Each morph target's index, with its deltas for one attribute.
    pub fn morphs(&self, semantic: Semantic) -> impl Iterator<Item = (usize, &Array)> {
        let of_semantic = self.streams.iter().filter(move |stream| stream.semantic == semantic);
        of_semantic.filter_map(|stream| Some((stream.morph_target?, &stream.array)))
    }

    pub fn uv_sets(&self) -> impl Iterator<Item = u32> {
        let at_rest = self.streams().iter().filter(|stream| stream.morph_target.is_none());
        at_rest.filter_map(|stream| if let Semantic::Uv(set) = stream.semantic { Some(set) } else { None })
    }

    pub fn morph_target_count(&self) -> usize {
        self.streams.iter().filter_map(|stream| stream.morph_target).max().map_or(0, |last| last + 1)
    }

    /// Pads the primitive to `count` morph targets. Each target with no position deltas gets zeros.
    pub fn with_morph_targets(&self, count: usize) -> Result<Self, Invalid> {
        let lacking =
            (0..count).filter(|&target| self.morphs(Semantic::Position).all(|(present, _)| present != target));
        let still = |target| Stream {
            semantic: Semantic::Position,
            morph_target: Some(target),
            array: Array::from_rows(vec![[0.0; 3]; self.vertex_count()]),
        };
        self.with_geometry(self.indices.clone(), self.streams.iter().cloned().chain(lacking.map(still)).collect())
    }

    /// The joints and weights of each set of four influences.
    pub fn influences(&self) -> Vec<(&Array, &Array)> {
        (0..).map_while(|set| self.stream(&Semantic::Joints(set)).zip(self.stream(&Semantic::Weights(set)))).collect()
    }

    /// A primitive of the chosen `vertices`, with all their streams. `indices` index into `vertices`.
    pub fn gather(&self, vertices: &[u32], indices: Vec<u32>) -> Self {
        assert!(indices.iter().all(|&index| (index as usize) < vertices.len()));
        assert!(indices.len().is_multiple_of(self.topology.corners()));
        let gathered = |stream: &Stream| Stream {
            semantic: stream.semantic.clone(),
            morph_target: stream.morph_target,
            array: stream.array.gather(vertices),
        };
        Self {
            indices,
            streams: self.streams.iter().map(gathered).collect(),
            passthrough: self.passthrough.clone(),
            ..*self
        }
    }

    /// Keeps the faces whose index passes `is_kept`. Points and lines are left alone.
    pub fn with_faces(&self, is_kept: impl Fn(usize) -> bool) -> Self {
        if self.topology != Topology::Triangles {
            return self.clone();
        }
        let faces = self.faces().iter().enumerate().filter(|&(index, _)| is_kept(index));
        Self { indices: faces.flat_map(|(_, face)| *face).collect(), ..self.clone() }.compacted()
    }

    /// Removes the unwanted streams. Positions always stay.
    pub fn without(mut self, is_unwanted: impl Fn(&Semantic) -> bool) -> Self {
        self.streams.retain(|stream| stream.semantic == Semantic::Position || !is_unwanted(&stream.semantic));
        self
    }

    /// The size of the vertices and indices, as a GLB stores them and a GPU holds them.
    pub(crate) fn bytes(&self) -> usize {
        let row = |stream: &Stream| (stream.array.width * stream.array.encoding.component.bytes()).next_multiple_of(4);
        let index = if self.vertex_count() <= u16::MAX.into() { 2 } else { 4 };
        self.streams.iter().map(row).sum::<usize>() * self.vertex_count() + index * self.indices.len()
    }

    /// Overwrites one vertex's value in one of [`Self::streams`].
    pub fn set(&mut self, stream: usize, vertex: usize, value: &[f32]) {
        assert!(value.iter().all(|number| number.is_finite()));
        self.streams[stream].array.row_mut(vertex).copy_from_slice(value);
    }

    /// For each vertex, the first that equals it in every stream.
    pub fn first_copies(&self) -> Vec<u32> {
        // Adding zero turns -0 into 0.
        let bits = |value: &f32| (value + 0.0).to_bits();
        let hash = |vertex: usize| {
            let mut hasher = FixedState::default().build_hasher();
            for stream in &self.streams {
                stream.array.row(vertex).iter().for_each(|value| bits(value).hash(&mut hasher));
            }
            hasher.finish()
        };
        let are_equal = |a: usize, b: usize| {
            self.streams
                .iter()
                .all(|stream| stream.array.row(a).iter().map(bits).eq(stream.array.row(b).iter().map(bits)))
        };
        first_equals(self.vertex_count(), hash, are_equal)
    }

    /// Removes repeated and unused vertices, and orders the rest by first use.
    pub fn compacted(&self) -> Self {
        self.in_order_of_use(&self.merged_indices())
    }

    /// The indices, each changed to the first vertex that equals its own.
    fn merged_indices(&self) -> Vec<u32> {
        let first_copies = self.first_copies();
        self.indices.iter().map(|&index| first_copies[index as usize]).collect()
    }

    /// The primitive with other indices, and only the vertices that they use, in the order of their first use.
    fn in_order_of_use(&self, indices: &[u32]) -> Self {
        let mut kept = Vec::new();
        let mut new_indices = vec![None; self.vertex_count()];
        let new_index = |&vertex: &u32| {
            *new_indices[vertex as usize].get_or_insert_with(|| {
                kept.push(vertex);
                kept.len() as u32 - 1
            })
        };
        let indices = indices.iter().map(new_index).collect();
        self.gather(&kept, indices)
    }

    /// Reorders triangles for the GPU's vertex cache, then vertices for fetching.
    pub fn optimized(&self) -> Self {
        let mut indices = self.merged_indices();
        if !self.faces().is_empty() {
            meshopt::optimize_vertex_cache_in_place(&mut indices, self.vertex_count());
        }
        self.in_order_of_use(&indices)
    }
}
