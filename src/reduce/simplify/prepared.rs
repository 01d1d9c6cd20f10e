//! The source, welded and analysed once for all its levels.

use std::sync::OnceLock;

use lodscope_asset::{Asset, LocalPose};
use lodscope_base::cancel::once;

use super::attributes::Attributes;
use super::cards::Cards;
use super::charts::Charts;
use super::features::Features;
use super::motion::{self, Moves};
use super::shading::Shading;
use super::wedge_mesh::WedgeMesh;
use crate::welded::WeldedMesh;

/// Everything about the source that does not depend on the settings.
pub(super) struct PreparedMesh {
    pub(super) source: Asset,
    pub(super) mesh: WeldedMesh,
    pub(super) wedge_mesh: WedgeMesh,
    pub(super) shading: Shading,
    pub(super) attributes: Attributes,
    /// For each wedge. Empty if nothing deforms.
    pub(super) moves: Vec<Moves>,
    pub(super) cards: Cards,
    pub(super) area: f64,
    /// The levels get their look baked on, and are selected by look alone.
    pub(super) is_for_baking: bool,
    charts: OnceLock<Charts>,
    features: OnceLock<Features>,
}

impl PreparedMesh {
    pub(crate) fn new(source: Asset, mesh: WeldedMesh, local_poses: [&[LocalPose]; 2]) -> Self {
        let wedge_mesh = WedgeMesh::new(&source, &mesh);
        let (shading, cards) =
            rayon::join(|| Shading::new(&source, &mesh, &wedge_mesh), || Cards::find(&source, &wedge_mesh));
        let moves = motion::moves(&source, &mesh, &wedge_mesh, local_poses);
        let attributes = Attributes::new(&source, &mesh, &wedge_mesh, &shading.smooth_normals(&wedge_mesh), &moves);
        let area = mesh.faces.iter().map(|face| mesh.triangle(face).area()).sum();
        Self {
            source,
            mesh,
            wedge_mesh,
            shading,
            attributes,
            moves,
            cards,
            area,
            is_for_baking: false,
            charts: OnceLock::new(),
            features: OnceLock::new(),
        }
    }

    pub(super) fn charts(&self) -> &Charts {
        once(&self.charts, || Charts::new(&self.wedge_mesh, &self.attributes, &self.wedge_mesh.edges()))
    }

    pub(super) fn features(&self) -> &Features {
        self.features.get_or_init(|| Features::new(&self.wedge_mesh, &self.attributes, &self.moves))
    }

    /// Whether the source is only geometry: one part, with no attributes, normals or material.
    pub(super) fn is_bare(&self) -> bool {
        self.attributes.kinds.is_empty()
            && !self.shading.has_normals()
            && matches!(&self.mesh.parts[..], [only] if only.primitive_of(&self.source).material().is_none())
    }

    /// The edge length of a uniform mesh with this many faces, as a share of the diagonal.
    pub(super) fn edge_length(&self, faces: usize) -> f32 {
        (2.3 * self.area / faces.max(1) as f64).sqrt().max(1e-6) as f32
    }
}
