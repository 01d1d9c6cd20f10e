//! The pieces of a hierarchy, and the groups in which they are simplified.

use std::ops::Range;

use lodscope_base::geometry::Aabb;

use super::merged::MergedMesh;

/// A tile or a cluster.
#[derive(Debug, Clone)]
pub struct Piece {
    pub(super) faces: Range<usize>,
    /// The group that was simplified to make this piece. None for a piece of the source.
    pub made_from: Option<usize>,
    /// The group that this piece is a member of, and is replaced with. None if nothing is coarser.
    pub group: Option<usize>,
    /// For a tile, the steps down from the root. For a cluster, the steps up from the source.
    pub depth: usize,
    /// The bounds of this piece's triangles, in asset space.
    pub bounds: Aabb,
}

impl Piece {
    pub fn triangles(&self) -> usize {
        self.faces.len()
    }
}

#[derive(Debug, Clone)]
pub struct Group {
    pub members: Vec<usize>,
    /// The pieces that stand in for the members.
    pub made: Vec<usize>,
    /// Encloses the members, and every piece that they were made from.
    pub bounds: Aabb,
    /// A certified bound on the two-way distance between the `made` pieces and the source.
    pub surface_error: f64,
    /// The error that selection uses: the larger of `surface_error` and the drift of textures and colours. It is never
    /// under a finer group's.
    pub error: f64,
}

/// A piece's triangles within one primitive.
pub struct TriangleRange {
    pub primitive: usize,
    pub triangles: Range<usize>,
}

/// All pieces and groups. Every group comes after the groups that made its members.
#[derive(Default)]
pub(super) struct PieceGraph {
    pub(super) faces: Vec<[u32; 3]>,
    pub(super) pieces: Vec<Piece>,
    pub(super) groups: Vec<Group>,
}

impl PieceGraph {
    pub(super) fn add_piece(
        &mut self,
        merged: &MergedMesh,
        faces: &[[u32; 3]],
        made_from: Option<usize>,
        depth: usize,
    ) -> usize {
        let first = self.faces.len();
        let index = self.pieces.len();
        self.faces.extend(faces);
        let bounds = Aabb::around(faces.as_flattened().iter().map(|&vertex| merged.point(vertex)));
        self.pieces.push(Piece { faces: first..self.faces.len(), made_from, group: None, depth, bounds });
        if let Some(group) = made_from {
            self.groups[group].made.push(index);
        }
        index
    }

    pub(super) fn add_group(&mut self, members: Vec<usize>) -> usize {
        let mut bounds = Aabb::EMPTY;
        for &member in &members {
            let piece = &mut self.pieces[member];
            piece.group = Some(self.groups.len());
            bounds = bounds.union(piece.made_from.map_or(piece.bounds, |finer| self.groups[finer].bounds));
        }
        self.groups.push(Group { members, made: Vec::new(), bounds, surface_error: 0.0, error: 0.0 });
        self.groups.len() - 1
    }

    pub(super) fn faces_of(&self, piece: usize) -> &[[u32; 3]] {
        &self.faces[self.pieces[piece].faces.clone()]
    }
}
