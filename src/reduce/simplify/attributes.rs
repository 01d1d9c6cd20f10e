//! The values on each wedge that a level should keep, besides its position.

use std::ops::Range;

use glam::Vec3;

use super::motion::SLOTS;
use super::wedge_mesh::WedgeMesh;
use crate::asset::{Asset, Semantic};
use crate::reduce::welded::WeldedMesh;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum AttributeKind {
    Normal,
    Uv,
    Color,
    Motion,
}

const LAYOUT: [(AttributeKind, Range<usize>); 4] = [
    (AttributeKind::Normal, 0..3),
    (AttributeKind::Uv, 3..5),
    (AttributeKind::Color, 5..9),
    (AttributeKind::Motion, 9..WIDEST),
];
pub(crate) const WIDEST: usize = 9 + 3 * SLOTS;

/// A row for each wedge. A column that is the same everywhere is left out, and so costs no time.
pub(crate) struct Attributes {
    pub kinds: Vec<AttributeKind>,
    pub values: Vec<f32>,
}

impl Attributes {
    pub(crate) fn new(
        asset: &Asset,
        mesh: &WeldedMesh,
        wedge_mesh: &WedgeMesh,
        normals: &[Vec3],
        motion: &[[Vec3; SLOTS]],
    ) -> Self {
        let row = |index: usize| {
            let wedge = wedge_mesh.wedges[index];
            let mut values = [0.0; WIDEST];
            let part = &mesh.parts[wedge.part as usize];
            let primitive = part.primitive_of(asset);
            let vertex = (wedge.vertex - part.first_vertex) as usize;
            normals[index].write_to_slice(&mut values);
            if let Some(uvs) = primitive.stream(&Semantic::Uv(0)) {
                uvs.vec2(vertex).write_to_slice(&mut values[3..]);
            }
            if let Some(colors) = primitive.stream(&Semantic::Color(0)) {
                colors.vec4(vertex).write_to_slice(&mut values[5..]);
            }
            if let Some(slots) = motion.get(index) {
                values[9..].copy_from_slice(bytemuck::cast_slice(slots));
            }
            values
        };
        let rows = || (0..wedge_mesh.wedges.len()).map(row);
        let first = rows().next().unwrap_or_default();
        let varies = rows().fold([false; WIDEST], |varies, row| {
            std::array::from_fn(|column| varies[column] || row[column] != first[column])
        });
        let columns = LAYOUT.into_iter().flat_map(|(kind, columns)| columns.map(move |column| (kind, column)));
        let (kinds, columns): (Vec<_>, Vec<_>) = columns.filter(|&(_, column)| varies[column]).unzip();
        Self { kinds, values: rows().flat_map(|row| columns.iter().map(move |&column| row[column])).collect() }
    }

    pub(crate) fn row(&self, wedge: u32) -> &[f32] {
        &self.values[wedge as usize * self.kinds.len()..][..self.kinds.len()]
    }
}
