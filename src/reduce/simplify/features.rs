//! What the descent compares between a level and its source, laid out in vectors of four.

use glam::Vec4;

use super::attributes::{AttributeKind, Attributes};
use super::motion::{self, Moves};
use super::wedge_mesh::WedgeMesh;

pub(super) struct Features {
    /// The kind of each of the first features, which hold up to four columns of UVs or of colours. If the mesh deforms,
    /// its [`motion::places`] follow them.
    pub kinds: Vec<AttributeKind>,
    /// How many features a wedge has in all.
    pub width: usize,
    pub of_wedges: Vec<Vec4>,
}

impl Features {
    pub(super) fn new(wedge_mesh: &WedgeMesh, attributes: &Attributes, moves: &[Moves]) -> Self {
        let mut kinds = Vec::new();
        let mut fours = Vec::new();
        for kind in [AttributeKind::Uv, AttributeKind::Color] {
            for four in attributes.columns_of(kind).collect::<Vec<_>>().chunks(4) {
                kinds.push(kind);
                fours.push(four.to_vec());
            }
        }
        let of_wedge = |wedge: u32| {
            let row = attributes.row(wedge);
            let columns =
                move |four: &Vec<usize>| std::array::from_fn(|lane| four.get(lane).map_or(0.0, |&column| row[column]));
            let places = move |moves| motion::places(wedge_mesh.position_of(wedge).position, moves);
            fours
                .iter()
                .map(columns)
                .map(Vec4::from_array)
                .chain(moves.get(wedge as usize).into_iter().flat_map(places))
        };
        let of_wedges = (0..wedge_mesh.wedges.len() as u32).flat_map(of_wedge).collect();
        Self { kinds, width: of_wedge(0).count(), of_wedges }
    }
}
