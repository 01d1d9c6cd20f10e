//! Octahedral impostors: views from all round in one texture, on a quad that a shader turns to the eye.

use glam::{DQuat, DVec3, Mat3, UVec2};
use lodscope_asset::draw_mesh::{DrawMesh, MaterialSet};
use lodscope_asset::impostor::Impostor;
use lodscope_asset::{Alpha, Array, Asset, AssetBuilder, Material, Primitive, Semantic, Stream, Topology, Transform};
use lodscope_base::cancel::Task;
use lodscope_base::error::{Invalid, ensure, invalid, require_range};
use lodscope_base::geometry::Sphere;
use lodscope_measure::Renderable;
use lodscope_measure::raster::Silhouette;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::atlas::{Atlas, Kind, Side, shown_px};

/// A view is this many times as wide as the bounding sphere, so that neighbouring views do not bleed into it.
const FRAME_MARGIN: f64 = 1.04;

/// The up axis of a hemisphere of views.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Hemisphere {
    Y,
    Z,
}

/// Views of the source from all round, which a shader blends.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ImpostorOptions {
    /// The number of views along each side of the textures.
    pub frames: u32,
    /// The width and height of each view.
    pub size_px: u32,
    /// All the views are from above the ground, with this axis up. If it is absent, they are from the whole sphere.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hemisphere: Option<Hemisphere>,
}

impl Default for ImpostorOptions {
    fn default() -> Self {
        Self { frames: 12, size_px: 80, hemisphere: None }
    }
}

impl std::fmt::Display for ImpostorOptions {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let half = if self.hemisphere.is_some() { ", half" } else { "" };
        write!(f, "Impostor: {0} × {0}, {1} px{half}", self.frames, self.size_px)
    }
}

impl ImpostorOptions {
    /// The largest width of an impostor's textures.
    pub const WIDEST_PX: u32 = 4096;

    /// `key` is the path of these options in the manifest, for error messages.
    pub fn validate(self, key: &str) -> Result<(), Invalid> {
        require_range(&format!("{key}.frames"), self.frames, Impostor::FRAMES)?;
        require_range(&format!("{key}.size_px"), self.size_px, 16..=512)?;
        ensure!(
            self.frames * self.size_px <= Self::WIDEST_PX,
            "{key}.frames times size_px must be {} at most",
            Self::WIDEST_PX
        );
        Ok(())
    }
}

/// Bakes an impostor of `source`, which is drawn about the centre of `bounds`.
pub fn impostor(source: Renderable, bounds: Sphere, options: ImpostorOptions, task: &Task) -> Result<Asset, Invalid> {
    let ImpostorOptions { frames, size_px, hemisphere } = options;
    let layout = Impostor { frames, is_half: hemisphere.is_some() };
    let turn = DQuat::from_rotation_arc(DVec3::Y, if hemisphere == Some(Hemisphere::Z) { DVec3::Z } else { DVec3::Y });
    let side = |at: u32| {
        let direction = layout.direction(UVec2::new(at % frames, at / frames));
        Side {
            out: turn * direction.as_dvec3(),
            up: turn * Impostor::axes(direction)[1].as_dvec3(),
            through: DVec3::ZERO,
        }
    };
    let sides: Vec<_> = (0..frames * frames).map(side).collect();
    let radius = bounds.radius * FRAME_MARGIN;
    let atlas =
        Atlas::new(source, &sides, radius, [frames as usize, size_px as usize], |_| Mat3::from_quat(turn.as_quat()));
    task.check().map_err(|cause| invalid!("{cause}"))?;

    let mut builder = AssetBuilder::default();
    let mut material = Material { double_sided: true, ..atlas.material(&mut builder, Kind::Impostor)? };
    layout.mark(&mut material);
    let material = builder.add_material(material);
    let node = builder.add_object("Impostor", bounds.center, vec![quad(material)?]);
    builder.scene.nodes[node].rest = Transform::from_parts(bounds.center, turn, DVec3::splat(radius));
    let with_cutoff = |cutoff: f32| {
        let mut builder = builder.clone();
        builder.scene.materials[material].alpha = Alpha::Mask { cutoff };
        builder.finish()
    };
    // Blending views thins or fills a crown, so search for the cutoff that keeps the silhouette's area.
    let wanted_px =
        Silhouette::at_size(source.draw_mesh, source.materials, bounds.radius, shown_px(size_px as usize)).covered_px;
    let any = with_cutoff(0.5)?;
    let (quad, materials) = (DrawMesh::new(&any, any.rest_pose(), bounds.center), MaterialSet::new(&any));
    let [mut low, mut high] = [0.05f32, 0.85];
    for _ in 0..6 {
        let middle = low.midpoint(high);
        let covered_px =
            Silhouette::new(&quad, &materials.shared_with(&with_cutoff(middle)?), bounds.radius).covered_px;
        *(if covered_px > wanted_px { &mut low } else { &mut high }) = middle;
    }
    with_cutoff(low.midpoint(high))
}

fn quad(material: usize) -> Result<Primitive, Invalid> {
    let corners = [[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]];
    let streams = vec![
        Stream::new(Semantic::Position, Array::from_rows(corners.map(|[x, y]| [x, y, 0.0]))),
        Stream::new(Semantic::Normal, Array::from_rows([[0.0, 0.0, 1.0]; 4])),
        Stream::new(Semantic::Uv(0), Array::from_rows(corners.map(|[x, y]| [0.5 + x / 2.0, 0.5 - y / 2.0]))),
    ];
    Primitive::new(Topology::Triangles, vec![0, 1, 2, 0, 2, 3], streams, Some(material))
}
