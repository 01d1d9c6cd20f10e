//! Draws an octahedral impostor, step for step as `impostor.glsl` does.

use glam::{Affine3A, Vec2, Vec3, Vec4};
use lodscope_asset::draw_mesh::{DrawMesh, MaterialSet};
use lodscope_asset::impostor::{HEIGHT_ALPHAS, Impostor};
use lodscope_asset::{Alpha, ResolvedMaterial, TextureMap};

use super::texture::{linear, trilinear};
use super::{MaterialSample, RasterCamera};

const PARALLAX_STEPS: usize = 3;
/// Mipmaps are read this much sharper than a pixel, since blending the views blurs them too.
const SHARPENING: f32 = 0.5;
/// An orthographic view is treated as an eye this many radii away.
const FAR: f32 = 1e4;

pub(crate) struct DrawnImpostor<'a> {
    layout: Impostor,
    asset_from_sphere: Affine3A,
    material: &'a ResolvedMaterial,
    materials: &'a MaterialSet,
    frame_px: f32,
}

impl<'a> DrawnImpostor<'a> {
    /// None unless the mesh is just an impostor's quad.
    pub(crate) fn of(draw_mesh: &DrawMesh, materials: &'a MaterialSet) -> Option<Self> {
        let [quad] = &draw_mesh.batches[..] else { return None };
        let material = materials.material(quad.material);
        let layout = material.impostor?;
        let frame_px = materials.image(material.base_color_map?.sampled.image)?.width() as f32 / layout.frames as f32;
        Some(Self { layout, asset_from_sphere: quad.impostor_frame()?, material, materials, frame_px })
    }

    /// Whether the impostor has a view from a direction. A hemispherical one has none from below.
    pub(crate) fn has_view_from(&self, toward_viewer: glam::DVec3) -> bool {
        !self.layout.is_half || toward_viewer.as_vec3().dot(self.asset_from_sphere.matrix3.y_axis.into()) >= 0.0
    }

    /// Calls `emit` for each pixel that the impostor covers. Textures are filtered over `blur_px` pixels.
    pub(super) fn draw(&self, camera: &RasterCamera, blur_px: f32, emit: impl FnMut(usize, MaterialSample)) {
        let toward_viewer = camera.view_from_asset.row(2);
        let eye = match camera.perspective {
            0.0 => toward_viewer * FAR * self.asset_from_sphere.matrix3.x_axis.length(),
            perspective => toward_viewer / perspective,
        };
        self.draw_facing(eye, camera, |point| point, blur_px, emit);
    }

    /// Like [`Self::draw`], but the quad faces `eye` instead of the camera, and its corners are mapped by `moved`.
    pub(super) fn draw_facing(
        &self,
        eye: Vec3,
        camera: &RasterCamera,
        moved: impl Fn(Vec3) -> Vec3,
        blur_px: f32,
        mut emit: impl FnMut(usize, MaterialSample),
    ) {
        let to_eye = self.asset_from_sphere.inverse().transform_point3(eye);
        let direction = self.layout.clamped(to_eye.normalize());
        let [right, up] = Impostor::axes(direction);
        let corners = [-right - up, right - up, right + up, up - right];
        let projected = corners.map(|corner| camera.place(moved(self.asset_from_sphere.transform_point3(corner))));
        let blur = blur_px / (camera.px_per_unit * self.asset_from_sphere.matrix3.x_axis.length());
        let lod = ((blur * self.frame_px / 2.0).log2() - SHARPENING).min(self.frame_px.log2() - 3.0).max(0.0);
        let views = self.layout.views(direction).map(|(cell, weight)| {
            let seen_from = self.layout.direction(cell);
            View { cell: cell.as_vec2(), weight, seen_from, axes: Impostor::axes(seen_from) }
        });
        for face in [[0, 1, 2], [0, 2, 3]] {
            camera.scan_face(0, face, face.map(|corner| projected[corner as usize]), true, |fragment| {
                let on_quad = fragment.blend(&corners).unwrap_or_default();
                let ray = (direction * to_eye.length() - on_quad).normalize();
                if let Some(sample) = self.along(on_quad, ray, &views, lod) {
                    emit(fragment.pixel, sample);
                }
            });
        }
    }

    fn along(&self, on_quad: Vec3, ray: Vec3, views: &[View; 3], lod: f32) -> Option<MaterialSample> {
        let material = self.material;
        let read = |map: Option<TextureMap>, uv: Vec2| {
            map.and_then(|map| {
                Some(trilinear(self.materials.mipmaps(map.sampled.image)?, map.sampled, uv, (lod * 256.0) as u32))
            })
            .unwrap_or(Vec4::ONE)
        };
        let [mut albedo, mut normal, mut surface, mut glow] = [Vec3::ZERO; 4];
        let mut coverage = 0.0;
        for &View { cell, weight, seen_from, axes: [right, up] } in views {
            let (mut height, mut uv, mut shape) = (0.0, Vec2::ZERO, Vec4::ZERO);
            for _ in 0..PARALLAX_STEPS {
                let met = on_quad + ray * ((height - on_quad.dot(seen_from)) / ray.dot(seen_from));
                let place = Vec2::new(met.dot(right), -met.dot(up)).clamp(Vec2::splat(-0.99), Vec2::splat(0.99));
                uv = (cell + place * 0.5 + 0.5) / self.layout.frames as f32;
                shape = read(material.occlusion_map, uv);
                height = (shape.w - HEIGHT_ALPHAS[0]) / (HEIGHT_ALPHAS[1] - HEIGHT_ALPHAS[0]) * 2.0 - 1.0;
            }
            let color = read(material.base_color_map, uv);
            let weight = weight * color.w;
            coverage += weight;
            albedo += linear(color) * weight;
            normal += (shape.truncate() * 2.0 - 1.0) * weight;
            surface += read(material.metallic_roughness_map, uv).truncate() * weight;
            glow += linear(read(material.emissive_map, uv)) * weight;
        }
        let Alpha::Mask { cutoff } = material.alpha else { return None };
        (coverage >= cutoff.max(1e-4)).then(|| MaterialSample {
            albedo: albedo / coverage * material.base_color.truncate(),
            normal: self.asset_from_sphere.transform_vector3(normal).normalize_or(ray),
            occlusion: surface.x / coverage,
            rough: surface.y / coverage * material.roughness,
            metal: surface.z / coverage * material.metallic,
            emissive: glow / coverage * material.emissive,
        })
    }
}

struct View {
    cell: Vec2,
    weight: f32,
    seen_from: Vec3,
    axes: [Vec3; 2],
}
