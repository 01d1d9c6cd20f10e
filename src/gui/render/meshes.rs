//! Geometry and textures on the GPU.

use glam::{DVec3, Mat4};
use image::RgbaImage;
use lodscope_asset::draw_mesh::{DrawBatch, UV_SETS};
use lodscope_asset::{SampledImage, Topology, Wrap};
use three_d::{
    Context, ElementBuffer, InstanceBuffer, Interpolation, Mipmap, Program, RenderStates, Texture2D, VertexBuffer,
    Viewport, Wrapping,
};

use super::DrawInstance;

pub(crate) struct GpuBatch {
    positions: VertexBuffer<[f32; 3]>,
    normals: VertexBuffer<[f32; 3]>,
    tangents: VertexBuffer<[f32; 4]>,
    uvs: [VertexBuffer<[f32; 2]>; UV_SETS],
    colors: VertexBuffer<[f32; 4]>,
    second_colors: VertexBuffer<[f32; 4]>,
    pub elements: ElementBuffer<u32>,
    /// The wireframe's line indices, made on first use.
    pub edges: Option<ElementBuffer<u32>>,
}

impl GpuBatch {
    pub(crate) fn new(context: &Context, batch: &DrawBatch) -> Self {
        Self {
            positions: VertexBuffer::new_with_data(context, bytemuck::cast_slice(&batch.positions)),
            normals: VertexBuffer::new_with_data(context, bytemuck::cast_slice(&batch.normals)),
            tangents: VertexBuffer::new_with_data(context, bytemuck::cast_slice(&batch.tangents)),
            uvs: batch.uvs.each_ref().map(|uvs| VertexBuffer::new_with_data(context, bytemuck::cast_slice(uvs))),
            colors: VertexBuffer::new_with_data(context, bytemuck::cast_slice(&batch.colors)),
            second_colors: VertexBuffer::new_with_data(context, bytemuck::cast_slice(&batch.second_colors)),
            elements: ElementBuffer::new_with_data(context, &batch.indices),
            edges: None,
        }
    }

    pub(crate) fn ensure_edges(&mut self, context: &Context, batch: &DrawBatch) {
        self.edges.get_or_insert_with(|| {
            let edges: Vec<_> = batch.indices.as_chunks().0.iter().flat_map(|&[a, b, c]| [a, b, b, c, c, a]).collect();
            ElementBuffer::new_with_data(context, &edges)
        });
    }

    /// Binds the streams that the shader has a use for.
    pub(crate) fn bind(&self, program: &Program) {
        fn bind<T: three_d::BufferDataType>(program: &Program, name: &str, buffer: &VertexBuffer<T>) {
            if program.requires_attribute(name) {
                program.use_vertex_attribute(name, buffer);
            }
        }
        bind(program, "position", &self.positions);
        bind(program, "normal", &self.normals);
        bind(program, "tangent", &self.tangents);
        bind(program, "uv0", &self.uvs[0]);
        bind(program, "uv1", &self.uvs[1]);
        bind(program, "color", &self.colors);
        bind(program, "second_color", &self.second_colors);
    }
}

pub(crate) struct GpuInstances {
    /// The three rows of each instance's transform to a space whose origin is the eye.
    rows: [InstanceBuffer<[f32; 4]>; 3],
    colors: InstanceBuffer<[f32; 3]>,
    count: usize,
}

impl GpuInstances {
    pub(crate) fn new(context: &Context, instances: &[DrawInstance], eye: DVec3) -> Self {
        let eye_from_mesh = |instance: &DrawInstance| {
            Mat4::from((glam::DAffine3::from_translation(-eye) * instance.world_from_mesh).as_affine3())
        };
        let row =
            |row| instances.iter().map(|instance| eye_from_mesh(instance).row(row).to_array()).collect::<Vec<_>>();
        let colors: Vec<_> = instances.iter().map(|instance| instance.color.to_array()).collect();
        Self {
            rows: [0, 1, 2].map(|index| InstanceBuffer::new_with_data(context, &row(index))),
            colors: InstanceBuffer::new_with_data(context, &colors),
            count: instances.len(),
        }
    }

    /// Draws a range of elements for every instance. Faces get a polygon offset, so that lines along their edges show.
    #[expect(unsafe_code, reason = "three-d draws only triangles, and has no polygon offset")]
    pub(crate) fn draw(
        &self,
        context: &Context,
        program: &Program,
        states: RenderStates,
        area: Viewport,
        topology: Topology,
        (elements, part): (&ElementBuffer<u32>, std::ops::Range<usize>),
    ) {
        assert!(part.end <= elements.count() as usize);
        use three_d::context::{HasContext, LINES, POINTS, POLYGON_OFFSET_FILL, TRIANGLES, UNSIGNED_INT};
        for (name, rows) in ["row0", "row1", "row2"].into_iter().zip(&self.rows) {
            program.use_instance_attribute(name, rows);
        }
        if program.requires_attribute("instance_color") {
            program.use_instance_attribute("instance_color", &self.colors);
        }
        let mode = match topology {
            Topology::Points => POINTS,
            Topology::Lines => LINES,
            Topology::Triangles => TRIANGLES,
        };
        // SAFETY: three-d has bound the program and the buffers, and a batch's indices are in range of its streams.
        program.draw_elements_with(states, area, elements, || unsafe {
            // Desktop GL ignores the shader's point size unless this is enabled.
            if topology == Topology::Points && !context.version().is_embedded {
                context.enable(three_d::context::PROGRAM_POINT_SIZE);
            }
            context.enable(POLYGON_OFFSET_FILL);
            context.polygon_offset(1.0, 1.0);
            context.draw_elements_instanced(
                mode,
                part.len() as i32,
                UNSIGNED_INT,
                (part.start * size_of::<u32>()) as i32,
                self.count as i32,
            );
            context.disable(POLYGON_OFFSET_FILL);
        });
    }
}

pub(crate) fn texture(context: &Context, image: &RgbaImage, sampled: SampledImage) -> Texture2D {
    let [wrap_s, wrap_t] = sampled.wrap.map(|wrap| match wrap {
        Wrap::Repeat => Wrapping::Repeat,
        Wrap::Mirror => Wrapping::MirroredRepeat,
        Wrap::Clamp => Wrapping::ClampToEdge,
    });
    let magnify = if sampled.nearest { Interpolation::Nearest } else { Interpolation::Linear };
    let width = image.width();
    let height = image.height();
    let mipmap = Some(Mipmap::default());
    let texture =
        Texture2D::new_empty::<[u8; 4]>(context, width, height, Interpolation::Linear, magnify, mipmap, wrap_s, wrap_t);
    texture.fill::<[u8; 4]>(image.as_raw().as_chunks().0);
    texture
}
