//! The source as the baker sees it: the surfaces along a ray, composited from front to back.

use std::sync::OnceLock;

use foldhash::HashMap;
use glam::{DVec3, Vec3};
use lodscope_asset::draw_mesh::{DrawMesh, MaterialSet};
use lodscope_asset::{Alpha, Asset, Placement, ResolvedMaterial, UNLIT};
use lodscope_base::cancel::once;
use lodscope_base::geometry::{Bvh, Ray, RayHit, Sphere};
use lodscope_measure::raster::{Footprint, Fragment, MaterialSample, Opacity, Shader};

use super::class::{Class, Transparency};
use super::occlusion::openness;
use super::shape::Shape;
use crate::welded::movers;

/// A decal may lie this share of the diagonal behind the surface that it is on, as it can on a GPU.
const DECAL_DEPTH: f64 = 2e-5;
const SAME_DEPTH: f64 = 2e-6;
/// The reflectance of a dielectric at normal incidence (F0), in glTF.
const DIELECTRIC_GLOSS: f32 = 0.04;

/// The data that all bakes from one source share, in the source's largest pose.
pub struct OriginalMesh {
    pub(super) asset: Asset,
    pub(super) bounds: Sphere,
    pub(super) materials: MaterialSet,
    /// One batch for each placed primitive, in the order of the BVH's faces.
    draw_mesh: DrawMesh,
    /// For each batch: its placement, and the number of its first face.
    batches: Vec<(Placement, u32)>,
    batch_of_face: Vec<u32>,
    /// A BVH of the largest pose. None if that is the rest pose.
    grown_bvh: Option<Bvh>,
    /// The ambient occlusion of each of the BVH's points, where 1 is unoccluded.
    openness: OnceLock<Vec<f32>>,
}

impl OriginalMesh {
    /// `bvh` is built over the rest pose.
    pub fn new(asset: &Asset, bvh: &Bvh, materials: &MaterialSet, bounds: Sphere) -> Self {
        let mut batches = Vec::new();
        let mut batch_of_face = Vec::new();
        for ((placement, primitive), batch) in asset.placed_primitives().zip(0..) {
            batches.push((*placement, batch_of_face.len() as u32));
            batch_of_face.extend(std::iter::repeat_n(batch, primitive.faces().len()));
        }
        Self {
            asset: asset.clone(),
            bounds,
            materials: materials.without_clay(),
            draw_mesh: DrawMesh::by_primitive(asset, asset.largest_pose(), bounds.center),
            batches,
            batch_of_face,
            openness: OnceLock::new(),
            grown_bvh: asset.largest_locals().map(|_| bvh.reposed(asset.surface(asset.largest_pose()))),
        }
    }

    pub(super) fn has_second_uvs(&self) -> bool {
        self.asset.placed_primitives().any(|(_, primitive)| primitive.uv_sets().any(|set| set > 0))
    }

    /// The materials that the source's faces use.
    pub(super) fn used_materials(&self) -> impl Iterator<Item = (Option<usize>, &ResolvedMaterial)> + Clone {
        let batches = self.draw_mesh.batches.iter().filter(|batch| !batch.faces().is_empty());
        batches.map(|batch| (batch.material, self.materials.material(batch.material)))
    }
}

/// Whether any of `materials` lacks the unlit extension.
pub(super) fn is_lit(asset: &Asset, mut materials: impl Iterator<Item = Option<usize>>) -> bool {
    materials
        .any(|index| index.is_none_or(|index| asset.scene().materials[index].passthrough.extension(UNLIT).is_none()))
}

/// A set of parts that move together. A part is baked only from its own body, since another may move away.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Body {
    MovedBy(Option<usize>),
    /// A node that the game may move.
    Apart(usize),
    Skinned,
    /// One copy of a mesh that has several, which all get the same texels.
    Copy(usize, Option<usize>),
}

/// Selects the source faces that a level's face may be baked from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Subject {
    pub body: Body,
    pub is_refractive: bool,
}

/// Sums of material values, each weighted by how much of it is visible.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Composite {
    pub albedo: Vec3,
    pub normal: Vec3,
    pub occlusion: f32,
    /// The light reflected as a metal, which is almost none where the albedo is black.
    pub metal_albedo: f32,
    /// `gloss` is the specular reflectance, and `gloss_roughness` is that times the roughness.
    pub gloss: f32,
    pub gloss_roughness: f32,
    pub emissive: Vec3,
    pub opacity: f32,
    /// The part of `opacity` that comes from blended materials.
    pub blended: f32,
}

/// The mean of an albedo's channels. It is never quite zero, so that a black surface still has a metalness.
fn lightness(albedo: Vec3) -> f32 {
    albedo.element_sum() / 3.0 + 0.01
}

impl Composite {
    pub(super) fn opaque(MaterialSample { albedo, normal, metal, rough, occlusion, emissive }: MaterialSample) -> Self {
        let metal_albedo = metal * lightness(albedo);
        let gloss = metal_albedo + (1.0 - metal) * DIELECTRIC_GLOSS;
        let gloss_roughness = gloss * rough;
        Self { albedo, normal, occlusion, metal_albedo, gloss, gloss_roughness, emissive, opacity: 1.0, blended: 0.0 }
    }

    /// The occlusion, roughness and metalness of one material that reflects as much and as widely as the summed ones.
    /// Plain means would turn white paint beside black chrome into a pale half metal.
    pub(super) fn surface(&self) -> Vec3 {
        let opacity = self.opacity.max(1e-6);
        let metal = self.metal_albedo / lightness(self.albedo / opacity) / opacity;
        Vec3::new(self.occlusion / opacity, self.gloss_roughness / self.gloss.max(1e-9), metal.min(1.0))
    }

    pub(super) fn add(&mut self, other: &Self, share: f32) {
        self.albedo += other.albedo * share;
        self.normal += other.normal * share;
        self.occlusion += other.occlusion * share;
        self.metal_albedo += other.metal_albedo * share;
        self.gloss += other.gloss * share;
        self.gloss_roughness += other.gloss_roughness * share;
        self.emissive += other.emissive * share;
        self.opacity += other.opacity * share;
        self.blended += other.blended * share;
    }
}

pub(super) struct Original<'a> {
    pub mesh: &'a OriginalMesh,
    pub bvh: &'a Bvh,
    bodies: HashMap<(usize, Option<usize>), Body>,
    /// For each batch, its subject and class. The subject is None for a dropped part or a kept material.
    batch_subjects: Vec<(Option<Subject>, Class)>,
    has_see_through: bool,
    /// One shader for each batch.
    shaders: Vec<Shader<'a>>,
    /// None unless occlusion is added.
    openness: Option<&'a [f32]>,
}

impl<'a> Original<'a> {
    pub(super) fn new(mesh: &'a OriginalMesh, rest_bvh: &'a Bvh, shape: &Shape, adds_occlusion: bool) -> Self {
        let asset = &mesh.asset;
        let movers = movers(asset);
        let unmerged = || asset.placements().iter().filter(|placement| !shape.is_merged[placement.node]);
        let mut copies = vec![0; asset.meshes().len()];
        for placement in unmerged() {
            copies[placement.mesh] += 1;
        }
        let body = |&Placement { node, mesh, instance, .. }: &Placement| {
            let body = match asset.scene().nodes[node].skin {
                _ if copies[mesh] > 1 || shape.key.is_removable(node) => Body::Copy(node, instance),
                Some(_) => Body::Skinned,
                None if shape.key.node(node).is_apart => Body::Apart(node),
                None => Body::MovedBy(movers[node]),
            };
            ((node, instance), body)
        };
        let bvh = mesh.grown_bvh.as_ref().unwrap_or(rest_bvh);
        let shaders = mesh.draw_mesh.batches.iter().map(|batch| Shader::new(batch, &mesh.materials)).collect();
        let mut original = Self {
            mesh,
            bvh,
            shaders,
            openness: adds_occlusion.then(|| &once(&mesh.openness, || openness(bvh))[..]),
            bodies: unmerged().map(body).collect(),
            batch_subjects: Vec::new(),
            has_see_through: false,
        };
        for ((placement, _), batch) in mesh.batches.iter().zip(&mesh.draw_mesh.batches) {
            let class = Class::of(mesh.materials.material(batch.material));
            let is_painted = !shape.key.node(placement.node).is_dropped && !shape.key.keeps(batch.material);
            let subject = is_painted.then(|| original.subject(placement, class));
            original.batch_subjects.push((subject, class));
            original.has_see_through |= class.transparency == Transparency::SeeThrough;
        }
        original
    }

    /// The subject of a placement, which may be the source's or a level's.
    pub(super) fn subject(&self, placement: &Placement, class: Class) -> Subject {
        let body = self.bodies.get(&(placement.node, placement.instance)).copied().unwrap_or(Body::MovedBy(None));
        Subject { body, is_refractive: class.is_refractive() }
    }

    fn class_if_in(&self, subject: Subject, face: u32) -> Option<Class> {
        let (face_subject, class) = self.batch_subjects[self.mesh.batch_of_face[face as usize] as usize];
        (face_subject == Some(subject)).then_some(class)
    }

    /// Shades one point of a face. Its textures are filtered for `px_per_unit` pixels per unit of length.
    fn layer(&self, face: u32, point: DVec3, is_back: bool, px_per_unit: f64) -> Composite {
        let OriginalMesh { draw_mesh, materials, batches, batch_of_face, .. } = self.mesh;
        let slot = batch_of_face[face as usize] as usize;
        let batch = &draw_mesh.batches[slot];
        let material = materials.material(batch.material);
        let triangle = self.bvh.triangle(face);
        let fragment = Fragment::on(batch, face - batches[slot].1, triangle.closest_weights(point).as_vec3());
        // A refractive surface is baked as opaque, since the level's own material refracts.
        let opacity = if material.transmission > 0.0 { 1.0 } else { Opacity::new(batch, materials).at(&fragment) };
        let mut layer = Composite::default();
        if opacity > 0.0 {
            let blended = f32::from(material.alpha == Alpha::Blend && opacity < 0.95);
            let mut sample = self.shaders[slot].sample(&fragment, Footprint::head_on(triangle, px_per_unit, is_back));
            if let Some(openness) = self.openness.filter(|_| material.occlusion_map.is_none()) {
                let corners = self.bvh.surface().faces[face as usize].map(|point| openness[point as usize]);
                sample.occlusion = fragment.weights.dot(corners.into());
            }
            layer.add(&Composite { blended, ..Composite::opaque(sample) }, opacity);
        }
        layer
    }

    /// Composites all that is seen along a ray. None if it meets no face. `hint` is a face near the ray, and is
    /// updated.
    pub(super) fn along(
        &self,
        ray: Ray,
        reach: f64,
        subject: Subject,
        px_per_unit: f64,
        hint: &mut u32,
    ) -> Option<Composite> {
        let is_seen = |hit: RayHit, wants_see_through: bool| {
            self.class_if_in(subject, hit.face).is_some_and(|class| {
                (hit.facing < 0.0 || class.is_double_sided)
                    && (class.transparency == Transparency::SeeThrough) == wants_see_through
            })
        };
        let solid = self.bvh.first_hit(ray, *hint, reach, |hit| is_seen(hit, false));
        let reach = solid.map_or(reach, |hit| hit.distance + DECAL_DEPTH * self.bvh.diagonal());
        let mut in_front = if self.has_see_through { self.bvh.hits(ray, *hint, reach) } else { Vec::new() };
        in_front.retain(|&hit| is_seen(hit, true));
        // A ray through an edge meets both its faces.
        let batch = |hit: &RayHit| self.mesh.batch_of_face[hit.face as usize];
        in_front.dedup_by(|a, b| {
            batch(a) == batch(b) && (a.distance - b.distance).abs() < SAME_DEPTH * self.bvh.diagonal()
        });
        let mut seen = None::<Composite>;
        for hit in in_front.into_iter().chain(solid) {
            let sum = seen.get_or_insert_default();
            if sum.opacity < 1.0 {
                sum.add(&self.layer(hit.face, ray.at(hit.distance), hit.facing > 0.0, px_per_unit), 1.0 - sum.opacity);
                *hint = hit.face;
            }
        }
        seen
    }

    /// Shades the nearest point that can be seen from the side that `toward_viewer` points to.
    pub(super) fn nearest(
        &self,
        point: DVec3,
        toward_viewer: Vec3,
        reach: f64,
        subject: Subject,
        px_per_unit: f64,
        hint: u32,
    ) -> Option<Composite> {
        let facing = |face: u32| self.bvh.triangle(face).normal().as_vec3().dot(toward_viewer);
        let is_seen = |face: u32| {
            self.class_if_in(subject, face).is_some_and(|class| class.is_double_sided || facing(face) > -0.5)
        };
        let face = self.bvh.nearest_where(point, hint, reach, is_seen)?.face;
        Some(self.layer(face, point, facing(face) < -0.5, px_per_unit))
    }
}
