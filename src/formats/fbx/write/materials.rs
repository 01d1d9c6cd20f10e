//! Materials in the source's order, which is that of an engine's slots, with their textures embedded.

use std::sync::Arc;

use glam::{Affine2, DVec3, Vec2};
use indexmap::IndexSet;

use super::tree::{FbxDocument, FbxNode, Id, leaf, number, properties, property, vector};
use crate::asset::{Alpha, Asset, ResolvedMaterial, TextureMap, Wrap, images};

type Lost = IndexSet<&'static str>;

pub(crate) struct Slots {
    /// Each one's name and object.
    materials: Vec<(String, Id)>,
    /// Each one's contents, file name and object.
    images: Vec<(Arc<[u8]>, String, Id)>,
}

impl Slots {
    pub(crate) fn new(document: &mut FbxDocument, source: &Asset, lost: &mut Lost) -> Self {
        let mut slots = Self { materials: Vec::new(), images: Vec::new() };
        for material in source.resolved_materials() {
            slots.add(document, source, material, lost);
        }
        slots
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = Id> {
        self.materials.iter().map(|material| material.1)
    }

    /// A level's material is the source's of that name. Any other gets a slot at the end.
    pub(crate) fn slot(
        &mut self,
        document: &mut FbxDocument,
        level: &Asset,
        index: Option<usize>,
        lost: &mut Lost,
    ) -> usize {
        let own = index
            .map_or(ResolvedMaterial { name: "Default".to_owned(), ..ResolvedMaterial::default() }, |index| {
                level.resolved_materials()[index].clone()
            });
        let is_it = |&slot: &usize| self.materials.get(slot).is_some_and(|known| known.0 == own.name);
        index
            .into_iter()
            .chain(0..self.materials.len())
            .find(is_it)
            .unwrap_or_else(|| self.add(document, level, &own, lost))
    }

    fn add(&mut self, document: &mut FbxDocument, asset: &Asset, own: &ResolvedMaterial, lost: &mut Lost) -> usize {
        let opacity = if own.alpha == Alpha::Opaque { 1.0 } else { own.base_color.w.into() };
        let values = [
            vector("DiffuseColor", "Color", own.base_color.truncate().as_dvec3()),
            number("DiffuseFactor", 1.0),
            vector("EmissiveColor", "Color", own.emissive.as_dvec3()),
            number("EmissiveFactor", 1.0),
            vector("TransparentColor", "Color", DVec3::ONE),
            number("TransparencyFactor", 1.0 - opacity),
            number("Opacity", opacity),
            // As Blender writes roughness and metalness, and so as engines are used to.
            number("ShininessExponent", (10.0 * f64::from(1.0 - own.roughness)).powi(2)),
            number("ReflectionFactor", own.metallic.into()),
        ];
        // Engines merge slots that have one name.
        let is_unclear = own.name.is_empty() || self.materials.iter().any(|known| known.0 == own.name);
        let name = if is_unclear { format!("{}_{}", own.name, self.materials.len()) } else { own.name.clone() };
        let id = document.add(
            ["Material", "Material", ""],
            &name,
            [leaf("Version", 102), leaf("ShadingModel", "Phong"), leaf("MultiLayer", 0), properties(values)],
        );
        let opacity_map = own.base_color_map.filter(|_| own.alpha != Alpha::Opaque);
        for (map, purpose) in [
            (own.base_color_map, "DiffuseColor"),
            (opacity_map, "TransparentColor"),
            (own.normal_map, "NormalMap"),
            (own.emissive_map, "EmissiveColor"),
        ] {
            if let Some(texture) = map.and_then(|map| self.texture(document, asset, map, lost)) {
                document.connect(texture, id, Some(purpose));
            }
        }
        lost.extend(own.metallic_roughness_map.map(|_| "metalness and roughness maps"));
        if own.alpha != Alpha::Opaque || own.double_sided {
            lost.insert("alpha modes and double-sidedness");
        }
        self.materials.push((own.name.clone(), id));
        self.materials.len() - 1
    }

    fn texture(&mut self, document: &mut FbxDocument, asset: &Asset, map: TextureMap, lost: &mut Lost) -> Option<Id> {
        let image = &asset.scene().images[map.sampled.image];
        let bytes = image.bytes()?;
        if map.sampled.wrap.contains(&Wrap::Mirror) {
            lost.insert("mirrored texture wrapping");
        }
        let paths = |key, file: &str| [leaf(key, file), leaf("RelativeFilename", file)];
        if self.images.iter().all(|known| known.0 != *bytes) {
            // No FBX importer reads KTX2 or WebP.
            let plain = images::as_png_or_jpeg(image).unwrap_or_else(|| image.clone());
            let content = plain.bytes()?;
            // Engines unpack these into one folder, so a name must stand for its contents.
            let file = format!("{}.{}", &image.key()?.to_hex()[..16], images::extension(content)?);
            // Autodesk's SDK extracts the contents only if this property names the file.
            let path = property("Path", ["KString", "XRefUrl", ""], [file.as_str().into()]);
            let contents = [leaf("Type", "Clip"), properties([path]), leaf("UseMipMap", 0)]
                .into_iter()
                .chain(paths("Filename", &file))
                .chain([leaf("Content", content.to_vec())]);
            let id = document.add(["Video", "Video", "Clip"], &file, contents);
            self.images.push((bytes.clone(), file, id));
        }
        let (_, file, video) = self.images.iter().find(|known| known.0 == *bytes)?;
        let set = property("UVSet", ["KString", "", ""], [format!("UV{}", map.uv_set).as_str().into()]);
        let contents = [
            leaf("Type", "TextureVideoClip"),
            leaf("Version", 202),
            properties([set].into_iter().chain(placement(map))),
        ]
        .into_iter()
        .chain(paths("FileName", file));
        let id = document.add(["Texture", "Texture", ""], file, contents);
        document.connect(*video, id, None);
        Some(id)
    }
}

/// A texture's wrap modes and its transform, for a V that runs up the image.
fn placement(map: TextureMap) -> [FbxNode; 5] {
    let flip = Affine2::from_scale_angle_translation(Vec2::new(1.0, -1.0), 0.0, Vec2::Y);
    let Affine2 { matrix2, translation } = flip * map.transform * flip;
    let direction = matrix2.x_axis.normalize_or(Vec2::X);
    let scale = Vec2::new(matrix2.x_axis.length(), matrix2.y_axis.dot(direction.perp()));
    let wrap =
        |name, axis: usize| property(name, ["enum", "", ""], [i32::from(map.sampled.wrap[axis] == Wrap::Clamp).into()]);
    [
        wrap("WrapModeU", 0),
        wrap("WrapModeV", 1),
        vector("Translation", "Vector", translation.extend(0.0).as_dvec3()),
        vector("Rotation", "Vector", DVec3::Z * f64::from(direction.to_angle()).to_degrees()),
        vector("Scaling", "Vector", scale.extend(1.0).as_dvec3()),
    ]
}
