//! A `UsdPreviewSurface`, with its network of shaders followed to plain values, primvars and textures.

use glam::{DVec2, DVec4};
use lodscope_asset::{UvTransform, Wrap};
use lodscope_base::error::Invalid;
use openusd::sdf::Value;
use openusd::usd::{Attribute, Prim};

use super::values::{Numbers, malformed, name, numbers_of, type_name, value, word, words_in};

/// The most connections that are followed, since they may form a cycle.
const MAX_CONNECTIONS: usize = 32;

#[derive(Debug, Clone, PartialEq)]
pub(super) struct TextureInput {
    pub file: String,
    /// Red, green, blue or alpha. None for all three colours.
    pub channel: Option<usize>,
    pub scale: DVec4,
    pub bias: DVec4,
    pub wrap: [Wrap; 2],
    pub uv_name: String,
    pub transform: Option<UvTransform>,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Input {
    Value(DVec4),
    Primvar(String),
    Texture(TextureInput),
}

impl Input {
    pub(super) fn texture(&self) -> Option<&TextureInput> {
        if let Self::Texture(texture) = self { Some(texture) } else { None }
    }

    /// The input's value, or the factor that multiplies its texture or primvar.
    pub(super) fn factor(&self) -> DVec4 {
        match self {
            Self::Value(value) => *value,
            Self::Primvar(_) => DVec4::ONE,
            Self::Texture(TextureInput { scale, channel, .. }) => {
                channel.map_or(*scale, |channel| DVec4::splat(scale[channel]))
            }
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Surface {
    pub name: String,
    pub color: Input,
    pub emissive: Input,
    pub metallic: Input,
    pub roughness: Input,
    pub normal: Input,
    pub occlusion: Input,
    pub opacity: Input,
    pub cutoff: f64,
    pub clearcoat: [f64; 2],
    /// The surface's features that levels cannot hold.
    pub lost: Vec<&'static str>,
}

/// Follows an attribute's connections to their end: an input with a value, or a shader's output.
fn source_of(mut attribute: Attribute) -> Result<Attribute, Invalid> {
    for _ in 0..MAX_CONNECTIONS {
        let Some(next) = attribute.connections().map_err(malformed)?.into_iter().next() else { break };
        attribute = attribute.stage().attribute(next);
    }
    Ok(attribute)
}

fn input_of(shader: &Prim, input: &str) -> Result<Attribute, Invalid> {
    source_of(shader.attribute(format!("inputs:{input}")))
}

fn vector_of(shader: &Prim, input: &str, default: f64) -> Result<DVec4, Invalid> {
    let vector =
        |Numbers { values, .. }| DVec4::from([0, 1, 2, 3].map(|channel| values[channel.min(values.len() - 1)]));
    Ok(numbers_of(&input_of(shader, input)?, None)?
        .map(vector)
        .filter(|vector| vector.is_finite())
        .unwrap_or(DVec4::splat(default)))
}

fn word_of(shader: &Prim, input: &str) -> Result<String, Invalid> {
    Ok(words_in(value(&input_of(shader, input)?, None)?).pop().unwrap_or_default())
}

/// For a shader's output: the shader's id, its prim and the output's name.
fn as_output(attribute: &Attribute) -> Result<Option<(String, Prim, String)>, Invalid> {
    let output = attribute.path().split_property().and_then(|(_, name)| name.strip_prefix("outputs:"));
    let Some(output) = output else { return Ok(None) };
    Ok(Some((word(&attribute.prim(), "info:id")?, attribute.prim(), output.to_owned())))
}

impl Surface {
    /// The surface that USD draws a mesh with if it has no material.
    pub(super) fn plain(name: &str, color: Input, opacity: Input) -> Self {
        let [zero, one] = [DVec4::ZERO, DVec4::ONE].map(Input::Value);
        Self {
            name: name.to_owned(),
            color,
            opacity,
            emissive: zero.clone(),
            metallic: zero.clone(),
            roughness: Input::Value(DVec4::splat(0.5)),
            normal: zero,
            occlusion: one,
            cutoff: 0.0,
            clearcoat: [0.0; 2],
            lost: Vec::new(),
        }
    }

    /// None if the prim is not a material. A material with no preview surface is plain grey.
    pub(super) fn of(material: &Prim) -> Result<Option<Self>, Invalid> {
        if type_name(material)? != "Material" {
            return Ok(None);
        }
        let mut found = None;
        for output in ["outputs:mtlx:surface", "outputs:surface"] {
            let shader = as_output(&source_of(material.attribute(output))?)?;
            found = shader.filter(|(id, ..)| id.contains("UsdPreviewSurface")).or(found);
        }
        let Some((_, shader, _)) = found else {
            let grey = Self::plain(name(material), Input::Value(DVec4::splat(0.5)), Input::Value(DVec4::ONE));
            return Ok(Some(Self { lost: vec!["shaders other than UsdPreviewSurface"], ..grey }));
        };
        let mut lost = Vec::new();
        let mut input = |name: &str, default: f64| match as_output(&input_of(&shader, name)?)? {
            None => Ok::<_, Invalid>(Input::Value(vector_of(&shader, name, default)?)),
            Some((id, texture, output)) if id.contains("UsdUVTexture") => texture_input(&texture, &output),
            Some((id, reader, _)) if id.contains("UsdPrimvarReader") => {
                Ok(Input::Primvar(word_of(&reader, "varname")?))
            }
            Some(_) => {
                lost.push("shaders other than UsdPreviewSurface");
                Ok(Input::Value(DVec4::splat(default)))
            }
        };
        let mut surface = Self {
            name: name(material).to_owned(),
            color: input("diffuseColor", 0.18)?,
            emissive: input("emissiveColor", 0.0)?,
            metallic: input("metallic", 0.0)?,
            roughness: input("roughness", 0.5)?,
            normal: input("normal", 0.0)?,
            occlusion: input("occlusion", 1.0)?,
            opacity: input("opacity", 1.0)?,
            cutoff: vector_of(&shader, "opacityThreshold", 0.0)?.x,
            clearcoat: [vector_of(&shader, "clearcoat", 0.0)?.x, vector_of(&shader, "clearcoatRoughness", 0.01)?.x],
            lost: Vec::new(),
        };
        let [displacement, clearcoat] = [input("displacement", 0.0)?, input("clearcoat", 0.0)?];
        lost.extend(displacement.texture().map(|_| "displacement maps"));
        lost.extend(clearcoat.texture().map(|_| "clear coat maps"));
        if vector_of(&shader, "useSpecularWorkflow", 0.0)?.x != 0.0 {
            surface.metallic = Input::Value(DVec4::ZERO);
            lost.push("specular colours");
        }
        Ok(Some(Self { lost, ..surface }))
    }
}

fn texture_input(texture: &Prim, output: &str) -> Result<Input, Invalid> {
    let channel = ["r", "g", "b", "a"].iter().position(|name| *name == output);
    let file = match value(&input_of(texture, "file")?, None)? {
        Some(Value::AssetPath(path)) if !path.as_str().is_empty() => {
            path.resolved_path().unwrap_or(path.as_str()).to_owned()
        }
        _ => {
            let fallback = vector_of(texture, "fallback", 0.0)?;
            return Ok(Input::Value(channel.map_or(fallback, |channel| DVec4::splat(fallback[channel]))));
        }
    };
    let (mut reader, mut transform) = (as_output(&input_of(texture, "st")?)?, None);
    if let Some((_, transform_shader, _)) = reader.take_if(|(id, ..)| id.contains("UsdTransform2d")) {
        let [scale, offset] =
            [vector_of(&transform_shader, "scale", 1.0)?, vector_of(&transform_shader, "translation", 0.0)?]
                .map(|vector| DVec2::new(vector.x, vector.y));
        transform =
            UvTransform::from_v_up(scale, vector_of(&transform_shader, "rotation", 0.0)?.x.to_radians(), offset);
        reader = as_output(&input_of(&transform_shader, "in")?)?;
    }
    let wrap = |input: &str| {
        Ok::<_, Invalid>(match word_of(texture, input)?.as_str() {
            "clamp" | "black" => Wrap::Clamp,
            "mirror" => Wrap::Mirror,
            _ => Wrap::Repeat,
        })
    };
    Ok(Input::Texture(TextureInput {
        file,
        channel,
        scale: vector_of(texture, "scale", 1.0)?,
        bias: vector_of(texture, "bias", 0.0)?,
        wrap: [wrap("wrapS")?, wrap("wrapT")?],
        uv_name: reader.map(|(_, reader, _)| word_of(&reader, "varname")).transpose()?.unwrap_or_default(),
        transform,
    }))
}
