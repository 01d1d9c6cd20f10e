//! Materials in the source's order, which becomes an engine's slot order. Their textures are files beside the FBX.

use glam::{Affine2, DVec3, Vec2};
use indexmap::IndexSet;
use lodscope_asset::{Alpha, Asset, Image, ResolvedMaterial, TextureMap, Wrap};

use super::tree::{FbxDocument, FbxNode, Id, leaf, number, properties, property, vector};

/// Stores an image, and gives its path from the FBX.
pub(crate) type ImageFiles<'a> = &'a mut dyn FnMut(&Image) -> Option<String>;

/// A material slot of the FBX.
pub struct FbxSlot {
    /// The name in the file, which is unique.
    pub name: String,
    /// The first level that has the material. The material's maps index that level's images.
    pub level: usize,
    pub material: ResolvedMaterial,
}

pub(crate) struct Slots<'a> {
    /// Each slot, with the hash of its colour map and its object id.
    materials: Vec<(FbxSlot, Option<blake3::Hash>, Id)>,
    /// The path and object id of each image, which FBX calls a video.
    videos: Vec<(String, Id)>,
    image_files: ImageFiles<'a>,
    lost: IndexSet<&'static str>,
}

/// The transform that is baked into a UV set, since importers ignore a texture's own.
pub(super) fn applied_transform(material: &ResolvedMaterial, uv_set: u32) -> Affine2 {
    let first = material.maps().chain(&material.occlusion_map).find(|map| map.uv_set == uv_set);
    first.map_or(Affine2::IDENTITY, |map| map.transform)
}

fn color_key(asset: &Asset, material: &ResolvedMaterial) -> Option<blake3::Hash> {
    asset.scene().images[material.base_color_map?.sampled.image].key()
}

impl<'a> Slots<'a> {
    pub(crate) fn new(document: &mut FbxDocument, source: &Asset, image_files: ImageFiles<'a>) -> Self {
        let mut slots = Self { materials: Vec::new(), videos: Vec::new(), image_files, lost: IndexSet::new() };
        for material in source.resolved_materials() {
            slots.add(document, source, 0, material);
        }
        slots
    }

    /// The slots, and the material features that were lost.
    pub(crate) fn finish(self) -> (Vec<FbxSlot>, IndexSet<&'static str>) {
        (self.materials.into_iter().map(|(slot, ..)| slot).collect(), self.lost)
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = Id> {
        self.materials.iter().map(|material| material.2)
    }

    /// The slot for a level's material: an existing one with the same name and colour map, or else a new one at the
    /// end.
    pub(crate) fn slot(
        &mut self,
        document: &mut FbxDocument,
        asset: &Asset,
        level: usize,
        index: Option<usize>,
    ) -> usize {
        let material = index
            .map_or(ResolvedMaterial { name: "Default".to_owned(), ..ResolvedMaterial::default() }, |index| {
                asset.resolved_materials()[index].clone()
            });
        let key = color_key(asset, &material);
        // A hand-made level may name the source's material without having its maps.
        let is_match = |&slot: &usize| {
            let is_same =
                |known: &(FbxSlot, _, _)| known.0.material.name == material.name && (known.1 == key || key.is_none());
            self.materials.get(slot).is_some_and(is_same)
        };
        let known = index.into_iter().chain(0..self.materials.len()).find(is_match);
        known.unwrap_or_else(|| self.add(document, asset, level, &material))
    }

    fn add(&mut self, document: &mut FbxDocument, asset: &Asset, level: usize, material: &ResolvedMaterial) -> usize {
        let opacity = if material.alpha == Alpha::Opaque { 1.0 } else { material.base_color.w.into() };
        let values = [
            vector("DiffuseColor", "Color", material.base_color.truncate().as_dvec3()),
            number("DiffuseFactor", 1.0),
            vector("EmissiveColor", "Color", material.emissive.as_dvec3()),
            number("EmissiveFactor", 1.0),
            vector("TransparentColor", "Color", DVec3::ONE),
            number("TransparencyFactor", 1.0 - opacity),
            number("Opacity", opacity),
            // Roughness and metalness are mapped as Blender's exporter does, which is what engines expect.
            number("ShininessExponent", (10.0 * f64::from(1.0 - material.roughness)).powi(2)),
            number("ReflectionFactor", material.metallic.into()),
        ];
        // Engines merge slots that have one name, and take what comes before a colon for a namespace.
        let name = material.name.replace(|c: char| c == ':' || c.is_control(), "_");
        let is_ambiguous =
            name.is_empty() || self.materials.iter().any(|known| known.0.name.eq_ignore_ascii_case(&name));
        let name = if is_ambiguous { format!("{name}_{}", self.materials.len()) } else { name };
        let id = document.add(
            ["Material", "Material", ""],
            &name,
            [leaf("Version", 102), leaf("ShadingModel", "Phong"), leaf("MultiLayer", 0), properties(values)],
        );
        let opacity_map = material.base_color_map.filter(|_| material.alpha != Alpha::Opaque);
        for (map, purpose) in [
            (material.base_color_map, "DiffuseColor"),
            (opacity_map, "TransparentColor"),
            (material.normal_map, "NormalMap"),
            (material.emissive_map, "EmissiveColor"),
        ] {
            if let Some(texture) = map.and_then(|map| self.texture(document, asset, material, map)) {
                document.connect(texture, id, Some(purpose));
            }
        }
        if material
            .maps()
            .chain(&material.occlusion_map)
            .any(|map| map.transform != applied_transform(material, map.uv_set))
        {
            self.lost.insert("texture transforms that differ between the maps of one material");
        }
        self.materials.push((FbxSlot { name, level, material: material.clone() }, color_key(asset, material), id));
        self.materials.len() - 1
    }

    fn texture(
        &mut self,
        document: &mut FbxDocument,
        asset: &Asset,
        of: &ResolvedMaterial,
        map: TextureMap,
    ) -> Option<Id> {
        let file = &(self.image_files)(&asset.scene().images[map.sampled.image])?;
        let paths = |key, file: &str| [leaf(key, file), leaf("RelativeFilename", file)];
        let video = self.videos.iter().find(|known| known.0 == *file).map(|known| known.1).unwrap_or_else(|| {
            let path = property("Path", ["KString", "XRefUrl", ""], [file.as_str().into()]);
            let contents = [leaf("Type", "Clip"), properties([path]), leaf("UseMipMap", 0)];
            let id =
                document.add(["Video", "Video", "Clip"], file, contents.into_iter().chain(paths("Filename", file)));
            self.videos.push((file.clone(), id));
            id
        });
        let rest = Some(map.transform * applied_transform(of, map.uv_set).inverse()).filter(Affine2::is_finite);
        let is_applied = map.transform == applied_transform(of, map.uv_set);
        let map = TextureMap { transform: rest.filter(|_| !is_applied).unwrap_or_default(), ..map };
        let set = property("UVSet", ["KString", "", ""], [format!("UV{}", map.uv_set).as_str().into()]);
        let contents = [
            leaf("Type", "TextureVideoClip"),
            leaf("Version", 202),
            properties([set].into_iter().chain(placement(map))),
        ]
        .into_iter()
        .chain(paths("FileName", file));
        let id = document.add(["Texture", "Texture", ""], file, contents);
        document.connect(video, id, None);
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
