//! Chips: one solid triangle for each group of leaves, painted with a swatch.
//!
//! A cut-out is tested once for a whole pixel, in a mipmap, so from afar it covers all or nothing. A solid triangle
//! keeps its area at any size, as an engine's anti-aliasing sees it.

use std::f32::consts::TAU;

use glam::{Mat2, Mat3, UVec2, Vec2, Vec3};
use lodscope_asset::draw_mesh::{DrawMesh, MaterialSet};
use lodscope_asset::{Array, Primitive, Semantic, Stream, Topology};
use lodscope_base::error::{Invalid, ensure};
use lodscope_base::geometry::Triangle;
use lodscope_measure::raster::{Footprint, Fragment, Opacity, Shader};
use rayon::prelude::*;

use super::fit::{LeafTriangle, PROBES, Plane};
use crate::maps::Texel;
use crate::rebake::original::Composite;
use crate::rebake::texels::{Texels, encoded};
use crate::swatches::{self, Block};

/// The area and the circumradius of an equilateral triangle whose points have a variance of 1 along every axis.
const UNIT_AREA: f32 = 10.392_305;
const UNIT_REACH: f32 = 2.828_427;

/// One solid triangle. Lengths are in bounding radii.
struct Chip {
    center: Vec3,
    /// Relative to `center`.
    corners: [Vec3; 3],
    normal: Vec3,
}

pub(super) struct Chips {
    list: Vec<(Chip, Vec2)>,
    pub size_px: [u32; 2],
    pub texels: Texels,
}

impl Chip {
    /// Fits a chip to the centre, orientation and area of the visible parts of some leaves. None if nothing is visible.
    fn new<'a>(
        (draw_mesh, materials): (&DrawMesh, &MaterialSet),
        plane: &Plane,
        leaves: impl Iterator<Item = &'a LeafTriangle>,
        px_per_radius: f64,
    ) -> Option<(Self, Composite)> {
        let (right, up) = plane.facing.any_orthonormal_pair();
        let flat = |point: Vec3| Vec2::new((point - plane.center).dot(right), (point - plane.center).dot(up));
        let outer = |place: Vec2| Mat2::from_cols(place * place.x, place * place.y);
        let (mut area, mut middle, mut spread, mut look) = (0.0, Vec2::ZERO, Mat2::ZERO, Composite::default());
        let mut places = Vec::new();
        for leaf in leaves {
            let batch = &draw_mesh.batches[leaf.batch];
            let triangle = Triangle(leaf.corners.map(|corner| corner.as_dvec3()));
            let footprint = Footprint::head_on(triangle, px_per_radius, leaf.facing.dot(plane.facing) < 0.0);
            let (shader, mut opacity) = (Shader::new(batch, materials), 0.0);
            let of_batch = Opacity::new(batch, materials);
            for weights in PROBES {
                let probe = Fragment::on(batch, leaf.face, Vec3::from(weights) / 9.0)
                    .with_cut_area((2.0 * triangle.area() * px_per_radius * px_per_radius) as f32);
                let share = of_batch.at(&probe) / PROBES.len() as f32;
                look.add(&Composite::opaque(shader.sample(&probe, footprint)), share * leaf.area);
                opacity += share;
            }
            // A hidden leaf counts for less, but not for nothing, since it still fills the gaps between the others.
            let shown = (triangle.area() as f32 * opacity * leaf.area).sqrt();
            let center = flat(leaf.center);
            let of_corners = leaf.corners.map(|corner| outer(flat(corner) - center));
            places.extend(leaf.corners.map(|corner| (flat(corner).midpoint(center), shown)));
            area += shown;
            middle += center * shown;
            spread += (outer(center) + of_corners.into_iter().sum::<Mat2>() / 12.0) * shown;
        }
        let middle = middle / area;
        let spread = spread / area - outer(middle);
        // The square root of the covariance maps an equilateral triangle to one that is spread as the leaves are.
        let determinant = spread.determinant().sqrt();
        let root =
            (spread + Mat2::IDENTITY * determinant) / (spread.x_axis.x + spread.y_axis.y + 2.0 * determinant).sqrt();
        // Leaves that lie at random hide each other, and cover this share of that triangle.
        let covered = 1.0 - (-area / (UNIT_AREA * determinant)).exp();
        let scale = UNIT_REACH * covered.sqrt();
        let in_space = |place: Vec2| right * place.x + up * place.y;
        let turn = right.cross(up).dot(plane.facing).signum() * TAU / 3.0;
        // Any rotation of that triangle has the same spread. The third moment points its corners at the leaves.
        let cubed = |&(place, shown): &(Vec2, f32)| {
            let whitened = root.inverse() * (place - middle);
            whitened.rotate(whitened).rotate(whitened) * shown
        };
        let first = places.iter().map(cubed).sum::<Vec2>().to_angle() / 3.0;
        let corners = [0.0, 1.0, 2.0].map(|corner| in_space(root * Vec2::from_angle(first + corner * turn) * scale));
        let chip =
            Self { center: plane.center + in_space(middle), corners, normal: look.normal.normalize_or(plane.facing) };
        (determinant > 0.0 && corners[0].is_finite()).then_some((chip, look))
    }
}

impl Chips {
    /// The source's textures are filtered as if drawn at `px_per_radius` pixels per bounding radius.
    pub(super) fn new(
        source: (&DrawMesh, &MaterialSet),
        leaves: &[LeafTriangle],
        planes: &[(Plane, Vec<u32>)],
        px_per_radius: f64,
        brightest: f32,
    ) -> Result<Self, Invalid> {
        let chip = |(plane, members): &(Plane, Vec<u32>)| {
            let members = members.iter().map(|&leaf| &leaves[leaf as usize]);
            let (chip, sum) = Chip::new(source, plane, members, px_per_radius)?;
            let mut look = Composite::default();
            look.add(&sum, sum.opacity.recip());
            Some((Some(chip), encoded(&look, 1.0, Mat3::IDENTITY, brightest)))
        };
        let mut painted: Vec<_> = planes.par_iter().filter_map(chip).collect();
        ensure!(!painted.is_empty(), "nothing of the source shows on its cards");
        let block = Block::filling_page(painted.len());
        let page_px = UVec2::splat(block.side_px);
        let (mut list, mut texels) = (Vec::new(), vec![None; page_px.element_product() as usize]);
        for (swatch, run) in swatches::alike(&mut painted, block.capacity()).into_iter().enumerate() {
            let mean = Texel::mean(painted[run.clone()].iter().map(|(_, texel)| *texel));
            block.texels(swatch, page_px.x).for_each(|at| texels[at] = Some((0, mean)));
            list.extend(
                painted[run].iter_mut().filter_map(|(chip, _)| Some((chip.take()?, block.uv(swatch, page_px)))),
            );
        }
        let texels = Texels { list: texels, of_swatch_faces: Vec::new(), brightest };
        Ok(Self { list, size_px: page_px.into(), texels })
    }

    /// The chips as triangles, with the centre of the bounds at `center` and their areas multiplied by `gain`.
    pub(super) fn primitive(&self, center: Vec3, radius: f32, gain: f32) -> Result<Primitive, Invalid> {
        let corners = || self.list.iter().flat_map(|(chip, uv)| chip.corners.map(|corner| (chip, corner, *uv)));
        let position = |(chip, corner, _): (&Chip, Vec3, Vec2)| center + (chip.center + corner * gain.sqrt()) * radius;
        let streams = vec![
            Stream::new(Semantic::Position, Array::from_rows(corners().map(|corner| position(corner).to_array()))),
            Stream::new(Semantic::Normal, Array::from_rows(corners().map(|(chip, ..)| chip.normal.to_array()))),
            Stream::new(Semantic::Uv(0), Array::from_rows(corners().map(|(.., uv)| uv.to_array()))),
        ];
        Primitive::new(Topology::Triangles, (0..3 * self.list.len() as u32).collect(), streams, None)
    }
}
