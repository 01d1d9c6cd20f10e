//! Puts a crown of cards or of chips round a trunk, and makes it cover as much of the screen as the source does.

use glam::{DVec3, Vec3};
use lodscope_asset::draw_mesh::{DrawBatch, DrawMesh, MaterialSet};
use lodscope_asset::{Alpha, Asset, AssetBuilder, Material, Primitive};
use lodscope_base::cancel::Task;
use lodscope_base::error::Invalid;
use lodscope_base::geometry::Sphere;
use lodscope_measure::{Renderable, covered_area};

use super::alpha::Cutout;
use super::chips::Chips;
use super::fit::{LeafTriangle, Plane};
use super::page::Page;
use super::source::CloudSource;
use crate::rebake::original::is_lit;
use crate::rebake::texels::Texels;
use crate::rebake::{BakerOptions, RebakeError, Variant, gutters};
use crate::simplify::Quality;

/// The cards' coverage is matched to the leaves' to within this share, in at most `COVERAGE_TRIES` tries.
const COVERAGE_TOLERANCE: f64 = 0.015;
/// Cards may cover this share less than the leaves. A dense crown gains its last few pixels only by turning its cards
/// solid.
const COVERAGE_SLACK: f64 = 0.03;
const COVERAGE_TRIES: usize = 8;
/// Coverage is matched at this share of the level's size on screen: the middle of the range that the level is shown at.
const MATCHED_SHARE: f64 = 0.8;

pub(super) struct Crown<'a> {
    pub cloud: &'a CloudSource,
    pub trunk: &'a Asset,
    pub double_sided: bool,
    pub baker: BakerOptions,
}

impl Crown<'_> {
    /// The source's strongest emission, or 1 if that is more.
    fn brightest(&self) -> f32 {
        let CloudSource { draw_mesh, materials, .. } = self.cloud;
        draw_mesh
            .batches
            .iter()
            .map(|batch| materials.material(batch.material).emissive.max_element())
            .fold(1.0, f32::max)
    }

    pub(super) fn of_chips(&self, leaves: &[LeafTriangle], planes: &[(Plane, Vec<u32>)]) -> Result<Variant, Invalid> {
        let CloudSource { draw_mesh, materials, bounds, center_in_mesh, .. } = self.cloud;
        let chips = Chips::new((draw_mesh, materials), leaves, planes, self.baker.source_px() / 2.0, self.brightest())?;
        let primitive = |center: Vec3, gain: f32| chips.primitive(center, bounds.radius as f32, gain);
        let solid = || MaterialSet::stencil([1, 1], &[u8::MAX], 0.5, self.double_sided);
        let gain = self.gain(0.0, |gain| Ok((primitive(Vec3::ZERO, gain)?, solid())))?;
        let asset =
            self.level((&chips.texels, chips.size_px), None, false, |_| primitive(center_in_mesh.as_vec3(), gain))?;
        Ok(Variant { asset, sharp_px: f64::INFINITY })
    }

    /// The level without a normal map and, if allowed, with one, which helps only where single leaves can be made out.
    pub(super) fn of_cards(
        &self,
        leaves: &[LeafTriangle],
        planes: Vec<(Plane, Vec<u32>)>,
        task: &Task,
    ) -> Result<Vec<Variant>, RebakeError> {
        let Self { cloud: CloudSource { draw_mesh, materials, bounds, center_in_mesh, .. }, baker, .. } = *self;
        let page = Page::new((draw_mesh, materials), leaves, planes, bounds.radius, self.brightest(), baker, task)?;
        let cutout = Cutout::new(&page);
        let cards = page.primitive(Vec3::ZERO, false)?;
        let stencil = |gain| MaterialSet::stencil(page.size_px, &cutout.alphas(gain), cutout.cutoff, self.double_sided);
        let alphas = cutout.alphas(self.gain(COVERAGE_SLACK, |gain| Ok((cards.clone(), stencil(gain))))?);
        let level = |has_normal_map: bool| {
            let primitive = |has_tangents| page.primitive(center_in_mesh.as_vec3(), has_tangents);
            let cut_out = Some((&alphas[..], cutout.cutoff));
            let asset = self.level((&page.texels, page.size_px), cut_out, has_normal_map, primitive)?;
            Ok(Variant { asset, sharp_px: page.sharp_px })
        };
        let may_have_map = baker.has_normal_map && baker.quality == Quality::Final;
        [false, true].into_iter().take(1 + usize::from(may_have_map)).map(level).collect()
    }

    /// Adds the crown to the trunk. `cut_out` has each texel's alpha, and the cutoff. `primitive` is told whether it
    /// needs tangents.
    fn level(
        &self,
        (texels, size_px): (&Texels, [u32; 2]),
        cut_out: Option<(&[u8], f32)>,
        has_normal_map: bool,
        primitive: impl FnOnce(bool) -> Result<Primitive, Invalid>,
    ) -> Result<Asset, Invalid> {
        let Self { cloud, double_sided, .. } = *self;
        let is_lit = is_lit(&cloud.asset, cloud.draw_mesh.batches.iter().map(|batch| batch.material));
        let mut builder = AssetBuilder::from(self.trunk);
        let alphas = cut_out.map(|(alphas, _)| alphas);
        let baked = gutters::material(
            texels,
            &mut builder,
            is_lit,
            size_px,
            alphas,
            BakerOptions { has_normal_map, ..self.baker },
        )?;
        let mut primitive = primitive(baked.normal_map.is_some())?;
        let alpha = cut_out.map_or(Alpha::Opaque, |(_, cutoff)| Alpha::Mask { cutoff });
        let material = Material { name: Some("Baked cards".to_owned()), alpha, double_sided, ..baked };
        primitive.set_material(Some(builder.add_material(material)));
        builder.meshes[cloud.mesh].primitives.push(primitive);
        builder.declare_material_extensions();
        builder.finish()
    }

    /// The factor on the leaves' area at which the level covers as much as its source, or up to `slack` less. For a
    /// given factor, `crown` builds the crown about the centre of the bounds, with a stencil as its material.
    fn gain(
        &self,
        slack: f64,
        crown: impl Fn(f32) -> Result<(Primitive, MaterialSet), Invalid>,
    ) -> Result<f32, Invalid> {
        let CloudSource { asset, materials, bounds: Sphere { center, radius }, .. } = self.cloud;
        let covered = |draw_mesh: &DrawMesh, materials: &MaterialSet| {
            covered_area(Renderable { draw_mesh, materials }, *radius, self.baker.size_px * MATCHED_SHARE)
        };
        let mut wanted = covered(&DrawMesh::new(asset, asset.rest_pose(), *center), materials).max(1.0);
        let trunk = DrawMesh::new(self.trunk, self.trunk.rest_pose(), *center).batches;
        let mut tries = Vec::<(f32, f64)>::new();
        let mut gain = 1.0;
        while tries.len() < COVERAGE_TRIES && tries.last().is_none_or(|last| (last.1 - 1.0).abs() > COVERAGE_TOLERANCE)
        {
            let (primitive, stencil) = crown(gain)?;
            let mut builder = AssetBuilder::default();
            builder.add_object("", DVec3::ZERO, vec![primitive]);
            let crown = builder.finish()?;
            let mut level = DrawMesh::new(&crown, crown.rest_pose(), DVec3::ZERO);
            level.batches[0].material = Some(0);
            level.batches.extend(trunk.iter().map(|batch| DrawBatch { material: None, ..batch.clone() }));
            let covered = covered(&level, &stencil);
            if tries.is_empty() {
                wanted = covered.clamp(wanted * (1.0 - slack), wanted);
            }
            let share = covered / wanted;
            tries.push((gain, share));
            gain = match tries.iter().rfind(|other| (other.1 > 1.0) != (share > 1.0)) {
                Some(other) => (gain * other.0).sqrt(),
                // Cards hide each other, so coverage grows more slowly than their area.
                None => gain * share.clamp(0.6, 1.6).powf(-1.7) as f32,
            };
        }
        Ok(tries.into_iter().min_by(|a, b| (a.1 - 1.0).abs().total_cmp(&(b.1 - 1.0).abs())).map_or(1.0, |best| best.0))
    }
}
