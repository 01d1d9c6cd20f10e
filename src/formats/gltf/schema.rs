//! glTF's JSON, for both reading and writing. Whatever has no field here goes to its object's passthrough.

use glam::{DMat4, DQuat, DVec2, DVec3, Vec3, Vec4};
use lodscope_asset::{Component, Filter, Passthrough, Wrap};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

// The extensions that have typed fields.
pub(crate) const ANIMATION_POINTER: &str = "KHR_animation_pointer";
pub(crate) const INSTANCING: &str = "EXT_mesh_gpu_instancing";
pub(crate) const LOD: &str = "MSFT_lod";

pub(crate) const TEXTURE_TRANSFORM: &str = "KHR_texture_transform";
pub(crate) const VISIBILITY: &str = "KHR_node_visibility";
/// The key in a mesh's `extras` that names its morph targets.
pub(crate) const TARGET_NAMES: &str = "targetNames";

pub(crate) const COMPONENT_TYPES: [(u32, Component); 6] = [
    (5120, Component::I8),
    (5121, Component::U8),
    (5122, Component::I16),
    (5123, Component::U16),
    (5125, Component::U32),
    (5126, Component::F32),
];
pub(crate) const ACCESSOR_TYPES: [(&str, usize); 7] =
    [("SCALAR", 1), ("VEC2", 2), ("VEC3", 3), ("VEC4", 4), ("MAT2", 4), ("MAT3", 9), ("MAT4", 16)];
pub(crate) const FILTERS: [(u32, Filter); 6] = [
    (9728, Filter::Nearest),
    (9729, Filter::Linear),
    (9984, Filter::NearestMipmapNearest),
    (9985, Filter::LinearMipmapNearest),
    (9986, Filter::NearestMipmapLinear),
    (9987, Filter::LinearMipmapLinear),
];
/// The wrap modes other than the default, which is to repeat.
pub(crate) const WRAPS: [(u32, Wrap); 2] = [(33071, Wrap::Clamp), (33648, Wrap::Mirror)];

/// Looks a code up in one of the tables above.
pub(crate) fn meaning_of<C: PartialEq, M: Copy>(table: &[(C, M)], code: C) -> Option<M> {
    table.iter().find(|(known, _)| *known == code).map(|&(_, meaning)| meaning)
}

pub(crate) fn code_of<C: Copy, M: PartialEq>(table: &[(C, M)], meaning: M) -> Option<C> {
    table.iter().find(|(_, known)| *known == meaning).map(|&(code, _)| code)
}

pub(crate) fn as_index(value: &Value) -> Option<usize> {
    value.as_u64().and_then(|index| index.try_into().ok())
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// For optional data that does not affect the geometry: a value of the wrong type counts as absent. Some exporters
/// write -1 for "none".
fn or_default<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(from: D) -> Result<T, D::Error> {
    Ok(serde_json::from_value(Value::deserialize(from)?).unwrap_or_default())
}

/// Declares an object whose fields are all optional, are left out when they are empty, and are in camel case.
macro_rules! objects {
    ($(pub(crate) struct $name:ident { $($(#[$attribute:meta])* $field:ident: $kind:ty,)* })*) => {$(
        #[derive(Default, PartialEq, Serialize, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        pub(crate) struct $name {
            $($(#[$attribute])* #[serde(skip_serializing_if = "is_default")] pub $field: $kind,)*
            #[serde(flatten)]
            pub passthrough: Passthrough,
        }
    )*};
}

objects! {
    pub(crate) struct Document {
        asset: Metadata,
        #[serde(deserialize_with = "or_default")]
        extensions_used: Vec<String>,
        extensions_required: Vec<String>,
        scene: Option<usize>,
        scenes: Vec<Scene>,
        nodes: Vec<Node>,
        meshes: Vec<Mesh>,
        skins: Vec<Skin>,
        cameras: Vec<Camera>,
        animations: Vec<Animation>,
        materials: Vec<Material>,
        textures: Vec<Texture>,
        samplers: Vec<Sampler>,
        images: Vec<Image>,
        accessors: Vec<Value>,
        buffer_views: Vec<Value>,
        buffers: Vec<Value>,
    }

    pub(crate) struct Metadata {
        version: String,
        #[serde(deserialize_with = "or_default")]
        generator: String,
    }

    pub(crate) struct Scene {
        #[serde(deserialize_with = "or_default")]
        name: Option<String>,
        nodes: Vec<usize>,
    }

    pub(crate) struct Node {
        name: Option<String>,
        children: Vec<usize>,
        matrix: Option<DMat4>,
        translation: DVec3,
        rotation: DQuat,
        scale: Option<DVec3>,
        mesh: Option<usize>,
        skin: Option<usize>,
        #[serde(deserialize_with = "or_default")]
        camera: Option<usize>,
        weights: Option<Vec<f32>>,
    }

    pub(crate) struct Mesh {
        name: Option<String>,
        primitives: Vec<Primitive>,
        weights: Vec<f32>,
    }

    pub(crate) struct Primitive {
        attributes: Map<String, Value>,
        indices: Option<usize>,
        #[serde(deserialize_with = "or_default")]
        material: Option<usize>,
        mode: Option<u32>,
        targets: Vec<Map<String, Value>>,
    }

    pub(crate) struct Skin {
        #[serde(deserialize_with = "or_default")]
        name: Option<String>,
        joints: Vec<usize>,
        inverse_bind_matrices: Option<usize>,
        #[serde(deserialize_with = "or_default")]
        skeleton: Option<usize>,
    }

    pub(crate) struct Camera {
        #[serde(deserialize_with = "or_default")]
        name: Option<String>,
        #[serde(deserialize_with = "or_default")]
        r#type: String,
        #[serde(deserialize_with = "or_default")]
        perspective: Option<Perspective>,
        #[serde(deserialize_with = "or_default")]
        orthographic: Option<Orthographic>,
    }

    pub(crate) struct Perspective {
        aspect_ratio: Option<f64>,
        yfov: Option<f64>,
        znear: Option<f64>,
        zfar: Option<f64>,
    }

    pub(crate) struct Orthographic {
        xmag: Option<f64>,
        ymag: Option<f64>,
        znear: Option<f64>,
        zfar: Option<f64>,
    }

    pub(crate) struct Animation {
        name: Option<String>,
        channels: Vec<Channel>,
        samplers: Vec<AnimationSampler>,
    }

    pub(crate) struct Channel {
        sampler: Option<usize>,
        target: Target,
    }

    pub(crate) struct Target {
        node: Option<usize>,
        path: String,
    }

    pub(crate) struct AnimationSampler {
        input: Option<usize>,
        output: Option<usize>,
        interpolation: String,
    }

    pub(crate) struct Material {
        name: Option<String>,
        pbr_metallic_roughness: Option<Pbr>,
        normal_texture: Option<TextureInfo>,
        #[serde(deserialize_with = "or_default")]
        occlusion_texture: Option<TextureInfo>,
        emissive_factor: Vec3,
        emissive_texture: Option<TextureInfo>,
        alpha_mode: String,
        alpha_cutoff: Option<f32>,
        double_sided: bool,
    }

    pub(crate) struct Pbr {
        base_color_factor: Option<Vec4>,
        base_color_texture: Option<TextureInfo>,
        metallic_factor: Option<f32>,
        roughness_factor: Option<f32>,
        metallic_roughness_texture: Option<TextureInfo>,
    }

    pub(crate) struct SpecularGlossiness {
        diffuse_factor: Option<Vec4>,
        diffuse_texture: Option<TextureInfo>,
        specular_factor: Option<Vec3>,
        glossiness_factor: Option<f32>,
        specular_glossiness_texture: Option<TextureInfo>,
    }

    pub(crate) struct TextureInfo {
        index: Option<usize>,
        tex_coord: u32,
        scale: Option<f32>,
        strength: Option<f32>,
    }

    pub(crate) struct TextureTransform {
        offset: DVec2,
        rotation: f64,
        scale: Option<DVec2>,
        tex_coord: Option<u32>,
    }

    pub(crate) struct Texture {
        #[serde(deserialize_with = "or_default")]
        name: Option<String>,
        source: Option<usize>,
        sampler: Option<usize>,
    }

    pub(crate) struct Sampler {
        #[serde(deserialize_with = "or_default")]
        name: Option<String>,
        #[serde(deserialize_with = "or_default")]
        mag_filter: Option<u32>,
        #[serde(deserialize_with = "or_default")]
        min_filter: Option<u32>,
        wrap_s: Option<u32>,
        wrap_t: Option<u32>,
    }

    pub(crate) struct Image {
        name: Option<String>,
        uri: Option<String>,
        buffer_view: Option<usize>,
        #[serde(deserialize_with = "or_default")]
        mime_type: Option<String>,
    }
}
