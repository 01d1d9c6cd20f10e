//! The draw calls of one view: backdrop, solid surfaces, see-through ones, wires, then marks.

use std::ops::Range;

use foldhash::HashMap;
use glam::{DMat3, DVec3, Mat3};
use lodscope_asset::draw_mesh::{DrawBatch, DrawMesh, MaterialSet};
use lodscope_asset::impostor::Impostor;
use lodscope_asset::{Alpha, ResolvedMaterial, SampledImage, TextureMap, Topology};
use three_d::{
    Blend, BlendEquationType, BlendMultiplierType, Context, CoreError, Cull, DepthTest, Program, RenderStates,
    Texture2D, VertexBuffer, Viewport, WriteMask, vec2,
};

use super::cache::GpuCache;
use super::meshes::{GpuBatch, GpuInstances, texture};
use super::shaders::{BACKDROP_FRAGMENT, COPY_FRAGMENT, MeshPrograms, SCREEN_VERTEX};
use super::{DrawItem, DrawStyle, View};

const OVER_EVERYTHING: RenderStates = RenderStates {
    write_mask: WriteMask::COLOR,
    depth_test: DepthTest::Always,
    blend: Blend::Disabled,
    cull: Cull::None,
};

const BRIGHTER: Blend = Blend::Enabled {
    source_rgb_multiplier: BlendMultiplierType::One,
    source_alpha_multiplier: BlendMultiplierType::One,
    destination_rgb_multiplier: BlendMultiplierType::One,
    destination_alpha_multiplier: BlendMultiplierType::One,
    rgb_equation: BlendEquationType::Max,
    alpha_equation: BlendEquationType::Max,
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum RenderPass {
    Solid,
    /// The nearly opaque texels of blended materials, drawn first and with depth writes. Triangles are not sorted, so
    /// this is how leaves hide each other.
    Dense,
    SeeThrough,
    Wires,
    Marks,
}

pub(crate) struct RenderPasses {
    context: Context,
    /// One triangle that covers the view.
    screen: VertexBuffer<[f32; 2]>,
    backdrop: Program,
    copy: Program,
    programs: MeshPrograms,
    batches: GpuCache<DrawMesh, Vec<GpuBatch>>,
    textures: GpuCache<MaterialSet, HashMap<SampledImage, Texture2D>>,
}

impl RenderPasses {
    pub(crate) fn new(context: &Context) -> Result<Self, CoreError> {
        Ok(Self {
            context: context.clone(),
            screen: VertexBuffer::new_with_data(context, &[[-1.0, -1.0], [3.0, -1.0], [-1.0, 3.0]]),
            backdrop: Program::from_source(context, SCREEN_VERTEX, BACKDROP_FRAGMENT)?,
            copy: Program::from_source(context, SCREEN_VERTEX, COPY_FRAGMENT)?,
            programs: MeshPrograms::default(),
            batches: GpuCache::default(),
            textures: GpuCache::default(),
        })
    }

    pub(crate) fn copy(&self, texture: &Texture2D, area: Viewport) -> Result<(), CoreError> {
        self.copy.use_texture("image", texture);
        self.copy.use_vertex_attribute("corner", &self.screen);
        self.copy.draw_arrays(OVER_EVERYTHING, area, 3);
        Ok(())
    }

    /// Draws a slice of the view's triangles, with instances expanded, and returns how many it has in all.
    pub(crate) fn draw(&mut self, view: &View, area: Viewport, slice: Range<usize>) -> Result<usize, CoreError> {
        if slice.start == 0 {
            self.draw_backdrop(view, area);
        }
        let mut total = 0;
        let items = view.items.iter().filter(|item| !item.instances.is_empty());
        let items: Vec<_> =
            items.map(|item| (item, GpuInstances::new(&self.context, &item.instances, view.camera.eye))).collect();
        for pass in [RenderPass::Solid, RenderPass::Dense, RenderPass::SeeThrough, RenderPass::Wires, RenderPass::Marks]
        {
            for (item, instances) in &items {
                for (index, batch) in item.draw_mesh.0.batches.iter().enumerate() {
                    let batch_pass = match item.style {
                        DrawStyle::Shaded if item.materials.0.material(batch.material).is_blended() => {
                            RenderPass::SeeThrough
                        }
                        DrawStyle::Paint | DrawStyle::Marks(_) => RenderPass::Marks,
                        DrawStyle::Wires => RenderPass::Wires,
                        _ => RenderPass::Solid,
                    };
                    let is_due = match pass {
                        RenderPass::Wires => {
                            view.wireframe && item.style.has_wireframe() && batch.topology == Topology::Triangles
                        }
                        RenderPass::Dense => batch_pass == RenderPass::SeeThrough,
                        _ => pass == batch_pass,
                    };
                    let count = usize::from(is_due) * batch.indices.len() / batch.topology.corners();
                    let copies = item.instances.len();
                    let [from, to] =
                        [slice.start, slice.end].map(|end| (end.saturating_sub(total) / copies).min(count));
                    if from < to {
                        self.draw_batch(view, area, pass, (item, index, from..to), instances)?;
                    }
                    total += count * copies;
                }
            }
        }
        Ok(total)
    }

    fn draw_backdrop(&self, view: &View, area: Viewport) {
        let camera = view.camera;
        let backdrop = view.backdrop;
        let ground = view.backdrop.ground;
        let program = &self.backdrop;
        let half_height = (camera.fov_y_rad / 2.0).tan();
        let rays = DMat3::from_cols(
            camera.right() * half_height * f64::from(area.aspect()),
            camera.up() * half_height,
            camera.forward(),
        );
        program.use_uniform("ray_from_screen", mat3(rays.as_mat3()));
        program.use_uniform("eye", vec3(((camera.eye - ground.center) / ground.step).as_vec3()));
        program.use_uniform("reach", (ground.reach / ground.step) as f32);
        program.use_uniform("shadow_radius", (ground.shadow_radius / ground.step) as f32);
        for (name, color) in [("top", backdrop.top), ("bottom", backdrop.bottom), ("grid", backdrop.grid)] {
            program.use_uniform(name, vec3(color));
        }
        program.use_vertex_attribute("corner", &self.screen);
        program.draw_arrays(OVER_EVERYTHING, area, 3);
    }

    fn draw_batch(
        &mut self,
        view: &View,
        area: Viewport,
        pass: RenderPass,
        (item, index, part): (&DrawItem, usize, Range<usize>),
        instances: &GpuInstances,
    ) -> Result<(), CoreError> {
        let context = &self.context;
        let draw_mesh = &item.draw_mesh.0;
        let materials = &item.materials.0;
        let batch = &draw_mesh.batches[index];
        let material = materials.material(draw_mesh.batches[index].material);
        let maps = if pass == RenderPass::Wires { Vec::new() } else { maps(item.style, batch, material, materials) };
        let mut features = features(pass, item.style, batch, material, &maps);
        let weights = |set: usize| [("color", &batch.colors), ("second_color", &batch.second_colors)][set];
        let wind = view.wind.filter(|wind| !weights(wind.color_set).1.is_empty());
        features.extend(wind.map(|wind| format!("WIND_WEIGHT {}[{}]", weights(wind.color_set).0, wind.channel)));
        let impostor = material.impostor.zip(material.impostor.and_then(|_| batch.impostor_frame()));
        if let Some((Impostor { frames, is_half }, _)) = impostor {
            features.extend([format!("IMPOSTOR {frames}.0"), format!("IS_HALF {is_half}")]);
        }
        let program = self.programs.get(context, features)?;
        if let Some((Impostor { frames, .. }, frame)) = impostor {
            program.use_uniform("mesh_from_sphere", three_d::Mat4::from(glam::Mat4::from(frame).to_cols_array_2d()));
            program.use_uniform_if_required("frame_px", maps.first().map_or(1, |map| map.2.width() / frames) as f32);
        }
        if let Some(wind) = wind {
            program.use_uniform("wind", vec2(wind.phase, wind.radius));
        }

        let textures = self.textures.get(materials, HashMap::default);
        // Creating a texture replaces the last one bound, so create them all before binding any.
        for (_, map, image) in &maps {
            textures.entry(map.sampled).or_insert_with(|| texture(context, image, map.sampled));
        }
        for (name, map, _) in &maps {
            let uniform = name.to_lowercase();
            if program.requires_uniform(&uniform) {
                program.use_texture(&uniform, &textures[&map.sampled]);
                program.use_uniform_if_required(&(uniform + "_transform"), mat3(map.transform.into()));
            }
        }
        set_uniforms(program, view, area, material, item.style);
        let gpu = &mut self
            .batches
            .get(draw_mesh, || draw_mesh.batches.iter().map(|batch| GpuBatch::new(context, batch)).collect())[index];
        if pass == RenderPass::Wires {
            gpu.ensure_edges(context, batch);
        }

        let cull = if material.double_sided || item.style == DrawStyle::Heat {
            Cull::None
        } else if item.instances[0].world_from_mesh.matrix3.determinant() < 0.0 {
            Cull::Front
        } else {
            Cull::Back
        };
        let solid = RenderStates { cull, depth_test: DepthTest::LessOrEqual, ..RenderStates::default() };
        let blended = RenderStates { write_mask: WriteMask::COLOR, blend: Blend::TRANSPARENCY, ..solid };
        let draw = |states, topology: Topology, elements| {
            gpu.bind(program);
            // In a wireframe, a face has two indices for each of its three edges.
            let indices = if topology == batch.topology { topology.corners() } else { 6 };
            instances.draw(
                context,
                program,
                states,
                area,
                topology,
                (elements, part.start * indices..part.end * indices),
            );
        };
        match (pass, &gpu.edges) {
            (RenderPass::Wires, Some(edges)) => draw(blended, Topology::Lines, edges),
            (RenderPass::Dense | RenderPass::SeeThrough, _) => {
                let (states, alphas) =
                    if pass == RenderPass::Dense { (solid, vec2(0.9f32, 2.0)) } else { (blended, vec2(0.004, 0.9)) };
                program.use_uniform("alpha_range", alphas);
                draw(states, batch.topology, &gpu.elements);
            }
            (RenderPass::Marks, _) => {
                // GL need not support lines wider than a pixel, so draw each line three times, slightly offset.
                for [x, y] in [[0.0, 0.0], [0.8, 0.0], [0.0, 0.8]]
                    .into_iter()
                    .take(if batch.topology == Topology::Lines { 3 } else { 1 })
                {
                    program.use_uniform("nudge", vec2(x / area.width as f32, y / area.height as f32));
                    draw(blended, batch.topology, &gpu.elements);
                }
            }
            // Draw the front faces last, so that they win where two faces lie back to back.
            _ if item.style == DrawStyle::BackFaces => {
                for cull in [Cull::Front, Cull::Back] {
                    draw(RenderStates { cull, ..solid }, batch.topology, &gpu.elements);
                }
            }
            _ if item.style == DrawStyle::Silhouette => {
                draw(RenderStates { blend: BRIGHTER, cull, ..OVER_EVERYTHING }, batch.topology, &gpu.elements)
            }
            _ => draw(solid, batch.topology, &gpu.elements),
        }
        Ok(())
    }
}

type Map<'a> = (&'static str, TextureMap, &'a image::RgbaImage);

/// The material's maps that can be drawn on this batch.
fn maps<'a>(
    style: DrawStyle,
    batch: &DrawBatch,
    material: &ResolvedMaterial,
    materials: &'a MaterialSet,
) -> Vec<Map<'a>> {
    let is_shaded = style == DrawStyle::Shaded;
    let is_cut_out = material.alpha != Alpha::Opaque;
    let wanted = [
        ("BASE_MAP", material.base_color_map.filter(|_| is_shaded || is_cut_out)),
        ("NORMAL_MAP", material.normal_map.filter(|_| is_shaded)),
        ("SURFACE_MAP", material.metallic_roughness_map.filter(|_| is_shaded)),
        ("OCCLUSION_MAP", material.occlusion_map.filter(|_| is_shaded || material.impostor.is_some())),
        ("EMISSIVE_MAP", material.emissive_map.filter(|_| is_shaded)),
    ];
    let usable = |(name, map): (&'static str, Option<TextureMap>)| {
        let map = map.filter(|map| batch.uvs.get(map.uv_set as usize).is_some_and(|uvs| !uvs.is_empty()))?;
        Some((name, map, materials.image(map.sampled.image)?))
    };
    wanted.into_iter().filter_map(usable).collect()
}

fn features(
    pass: RenderPass,
    style: DrawStyle,
    batch: &DrawBatch,
    material: &ResolvedMaterial,
    maps: &[Map],
) -> Vec<String> {
    if pass == RenderPass::Wires {
        return vec!["WIRES".to_owned()];
    }
    let flags = [
        ("NORMALS", !batch.normals.is_empty()),
        ("TANGENTS", !batch.tangents.is_empty() && !batch.normals.is_empty()),
        ("COLORS", !batch.colors.is_empty()),
        ("UVS", !batch.uvs[0].is_empty()),
        ("TINTED", style != DrawStyle::Shaded),
        ("UNLIT", matches!(style, DrawStyle::Marker | DrawStyle::Silhouette) || batch.topology != Topology::Triangles),
        ("SHOW_NORMALS", style == DrawStyle::Normals && batch.topology == Topology::Triangles),
        ("SHOW_CHECKER", style == DrawStyle::Checker),
        ("SHOW_COLORS", style == DrawStyle::VertexColors),
        ("SHOW_BACKS", style == DrawStyle::BackFaces),
        ("SHOW_HEAT", style == DrawStyle::Heat),
        ("PAINT", style == DrawStyle::Paint),
        ("MARKS", pass == RenderPass::Marks),
        ("ALPHA", material.alpha != Alpha::Opaque || (style == DrawStyle::Shaded && material.is_blended())),
    ];
    let flags = flags.into_iter().filter(|(_, is_on)| *is_on).map(|(name, _)| name.to_owned());
    flags.chain(maps.iter().map(|(name, map, _)| format!("{name} v_uv{}", map.uv_set))).collect()
}

fn set_uniforms(program: &Program, view: &View, area: Viewport, material: &ResolvedMaterial, style: DrawStyle) {
    let camera = view.camera;
    let clip_from_eye = camera.clip_from_eye(area.aspect().into(), view.near, view.far);
    program.use_uniform("clip_from_eye", three_d::Mat4::from(clip_from_eye.as_mat4().to_cols_array_2d()));
    // The lights turn with the camera, so that the side in view is always lit.
    let right = camera.right();
    let ahead = DVec3::Y.cross(camera.right());
    let lights = DMat3::from_cols(right, DVec3::Y, -ahead).as_mat3();
    program.use_uniform_if_required("world_from_rig", mat3(lights));
    let opacity = material.base_color.w * if style == DrawStyle::Shaded { material.glass_opacity() } else { 1.0 };
    program.use_uniform_if_required("base_color", three_d::Vec4::from(material.base_color.with_w(opacity).to_array()));
    program.use_uniform_if_required("occlusion_strength", material.occlusion_strength);
    program.use_uniform_if_required("emissive", vec3(material.emissive));
    program.use_uniform_if_required("exposure", if style == DrawStyle::Shaded { view.exposure } else { 1.0 });
    program.use_uniform_if_required("metallic", material.metallic);
    program.use_uniform_if_required("roughness", material.roughness);
    program.use_uniform_if_required("normal_scale", material.normal_scale);
    program.use_uniform_if_required("least_marked", if let DrawStyle::Marks(least) = style { least } else { 0.0 });
    if style == DrawStyle::Heat && program.requires_uniform("heat") {
        program.use_uniform_array(
            "heat",
            &lodscope_base::palette::HEAT.map(|color| vec3(glam::U8Vec3::from(color).as_vec3() / 255.0)),
        );
    }
    let cutoff = if let Alpha::Mask { cutoff } = material.alpha { cutoff } else { 0.3 };
    program.use_uniform_if_required("alpha_range", vec2(cutoff, 2.0));
}

fn vec3(vector: glam::Vec3) -> three_d::Vec3 {
    vector.to_array().into()
}

fn mat3(matrix: Mat3) -> three_d::Mat3 {
    matrix.to_cols_array_2d().into()
}
