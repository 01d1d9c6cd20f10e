//! Why baking an asset's materials into one could give a wrong result. `auto` then keeps to the source's.

use lodscope_asset::draw_mesh::UV_SETS;
use lodscope_asset::{
    Asset, ChannelTarget, INTERACTIVITY, ObjectKind, Primitive, ResolvedMaterial, Semantic, Stream, UNLIT,
};
use lodscope_formats::LevelFormat;
use lodscope_reduce::foliage::Structure;
use lodscope_reduce::health::HealthKind;

use super::settings::{BakeSettings, LevelKind, Technique};
use super::source::Source;

/// A colour counts as grey if its channels differ by less than this.
const GREY_RANGE: f32 = 0.01;
/// Greys in this range were chosen on purpose: no tool's default is so dark, and a file with no colour gives black.
const CHOSEN_GREYS: std::ops::Range<f32> = 0.005..0.1;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Obstacle {
    MissingTexture,
    Placeholders,
    Variants,
    AnimatedMaterials,
    OwnShading,
    VertexData,
    LockedBorder,
    Format,
    AllKept,
    Lightmap,
}

impl Obstacle {
    /// Completes a sentence about the asset.
    pub(crate) fn cause(self) -> &'static str {
        match self {
            Self::MissingTexture => "a texture is missing or cannot be read",
            Self::Placeholders => "it has no materials, or only placeholders, which an engine is likely to replace",
            Self::Variants => "its materials have variants",
            Self::AnimatedMaterials => "its materials are animated",
            Self::OwnShading => "a material has shading of its own, which a standard one cannot hold",
            Self::VertexData => "its vertices hold data for a shader, such as labels or second colours",
            Self::LockedBorder => "its border is locked",
            Self::Format => "the level format cannot hold a baked material",
            Self::AllKept => "all of them are marked to be kept",
            Self::Lightmap => "it has lightmap UVs, which a proxy and cards cannot keep",
        }
    }

    /// The first obstacle to baking the materials of an entry of `settings.levels`.
    pub(super) fn find(source: &Source, settings: &BakeSettings, request: usize) -> Option<Self> {
        let level = &settings.levels[request];
        let is_open = || source.findings.iter().any(|finding| finding.kind == HealthKind::OpenEdges);
        let is_locked = level.lock_border.or(settings.lock_border).map_or(source.is_tile(), |all| all && is_open());
        // Only a rebake keeps lightmap UVs. `auto` rebakes a lightmapped asset, unless it is a plant.
        let loses_lightmap = source.lightmap().is_some()
            && match settings.technique(request) {
                Technique::Auto => source.structure() == Structure::Foliage,
                technique => technique != Technique::Rebake,
            };
        let of_settings = [
            (Self::LockedBorder, is_locked),
            (Self::Lightmap, loses_lightmap),
            (Self::Format, settings.format(Some(request)) != LevelFormat::Glb),
        ];
        // Vertex data is no obstacle for a plant, whose wind weights are carried over, or for a crowd, which asks for
        // one material.
        let may_carry_data = || settings.merge_skinned || source.structure() == Structure::Foliage;
        let found = Self::in_asset(source, settings, may_carry_data)
            .or(of_settings.into_iter().find(|check| check.1).map(|check| check.0));
        found.filter(|_| level.kind() == LevelKind::Baked)
    }

    fn in_asset(source: &Source, settings: &BakeSettings, may_carry_data: impl Fn() -> bool) -> Option<Self> {
        let asset = source.asset();
        let is_baked = |material: usize| !settings.keep_materials.contains(asset.material_label(material));
        let mut meshes: Vec<_> = asset.placements().iter().map(|placement| placement.mesh).collect();
        meshes.sort_unstable();
        meshes.dedup();
        let primitives = meshes.into_iter().flat_map(|mesh| &asset.meshes()[mesh].primitives);
        let primitives: Vec<_> = primitives
            .filter(|primitive| !primitive.faces().is_empty() && primitive.material().is_none_or(is_baked))
            .collect();
        let is_unreadable = |index: usize| {
            let resolved = &asset.resolved_materials()[index];
            let mut maps = resolved.maps().chain(&resolved.occlusion_map);
            let is_read = |map: &lodscope_asset::TextureMap| {
                (map.uv_set as usize) < UV_SETS && source.materials.image(map.sampled.image).is_some()
            };
            !maps.all(is_read)
        };
        let is_data = |stream: &Stream| stream.is_shader_data() && (stream.is_label() || !may_carry_data());
        let checks: [(Self, &dyn Fn() -> bool); 7] = [
            (Self::AllKept, &|| primitives.is_empty() && !settings.keep_materials.is_empty()),
            (Self::MissingTexture, &|| {
                primitives.iter().filter_map(|primitive| primitive.material()).any(is_unreadable)
            }),
            (Self::Variants, &|| {
                primitives
                    .iter()
                    .any(|primitive| primitive.all_materials().any(|index| Some(index) != primitive.material()))
            }),
            (Self::AnimatedMaterials, &|| has_animated_materials(asset, is_baked)),
            (Self::OwnShading, &|| has_own_shading(asset, &primitives)),
            (Self::VertexData, &|| primitives.iter().flat_map(|primitive| primitive.streams()).any(is_data)),
            (Self::Placeholders, &|| has_placeholders(asset, &primitives)),
        ];
        checks.into_iter().find(|(_, holds)| holds()).map(|(obstacle, _)| obstacle)
    }
}

/// Whether some part has no material at all, or no material has a texture or a deliberately chosen colour.
fn has_placeholders(asset: &Asset, primitives: &[&Primitive]) -> bool {
    let is_painted = |primitive: &Primitive| {
        let colors = primitive.stream(&Semantic::Color(0));
        colors.is_some_and(|colors| (0..colors.rows()).any(|row| colors.row(row) != colors.row(0)))
    };
    let material = |primitive: &Primitive| primitive.material().map(|index| &asset.resolved_materials()[index]);
    let is_plain = |resolved: &ResolvedMaterial| {
        let color = resolved.base_color.truncate();
        resolved.maps().chain(&resolved.occlusion_map).next().is_none()
            && resolved.emissive == glam::Vec3::ZERO
            && color.max_element() - color.min_element() < GREY_RANGE
            && !CHOSEN_GREYS.contains(&color.x)
    };
    let has_no_material = |primitive: &&Primitive| material(primitive).is_none() && !is_painted(primitive);
    // A primitive with no material gets each engine's own default, so it cannot be baked together with ones that have
    // materials.
    let is_mixed =
        primitives.iter().any(|primitive| material(primitive).is_some() != material(primitives[0]).is_some());
    is_mixed
        || primitives.iter().any(has_no_material)
        || primitives.iter().all(|primitive| material(primitive).is_some_and(is_plain) && !is_painted(primitive))
}

fn has_animated_materials(asset: &Asset, is_baked: impl Fn(usize) -> bool) -> bool {
    let mut channels = asset.scene().animations.iter().flat_map(|animation| &animation.channels);
    let graphs = asset.scene().passthrough.extension(INTERACTIVITY);
    channels
        .any(|channel| matches!(channel.target, ChannelTarget::Pointer { object: Some((ObjectKind::Material, material)), .. } if is_baked(material)))
        || graphs.is_some_and(|graphs| graphs.to_string().contains("/materials/"))
}

/// Whether a material needs a shader that a baked material cannot imitate. `KHR_materials_*` layers such as clear coat
/// do not count, since they add little at the sizes that `auto` bakes for.
fn has_own_shading(asset: &Asset, primitives: &[&Primitive]) -> bool {
    let materials =
        || primitives.iter().filter_map(|primitive| primitive.material()).map(|index| &asset.scene().materials[index]);
    let is_unlit = |material: &lodscope_asset::Material| material.passthrough.extension(UNLIT).is_some();
    let mut extensions = materials().flat_map(|material| material.passthrough.extensions().into_iter().flatten());
    asset.scene().extensions_used.iter().any(|name| name.starts_with("VRM"))
        || (materials().any(is_unlit) && !materials().all(is_unlit))
        || extensions.any(|(name, _)| !name.starts_with("KHR_materials_"))
}
