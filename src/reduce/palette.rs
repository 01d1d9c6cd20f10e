//! Merges flat-coloured materials into one palette material, with a swatch for each. The look does not change.

use std::collections::BTreeSet;

use glam::{UVec2, Vec3};
use lodscope_asset::join::{can_join, concatenated};
use lodscope_asset::{
    Alpha, Array, Asset, AssetBuilder, Material, Primitive, Semantic, Stream, Topology, srgb_from_linear,
};
use lodscope_base::error::Invalid;

use crate::maps::{Maps, Texel, bytes};
use crate::swatches::Block;

/// The properties of a material that a swatch cannot hold.
fn rest_of(material: &Material) -> Material {
    let Material { double_sided, passthrough, pbr_passthrough, .. } = material.clone();
    Material { double_sided, passthrough, pbr_passthrough, ..Material::default() }
}

/// For each material, the first material that it can share a palette with, or itself if there is none.
pub fn palette_groups(asset: &Asset, kept: &BTreeSet<usize>) -> Vec<usize> {
    let materials = &asset.scene().materials;
    let is_flat = |&index: &usize| {
        let material = &materials[index];
        let mut extensions = material.passthrough.extensions().into_iter().flatten();
        material.maps().next().is_none()
            && !extensions.any(|(_, body)| body.to_string().contains("Texture\""))
            && material.alpha == Alpha::Opaque
            && !kept.contains(&index)
    };
    let mut group_of = Vec::from_iter(0..materials.len());
    // For each palette: the shared properties, its first material, and its material count.
    let mut palettes = Vec::<(Material, usize, usize)>::new();
    let most = Block::filling_page(materials.len()).capacity();
    for index in (0..materials.len()).filter(is_flat) {
        let rest = rest_of(&materials[index]);
        match palettes.iter_mut().find(|(other, _, count)| *other == rest && *count < most) {
            Some((_, first, count)) => (group_of[index], *count) = (*first, *count + 1),
            None => palettes.push((rest, index, 1)),
        }
    }
    group_of
}

fn texel(material: &Material) -> Texel {
    Texel {
        color: bytes(material.base_color.truncate().map(srgb_from_linear)),
        normal: Texel::FLAT_NORMAL,
        surface: bytes(Vec3::new(1.0, material.roughness, material.metallic)),
        emissive: bytes(material.emissive.map(srgb_from_linear)),
        opacities: [u8::MAX; 2],
        is_blended: false,
    }
}

/// Replaces flat materials with palettes, and joins the primitives of a mesh that then share one. None if no two
/// materials can share a palette.
pub fn with_palettes(asset: &Asset, kept: &BTreeSet<usize>) -> Result<Option<Asset>, Invalid> {
    let (materials, group_of) = (&asset.scene().materials, palette_groups(asset, kept));
    let mut builder = AssetBuilder::from(asset);
    // For each material: its palette material, and the UV of its swatch.
    let mut swatches = vec![None; materials.len()];
    for first_material in 0..materials.len() {
        let members =
            Vec::from_iter((first_material..materials.len()).filter(|&index| group_of[index] == first_material));
        if members.len() < 2 {
            continue;
        }
        let block = Block::filling_page(members.len());
        let page_px = UVec2::splat(block.side_px);
        let mut texels = vec![Texel::default(); page_px.element_product() as usize];
        for (swatch, &member) in members.iter().enumerate() {
            block.texels(swatch, page_px.x).for_each(|at| texels[at] = texel(&materials[member]));
        }
        let maps = Maps { name: "Baked", size_px: page_px.into(), texels: &texels, brightest: 1.0, may_halve: false };
        let mut map = |name, channel| maps.add_texture(&mut builder, name, channel, None);
        let glows = members.iter().any(|&member| materials[member].emissive != Vec3::ZERO);
        let palette = Material {
            name: Some("Baked palette".to_owned()),
            base_color_map: map("color", |texel| texel.color)?,
            metallic_roughness_map: map("surface", |texel| texel.surface)?,
            emissive_map: if glows { map("emissive", |texel| texel.emissive)? } else { None },
            emissive: Vec3::splat(glows.into()),
            ..rest_of(&materials[first_material])
        };
        let palette = builder.add_material(palette);
        for (swatch, &member) in members.iter().enumerate() {
            swatches[member] = Some((palette, block.uv(swatch, page_px)));
        }
    }
    if swatches.iter().all(Option::is_none) {
        return Ok(None);
    }
    for mesh in &mut builder.meshes {
        let mut batches = Vec::<Vec<Primitive>>::new();
        for primitive in std::mem::take(&mut mesh.primitives) {
            let swatch = primitive.material().and_then(|material| swatches[material]);
            let Some((palette, uv)) = swatch.filter(|_| primitive.topology() == Topology::Triangles) else {
                mesh.primitives.push(primitive);
                continue;
            };
            let mut streams = primitive.streams().to_vec();
            streams.retain(|stream| !matches!(stream.semantic, Semantic::Uv(0) | Semantic::Tangent));
            let uvs = std::iter::repeat_n(uv.to_array(), primitive.vertex_count());
            streams.push(Stream::new(Semantic::Uv(0), Array::from_rows(uvs)));
            let mut painted = primitive.with_geometry(primitive.indices().to_vec(), streams)?;
            painted.set_material(Some(palette));
            match batches.iter_mut().find(|batch| can_join(&batch[0], &painted)) {
                Some(batch) => batch.push(painted),
                None => batches.push(vec![painted]),
            }
        }
        for batch in batches {
            mesh.primitives.push(concatenated(&batch, batch[0].material())?.optimized());
        }
    }
    builder.remove_unused_materials();
    builder.finish().map(Some)
}
