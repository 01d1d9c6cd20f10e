//! Gives each tile textures of its own, so that a viewer does not load the source's whole ones for a far tile.

use lodscope_asset::draw_mesh::MaterialSet;
use lodscope_asset::join::flattened;
use lodscope_asset::{Asset, Semantic};
use lodscope_base::cancel::Task;
use lodscope_base::error::Invalid;
use lodscope_base::geometry::{Bvh, Sphere, Triangle};
use lodscope_reduce::rebake::{self, BakerOptions, OriginalMesh, RebakeError, Shape, ShapeKey};

use super::settings::BakeSettings;

/// The most texels across a coarser tile, and across a finest one.
const MOST_TEXELS: [f64; 2] = [512.0, 1024.0];

pub struct TileBaker {
    original: OriginalMesh,
    bvh: Bvh,
    bounds: Sphere,
    /// The width of one of the source's texels, in the source's units.
    texel: f64,
}

impl TileBaker {
    /// None for a source with no textures.
    pub fn new(source: &Asset) -> Result<Option<Self>, Invalid> {
        let bounds = source.bounds().1;
        let flat = flattened(source, "", bounds.center)?;
        let materials = MaterialSet::new(&flat);
        // The total textured area, and the total texels on it.
        let mut sums = glam::DVec2::ZERO;
        for posed in flat.posed(flat.rest_pose()) {
            let maps = materials.material(posed.primitive.material()).maps();
            let sized = maps.filter_map(|map| {
                Some((map, materials.image(map.sampled.image)?, posed.primitive.stream(&Semantic::Uv(map.uv_set))?))
            });
            let Some((map, image, uvs)) = sized.max_by_key(|candidate| candidate.1.len()) else { continue };
            let points = posed.positions();
            for face in posed.primitive.faces() {
                let [a, b, c] = face.map(|vertex| map.transform.transform_point2(uvs.vec2(vertex as usize)));
                let texels = f64::from((b - a).perp_dot(c - a).abs()) / 2.0 * f64::from(image.width() * image.height());
                sums += glam::dvec2(Triangle(face.map(|vertex| points[vertex as usize])).area(), texels);
            }
        }
        let baker = |texel| {
            let bvh = Bvh::new(flat.rest_surface());
            Self { original: OriginalMesh::new(&flat, &bvh, &materials, bounds), bvh, bounds, texel }
        };
        Ok(Some((sums.x / sums.y).sqrt()).filter(|texel| texel.is_normal()).map(baker))
    }

    /// Bakes a tile's textures. `texel` is the texel width that would suffice, or None for a finest tile. Returns the
    /// tile and its texel width, which is zero for a finest tile. A finest tile keeps the source's textures if its own
    /// could not be as sharp.
    pub fn bake(&self, tile: &Asset, texel: Option<f64>, task: &Task) -> Result<(Asset, f64), RebakeError> {
        let side = tile.area().sqrt();
        let is_finest = texel.is_none();
        let texel = match texel {
            // At least double the source's texel width, or a far tile's textures would be no smaller than the source's.
            Some(texel) => texel.max(2.0 * self.texel).max(side / MOST_TEXELS[0]),
            None if side / self.texel <= MOST_TEXELS[1] => self.texel,
            None => return Ok((tile.clone(), 0.0)),
        };
        let shape = Shape::new(tile, &Default::default(), self.bounds.radius, ShapeKey::plain())?;
        // Charts fill a little over half of a page.
        let width_log2 = (side / texel * 1.3).log2();
        let options = BakerOptions {
            texture_px: Some((if is_finest { width_log2.ceil() } else { width_log2.round() }.exp2() as u32).max(32)),
            ..BakerOptions::for_size(2.0 * self.bounds.radius / texel, BakeSettings::default().feature_angle_deg)
        };
        let baked = rebake::bake((&self.original, &self.bvh), &shape, &shape.asset, options, task)?.swap_remove(0);
        Ok((baked.asset, if is_finest { 0.0 } else { 2.0 * self.bounds.radius / baked.sharp_px }))
    }
}
