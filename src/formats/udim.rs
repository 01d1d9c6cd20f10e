//! UDIM sets: textures with one image for each unit square, or tile, of the UVs. Engines do not support them, so each
//! tile gets its own material.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use glam::{IVec2, Vec2};
use lodscope_asset::{AssetBuilder, Image, Material, Primitive, Semantic};

use super::side_files::SideFiles;

/// The size of the tile grid, counted from the origin with V up.
const COLUMNS: i32 = 10;
const ROWS: i32 = 100;
/// How far a face's corner may reach outside its tile.
const SLACK: f32 = 0.01;

/// A unit square of the UVs, by its UDIM number: 1001 is at the origin, and 1011 is above it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Tile(i32);

impl Tile {
    const FIRST: Self = Self(1001);

    /// A face's tile, and whether the face lies wholly in it. A face outside the grid gets the first tile.
    fn of_face(primitive: &Primitive, face: usize) -> (Self, bool) {
        let Some(uvs) = primitive.stream(&Semantic::Uv(0)) else { return (Self::FIRST, true) };
        let corners = primitive.faces()[face].map(|vertex| uvs.vec2(vertex as usize)).map(|uv| uv.with_y(1.0 - uv.y));
        // A face along the far edge of a square still belongs to it.
        let square = (corners.iter().sum::<Vec2>() / 3.0 - 1e-5).max(Vec2::splat(-SLACK)).as_ivec2();
        if square.cmpge(IVec2::new(COLUMNS, ROWS)).any() {
            return (Self::FIRST, false);
        }
        let is_inside = |uv: &Vec2| (uv - square.as_vec2() - 0.5).abs().max_element() <= 0.5 + SLACK;
        (Self(Self::FIRST.0 + square.x + COLUMNS * square.y), corners.iter().all(is_inside))
    }

    /// Each token that a tool writes for the tile in a file's name, with what it stands for.
    fn tokens(self) -> [(&'static str, String); 7] {
        let [u, v] = [(self.0 - Self::FIRST.0) % COLUMNS, (self.0 - Self::FIRST.0) / COLUMNS];
        [
            ("<UDIM>", self.0.to_string()),
            ("<udim>", self.0.to_string()),
            ("%(UDIM)d", self.0.to_string()),
            ("<UVTILE>", format!("u{}_v{}", u + 1, v + 1)),
            ("<uvtile>", format!("u{}_v{}", u + 1, v + 1)),
            ("u<U>_v<V>", format!("u{}_v{}", u + 1, v + 1)),
            ("u<u>_v<v>", format!("u{u}_v{v}")),
        ]
    }

    /// This tile's file name. None if `reference` has no UDIM token.
    fn file(self, reference: &str) -> Option<String> {
        let (token, value) = self.tokens().into_iter().find(|(token, _)| reference.contains(token))?;
        Some(reference.replace(token, &value))
    }
}

/// The tile that a material is being made for.
pub(super) struct TileContext<'a> {
    tile: Tile,
    /// Every tile that the material's faces lie in.
    tiles: &'a BTreeSet<Tile>,
    /// Whether no face spans two tiles. Otherwise the textures are taken to repeat, unless their names have a UDIM
    /// token.
    are_faces_whole: bool,
    /// Whether a texture has turned out to be a set.
    is_set: bool,
}

impl TileContext<'_> {
    /// The pattern of a set that is named by one of its files, such as `skin.1001.png`, as Maya and Substance do. It
    /// counts as a set only if the faces lie in that tile and in others, and the file of another tile exists.
    fn implied_pattern(&self, folder: &Path, reference: &str, side: &mut SideFiles) -> Option<String> {
        let name_start = reference.rfind(['/', '\\']).map_or(0, |slash| slash + 1);
        let with_token = |(token, value): (&str, String)| {
            let start = name_start + reference[name_start..].rfind(&value)?;
            let (before, after) = (&reference[..start], &reference[start + value.len()..]);
            let is_whole = !before.ends_with(char::is_numeric) && !after.starts_with(char::is_numeric);
            is_whole.then(|| format!("{before}{token}{after}"))
        };
        let tiles = || self.tiles.iter().filter(|_| self.are_faces_whole);
        tiles().flat_map(|tile| tile.tokens()).filter_map(with_token).find(|pattern| {
            tiles().filter_map(|tile| tile.file(pattern)).any(|file| file != reference && side.exists(folder, &file))
        })
    }

    /// This tile's image, if `reference` names a set. It must be sampled with wrapping, since the UVs are not moved.
    pub(super) fn image(&mut self, folder: &Path, reference: &str, side: &mut SideFiles) -> Option<Image> {
        let file =
            self.tile.file(reference).or_else(|| self.tile.file(&self.implied_pattern(folder, reference, side)?))?;
        self.is_set = true;
        Some(side.image(folder, &file))
    }
}

/// Adds materials `0..count`, which the builder's meshes already use. A material with a UDIM set gets a copy for each
/// further tile, added after those, which takes over that tile's faces.
pub(super) fn add_materials(
    builder: &mut AssetBuilder,
    count: usize,
    mut translate: impl FnMut(usize, &mut TileContext, &mut AssetBuilder) -> Material,
) {
    let mut uses = vec![(BTreeSet::new(), true); count];
    for primitive in builder.meshes.iter().flat_map(|mesh| &mesh.primitives) {
        let Some((tiles, are_faces_whole)) = primitive.material().and_then(|material| uses.get_mut(material)) else {
            continue;
        };
        for (tile, is_whole) in (0..primitive.faces().len()).map(|face| Tile::of_face(primitive, face)) {
            tiles.insert(tile);
            *are_faces_whole &= is_whole;
        }
    }
    let mut add = |index: usize, tile: Tile, builder: &mut AssetBuilder| {
        let mut page = TileContext { tile, tiles: &uses[index].0, are_faces_whole: uses[index].1, is_set: false };
        let material = translate(index, &mut page, builder);
        (builder.add_material(material), page.is_set)
    };
    let first_tile = |index: usize| uses[index].0.first().copied().unwrap_or(Tile::FIRST);
    let sets: Vec<_> = (0..count).filter(|&index| add(index, first_tile(index), builder).1).collect();
    for index in sets.into_iter().filter(|&index| uses[index].0.len() > 1) {
        let mut materials = BTreeMap::from([(first_tile(index), index)]);
        for &tile in uses[index].0.iter().skip(1) {
            let added = add(index, tile, builder).0;
            builder.scene.materials[added].name.iter_mut().for_each(|name| *name += &format!("_{}", tile.0));
            materials.insert(tile, added);
        }
        for mesh in &mut builder.meshes {
            mesh.primitives = std::mem::take(&mut mesh.primitives)
                .into_iter()
                .flat_map(|primitive| {
                    if primitive.material() == Some(index) { by_tile(primitive, &materials) } else { vec![primitive] }
                })
                .collect();
        }
    }
}

fn by_tile(primitive: Primitive, materials: &BTreeMap<Tile, usize>) -> Vec<Primitive> {
    let tiles: Vec<_> = (0..primitive.faces().len()).map(|face| Tile::of_face(&primitive, face).0).collect();
    let part = |tile: &Tile| {
        let mut part = primitive.with_faces(|face| tiles[face] == *tile);
        part.set_material(Some(materials[tile]));
        part
    };
    if tiles.is_empty() { vec![primitive] } else { BTreeSet::from_iter(&tiles).into_iter().map(part).collect() }
}
