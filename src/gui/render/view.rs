//! What a view shows, as plain data that can be compared with the last frame's.

use std::f32::consts::TAU;

use glam::{DAffine3, DVec3, Vec3};
use lodscope_asset::Topology;
use lodscope_asset::draw_mesh::{DrawBatch, DrawMesh, MaterialSet};
use lodscope_base::geometry::camera::ViewCamera;
use lodscope_base::jobs::Shared;

#[derive(Debug, Clone, PartialEq)]
pub struct View {
    pub camera: ViewCamera,
    pub near: f64,
    pub far: f64,
    pub backdrop: Backdrop,
    pub items: Vec<DrawItem>,
    pub wireframe: bool,
    pub antialias: bool,
    pub wind: Option<Wind>,
    /// A multiplier on the light of shaded surfaces.
    pub exposure: f32,
}

/// Sways each vertex by one channel of its colours. A mesh that lacks them stands still.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Wind {
    /// The vertex colour set that holds the weight: 0 or 1.
    pub color_set: usize,
    pub channel: usize,
    /// The time within one cycle, from 0 to 1.
    pub phase: f32,
    /// The asset's bounding radius, which scales the sway.
    pub radius: f32,
}

/// The background gradient and the ground. Colours are sRGB.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Backdrop {
    pub top: Vec3,
    pub bottom: Vec3,
    pub grid: Vec3,
    pub ground: GroundGrid,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct GroundGrid {
    /// The grid's middle.
    pub center: DVec3,
    pub step: f64,
    /// The grid has faded away at this distance from its middle.
    pub reach: f64,
    /// The radius of a soft shadow at the centre, or 0 for none.
    pub shadow_radius: f64,
}

/// Copies of one mesh, all mirrored or none. Each of its batches is one instanced draw.
#[derive(Debug, Clone, PartialEq)]
pub struct DrawItem {
    pub draw_mesh: Shared<DrawMesh>,
    pub materials: Shared<MaterialSet>,
    pub style: DrawStyle,
    pub instances: Vec<DrawInstance>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum DrawStyle {
    /// Lit, with the mesh's materials.
    Shaded,
    /// In each instance's colour, lit.
    Tinted,
    /// In each instance's colour, unlit and with no wireframe.
    Marker,
    Normals,
    Checker,
    VertexColors,
    /// Both sides are drawn, and the backs take each instance's colour.
    BackFaces,
    /// Coloured by the first UV, from 0 to 1.
    Heat,
    /// Flat, in each instance's colour. Where two overlap, the brighter of each channel shows.
    Silhouette,
    /// Laid over a surface in each instance's colour, with the vertices' alpha as opacity.
    Paint,
    /// Bold points and lines in each instance's colour. A line shows if its first UV is over this threshold.
    Marks(f32),
    /// Only the wireframe.
    Wires,
}

impl DrawStyle {
    pub(super) fn has_wireframe(self) -> bool {
        !matches!(self, Self::Marker | Self::Heat | Self::Silhouette | Self::Paint | Self::Marks(_))
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct DrawInstance {
    pub world_from_mesh: DAffine3,
    /// The instance's colour, in sRGB.
    pub color: Vec3,
}

/// A disc of radius 1 that faces up.
pub(crate) fn disc() -> DrawMesh {
    const SIDES: u32 = 24;
    let mut batch = DrawBatch::new(None, Topology::Triangles);
    batch
        .positions
        .extend((0..SIDES).map(|side| (side as f32 / SIDES as f32 * TAU).sin_cos()).map(|(x, z)| Vec3::new(x, 0.0, z)));
    batch.indices.extend((2..SIDES).flat_map(|side| [0, side - 1, side]));
    DrawMesh { batches: vec![batch] }
}
