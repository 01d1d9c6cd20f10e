//! Finds what each texel of the atlas sees of the source.

use glam::{DVec3, Mat3, U8Vec3, UVec2, Vec2, Vec3, Vec4};
use lodscope_asset::{Asset, Posed, Semantic, srgb_from_linear};
use lodscope_base::cancel::{Cancelled, Task};
use lodscope_base::geometry::{Bvh, Ray, Triangle, closest_weights};
use lodscope_measure::even_weights;
use rayon::prelude::*;

use super::layout::{Layout, UnwrappedMesh};
use super::options::BakerOptions;
use super::original::{Body, Composite, Original, Subject};
use crate::maps::{Texel, bytes, normal_bytes};
use crate::simplify::Quality;
use crate::swatches;

/// A texel belongs to the nearest face within this many texels, since filtering reads that far past a chart's edge.
const OWNED_PX: f32 = 0.75;
/// Rays start at least this many of the level's pixels above it, to catch the detail that was flattened away.
const LEAST_CAGE_PX: f64 = 0.5;
/// A face with a swatch gets one sample for each of its pixels, clamped to this range.
const SWATCH_SAMPLES: [usize; 2] = [6, 32];

pub(super) struct Texels {
    /// Row by row. Each texel comes with the index of its face, counted through all the layout's meshes.
    pub list: Vec<Option<(u32, Texel)>>,
    /// The look of each face that has a swatch, before similar faces are given a shared swatch.
    pub of_swatch_faces: Vec<(u32, Texel)>,
    /// The source's strongest emission, or 1 if that is more.
    pub brightest: f32,
}

/// One of the level's faces, in asset space.
struct BakeFace {
    triangle: Triangle,
    corners_px: [Vec3; 3],
    normals: Mat3,
    tangents: [Vec4; 3],
    subject: Subject,
    /// The area of one texel on this face.
    texel_area: f64,
}

fn bake_faces(original: &Original, level: &Asset, layout: &Layout) -> Vec<BakeFace> {
    let mut bake_faces = Vec::new();
    for mesh in &layout.meshes {
        let posed = Posed::new(level.scene(), &mesh.placement, &mesh.primitive, level.largest_pose());
        let positions = posed.positions();
        let normals = posed.normals().unwrap_or_default();
        let tangents = posed.tangents().unwrap_or_default();
        let uvs = mesh.primitive.stream(&Semantic::Uv(0)).expect("a laid mesh has UVs");
        for (face, &class) in posed.faces().zip(&mesh.classes) {
            let rows = face.map(|vertex| vertex as usize);
            let triangle = Triangle(rows.map(|row| positions[row]));
            let corners_px = rows.map(|row| (uvs.vec2(row) * UVec2::from(layout.size_px).as_vec2()).extend(0.0));
            bake_faces.push(BakeFace {
                triangle,
                corners_px,
                normals: Mat3::from_cols(normals[rows[0]], normals[rows[1]], normals[rows[2]]),
                tangents: rows.map(|row| tangents[row]),
                subject: original.subject(&mesh.placement, class),
                texel_area: triangle.area() / Triangle(corners_px.map(|corner| corner.as_dvec3())).area(),
            });
        }
    }
    bake_faces
}

fn owners(bake_faces: &[BakeFace], size_px: UVec2) -> Vec<(f32, Option<u32>)> {
    let mut owners = vec![(OWNED_PX * OWNED_PX, None); size_px.element_product() as usize];
    for (bake_face, face) in bake_faces.iter().zip(0..).filter(|(bake_face, _)| bake_face.texel_area.is_normal()) {
        let [a, b, c] = bake_face.corners_px;
        let low = (a.min(b).min(c).truncate() - OWNED_PX).as_uvec2();
        let high = (a.max(b).max(c).truncate() + OWNED_PX + 1.0).as_uvec2().min(size_px);
        for (x, y) in (low.y..high.y).flat_map(|y| (low.x..high.x).map(move |x| (x, y))) {
            let owner = &mut owners[(y * size_px.x + x) as usize];
            if owner.0 > 1e-6 {
                let middle = Vec3::new(x as f32 + 0.5, y as f32 + 0.5, 0.0);
                let distance_squared =
                    middle.distance_squared(Mat3::from_cols(a, b, c) * closest_weights([a, b, c], middle));
                if distance_squared < owner.0 {
                    *owner = (distance_squared, Some(face));
                }
            }
        }
    }
    owners
}

struct Baker<'a> {
    original: &'a Original<'a>,
    level: &'a Bvh,
    /// How far above the level rays start.
    cage: f64,
    /// The sample positions within a texel.
    places: Vec<Vec2>,
    /// The source's textures are read no sharper than at this scale.
    source_px_per_unit: f64,
    brightest: f32,
}

/// The cage height: twice the distance from the source that 98% of the level's faces are within.
fn cage(original: &Original, bake_faces: &[BakeFace]) -> f64 {
    let mut hint = 0;
    let distance = |bake_face: &BakeFace| {
        let nearest = original.bvh.nearest(bake_face.triangle.centroid(), hint);
        hint = nearest.face;
        nearest.distance
    };
    let mut distances: Vec<_> = bake_faces.iter().step_by(bake_faces.len().div_ceil(2000)).map(distance).collect();
    distances.sort_by(f64::total_cmp);
    2.0 * distances[distances.len() * 98 / 100]
}

impl Texels {
    pub(super) fn new(
        original: &Original,
        (level, bvh): (&Asset, &Bvh),
        layout: &mut Layout,
        options: BakerOptions,
        task: &Task,
    ) -> Result<Self, Cancelled> {
        let bake_faces = bake_faces(original, level, layout);
        let size_px = UVec2::from(layout.size_px);
        let count = match size_px.x {
            _ if options.quality == Quality::Preview => 1,
            ..=64 => 8,
            65..=256 => 4,
            _ => 2,
        };
        let place = |index: usize| Vec2::new(index as f32 + 0.5, ((index * 3) % count) as f32 + 0.5) / count as f32;
        let px_per_unit = options.size_px / (2.0 * original.mesh.bounds.radius);
        let emissions = original.mesh.used_materials().map(|(_, material)| material.emissive.max_element());
        let baker = Baker {
            original,
            level: bvh,
            cage: cage(original, &bake_faces).max(LEAST_CAGE_PX / px_per_unit),
            places: (0..count).map(place).collect(),
            source_px_per_unit: options.source_px() / (2.0 * original.mesh.bounds.radius),
            brightest: emissions.fold(1.0, f32::max),
        };
        let row = |(y, owners): (usize, &[(f32, Option<u32>)])| {
            let mut hint = 0;
            let texel = |(x, &(_, owner)): (usize, &(f32, Option<u32>))| {
                let face = owner?;
                Some((face, baker.texel(&bake_faces[face as usize], Vec2::new(x as f32, y as f32), &mut hint)))
            };
            task.check().map(|()| owners.iter().enumerate().map(texel).collect::<Vec<_>>())
        };
        let rows: Vec<_> = owners(&bake_faces, size_px)
            .par_chunks(size_px.x as usize)
            .enumerate()
            .map(row)
            .collect::<Result<_, _>>()?;
        let charts = Vec::from_iter(layout.meshes.iter().flat_map(|mesh| &mesh.charts));
        let of_face =
            |hint: &mut u32, face: usize| (face as u32, baker.whole_face(&bake_faces[face], px_per_unit, hint));
        let faces = Vec::from_iter((0..charts.len()).filter(|&face| charts[face].is_none()));
        let of_chunk = |faces: &[usize]| Vec::from_iter(faces.iter().scan(0, |hint, &face| Some(of_face(hint, face))));
        let of_swatch_faces = faces.par_chunks(64).flat_map_iter(of_chunk).collect();
        task.check()?;
        let mut texels = Self { list: rows.concat(), of_swatch_faces, brightest: baker.brightest };
        texels.add_swatches(layout);
        Ok(texels)
    }

    /// Paints the swatches on the page, and sets their faces' UVs to them.
    fn add_swatches(&mut self, layout: &mut Layout) {
        let (block, page_px) = (layout.swatches, UVec2::from(layout.size_px));
        let of_mesh = |(slot, mesh): (usize, &UnwrappedMesh)| (0..mesh.charts.len()).map(move |face| (slot, face));
        let places = Vec::from_iter(layout.meshes.iter().enumerate().flat_map(of_mesh));
        for (swatch, run) in swatches::alike(&mut self.of_swatch_faces, block.capacity()).into_iter().enumerate() {
            let faces = &self.of_swatch_faces[run];
            let mean = Texel::mean(faces.iter().map(|(_, texel)| *texel));
            block.texels(swatch, page_px.x).for_each(|at| self.list[at] = Some((faces[0].0, mean)));
            for &(face, texel) in faces {
                let (slot, face) = places[face as usize];
                let normal = U8Vec3::from(texel.normal).as_vec3() / 127.5 - 1.0;
                layout.meshes[slot].paint(face, block.uv(swatch, page_px), normal);
            }
        }
    }

    /// The share of the level over which rays miss the source.
    pub(super) fn gap_share(&self) -> f32 {
        let opacities = self.list.iter().flatten().map(|(_, texel)| texel.opacities.map(u64::from));
        let [filled, open] = opacities.fold([0, 0], |sums, pair| [sums[0] + pair[0], sums[1] + pair[1]]);
        1.0 - (open as f32 + 1.0) / (filled as f32 + 1.0)
    }
}

impl Baker<'_> {
    /// What is seen through a point of the level: the source there, and whatever lies behind it before the level's next
    /// surface.
    fn through(
        &self,
        point: DVec3,
        toward_viewer: Vec3,
        subject: Subject,
        px_per_unit: f64,
        hint: &mut u32,
    ) -> Option<Composite> {
        let ray = Ray { origin: point + toward_viewer.as_dvec3() * self.cage, direction: -toward_viewer };
        let near = self.original.along(ray, 2.0 * self.cage, subject, px_per_unit, hint);
        // Deeper surfaces of a skinned body move away when it bends, so they are not baked in.
        if near.is_some_and(|seen| seen.opacity > 0.99) || subject.body == Body::Skinned {
            return near;
        }
        let next =
            self.level.first_hit(ray, 0, f64::INFINITY, |hit| hit.facing < 0.0 && hit.distance > 1.5 * self.cage);
        match next.map_or(f64::INFINITY, |hit| hit.distance - self.cage) {
            reach if reach > 2.0 * self.cage => self.original.along(ray, reach, subject, px_per_unit, hint),
            _ => near,
        }
    }

    fn texel(&self, bake_face: &BakeFace, corner_px: Vec2, hint: &mut u32) -> Texel {
        let weights_at = |place: Vec2| closest_weights(bake_face.corners_px, (corner_px + place).extend(0.0));
        let samples = self.places.iter().map(|&place| weights_at(place));
        self.mean(bake_face, weights_at(Vec2::splat(0.5)), samples, bake_face.texel_area, hint)
    }

    /// The mean of a whole face, for a swatch. A swatch cannot have holes, so a cut-out becomes all or nothing.
    fn whole_face(&self, bake_face: &BakeFace, px_per_unit: f64, hint: &mut u32) -> Texel {
        let area = bake_face.triangle.area();
        let count = ((area * px_per_unit * px_per_unit) as usize).clamp(SWATCH_SAMPLES[0], SWATCH_SAMPLES[1]);
        let samples = (0..count).map(|sample| even_weights(sample).as_vec3());
        let texel = self.mean(bake_face, Vec3::splat(1.0 / 3.0), samples, area, hint);
        let all_or_nothing = |opacity: u8| if opacity < 96 { 0 } else { u8::MAX };
        Texel {
            opacities: if texel.is_blended { texel.opacities } else { texel.opacities.map(all_or_nothing) },
            ..texel
        }
    }

    /// The mean of what is seen through `samples`, which cover `area` round `middle`. Points are barycentric weights.
    fn mean(
        &self,
        bake_face: &BakeFace,
        middle: Vec3,
        samples: impl ExactSizeIterator<Item = Vec3>,
        area: f64,
        hint: &mut u32,
    ) -> Texel {
        // Build the tangent frame as a MikkTSpace shader does: interpolated, and not normalised.
        let normal = bake_face.normals * middle;
        let tangent =
            bake_face.tangents[0] * middle.x + bake_face.tangents[1] * middle.y + bake_face.tangents[2] * middle.z;
        let frame = Mat3::from_cols(tangent.truncate(), normal.cross(tangent.truncate()) * tangent.w.signum(), normal);

        let facing = bake_face.triangle.normal().as_vec3();
        let aim = facing.lerp(normal, 0.5).normalize_or(facing);
        let count = samples.len();
        let share = (count as f32).recip();
        let px_per_unit = self.source_px_per_unit.min((count as f64 / area).sqrt());
        let mut sum = Composite::default();
        let mut missed = 0.0;
        for weights in samples {
            let point = bake_face.triangle.at(weights.as_dvec3());
            match self.through(point, aim, bake_face.subject, px_per_unit, hint) {
                Some(seen) => sum.add(&seen, share),
                None => missed += share,
            }
        }
        let with_holes = sum.opacity;
        let point = bake_face.triangle.at(middle.as_dvec3());
        if missed > 0.0
            && let Some(nearest) =
                self.original.nearest(point, facing, 2.0 * self.cage, bake_face.subject, px_per_unit, *hint)
        {
            sum.add(&nearest, missed);
        }
        encoded(&sum, with_holes, frame, self.brightest)
    }
}

pub(super) fn encoded(sum: &Composite, opacity_with_holes: f32, asset_from_tangent: Mat3, brightest: f32) -> Texel {
    let mean = |value: Vec3| value / sum.opacity.max(1e-6);
    // Averaging shortens varied normals, and the lost length becomes roughness (Toksvig, 2005).
    let length = mean(sum.normal).length().clamp(0.05, 1.0);
    let surface = sum.surface();
    let roughness = (surface.y.powi(4) + (1.0 - length) / length).sqrt().sqrt();
    Texel {
        color: bytes(mean(sum.albedo).map(srgb_from_linear)),
        normal: normal_bytes(asset_from_tangent.inverse() * sum.normal),
        surface: bytes(surface.with_y(roughness)),
        emissive: bytes((mean(sum.emissive) / brightest).map(srgb_from_linear)),
        opacities: [sum.opacity, opacity_with_holes].map(|opacity| (opacity * 255.0 + 0.5) as u8),
        is_blended: sum.blended > 0.25 * sum.opacity,
    }
}
