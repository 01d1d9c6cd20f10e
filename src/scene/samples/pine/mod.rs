//! A pine, 12 m tall, of wood and needle cards. `COLOR_0` shades it, and `COLOR_1` is its weight in the wind, from 0 at
//! the root to 1 at the tip.

mod grammar;

use std::f64::consts::TAU;

use glam::{DQuat, DVec2, DVec3, dvec2, dvec3};
use grammar::{Rng, Symbol};
use image::{ImageFormat, Rgba, RgbaImage};
use lodscope_asset::{
    Alpha, Array, Asset, AssetBuilder, Component, Encoding, Image, Material, Primitive, Semantic, Stream, Topology,
    images,
};
use lodscope_base::error::{Invalid, invalid};

use super::{noise, random};

/// The number of sides of the trunk, a branch and a twig.
const SIDES: [u32; 3] = [14, 5, 3];
const CARDS_PER_METRE: f64 = 35.0;
/// A needle card's width and length.
const CARD_M: DVec2 = DVec2::new(0.2, 0.3);
const TEXTURE_PX: u32 = 128;

#[derive(Clone, Copy, Default)]
struct Turtle {
    place: DVec3,
    heading: DQuat,
    radius_m: f64,
    /// The distance along the wood from the root.
    from_root_m: f64,
    last_length_m: f64,
    /// The first vertex of the ring at the turtle's position. None just after a branch.
    ring: Option<u32>,
}

struct Vertex {
    place: DVec3,
    normal: DVec3,
    uv: DVec2,
    tint: DVec3,
    from_root_m: f64,
}

#[derive(Default)]
struct PineGeometry {
    vertices: Vec<Vertex>,
    indices: Vec<u32>,
}

/// The same seed gives the same tree.
pub fn pine(seed: u32) -> Result<Asset, Invalid> {
    let mut wood = PineGeometry::default();
    let mut needles = PineGeometry::default();
    let mut rng = Rng(u64::from(seed) << 32);
    let mut turtle = Turtle { radius_m: 0.29, ..Turtle::default() };
    let mut stack = Vec::new();
    for symbol in grammar::grown(&mut rng) {
        match symbol {
            Symbol::Wood { order, length_m, radius_m } => {
                wood.add_wood(&mut turtle, SIDES[order as usize], length_m, radius_m)
            }
            Symbol::Needles => needles.add_needles(&turtle, &mut rng),
            Symbol::Turn(turn) => turtle.heading *= turn,
            Symbol::Push => {
                stack.push(turtle);
                turtle.ring = None;
            }
            Symbol::Pop => turtle = stack.pop().unwrap_or(turtle),
            Symbol::Leader(_) | Symbol::Shoot { .. } => {}
        }
    }
    let mut builder = AssetBuilder::default();
    let png = images::encode(&needle_texture().into(), ImageFormat::Png).map_err(|error| invalid!("{error}"))?;
    let texture = builder.add_texture(Image::embedded("needles", png), None);
    let matte = |name| Material { metallic: 0.0, roughness: 0.9, ..Material::named(name) };
    builder.add_material(matte("Bark"));
    builder.add_material(Material {
        base_color_map: Some(texture),
        alpha: Alpha::Mask { cutoff: 0.35 },
        double_sided: true,
        ..matte("Needles")
    });
    let longest_m = needles.vertices.iter().map(|vertex| vertex.from_root_m).fold(0.0, f64::max);
    let bark = wood.primitive(0, longest_m)?.without(|semantic| *semantic == Semantic::Uv(0));
    builder.add_object("Pine", DVec3::ZERO, vec![bark, needles.primitive(1, longest_m)?]);
    builder.finish()
}

impl PineGeometry {
    fn add_ring(&mut self, turtle: &Turtle, sides: u32) -> u32 {
        for side in 0..sides {
            let normal = turtle.heading * DQuat::from_rotation_y(f64::from(side) / f64::from(sides) * TAU) * DVec3::Z;
            let place = turtle.place + normal * turtle.radius_m;
            let tint = dvec3(0.1, 0.06, 0.04).lerp(dvec3(0.24, 0.13, 0.07), noise(place * dvec3(9.0, 1.0, 9.0), 2));
            self.vertices.push(Vertex { place, normal, uv: DVec2::ZERO, tint, from_root_m: turtle.from_root_m });
        }
        self.vertices.len() as u32 - sides
    }

    fn add_wood(&mut self, turtle: &mut Turtle, sides: u32, length_m: f64, radius_m: f64) {
        let start = Turtle { radius_m: turtle.radius_m.min(radius_m * 1.4), ..*turtle };
        let from = turtle.ring.unwrap_or_else(|| self.add_ring(&start, sides));
        turtle.place += turtle.heading * DVec3::Y * length_m;
        turtle.radius_m = radius_m;
        turtle.from_root_m += length_m;
        turtle.last_length_m = length_m;
        let to = self.add_ring(turtle, sides);
        turtle.ring = Some(to);
        for [side, next] in (0..sides).map(|side| [side, (side + 1) % sides]) {
            self.indices.extend([from + side, from + next, to + next, from + side, to + next, to + side]);
        }
    }

    fn add_needles(&mut self, turtle: &Turtle, rng: &mut Rng) {
        let count = (turtle.last_length_m * CARDS_PER_METRE).ceil();
        for card in 0..count as u32 {
            let back_m = turtle.last_length_m * f64::from(card) / count;
            let root = turtle.place - turtle.heading * DVec3::Y * back_m;
            let splay = DQuat::from_rotation_y(rng.within(0.0, TAU)) * DQuat::from_rotation_x(rng.within(0.15, 0.75));
            let facing = turtle.heading * splay * DQuat::from_rotation_y(rng.within(0.0, TAU));
            let size = CARD_M * rng.within(0.8, 1.15);
            // Needles are light at the outside of the crown, and dark within it.
            let outward = (root.x.hypot(root.z) / (0.3 + 0.26 * (12.0 - root.y).max(0.0))).min(1.0);
            let tint = dvec3(0.35, 0.42, 0.4).lerp(dvec3(1.0, 1.0, 0.8), outward * rng.within(0.7, 1.0));
            let first = self.vertices.len() as u32;
            for uv in [dvec2(0.0, 1.0), dvec2(1.0, 1.0), dvec2(1.0, 0.0), dvec2(0.0, 0.0)] {
                let offset = dvec2(uv.x - 0.5, 1.0 - uv.y) * size;
                let place = root + facing * offset.extend(0.0);
                let from_root_m = turtle.from_root_m - back_m + offset.y;
                self.vertices.push(Vertex { place, normal: facing * DVec3::Z, uv, tint, from_root_m });
            }
            self.indices.extend([0, 1, 2, 0, 2, 3].map(|corner| first + corner));
        }
    }

    fn primitive(self, material: usize, longest_m: f64) -> Result<Primitive, Invalid> {
        let rows = |row: &dyn Fn(&Vertex) -> DVec3| {
            Array::from_rows(self.vertices.iter().map(|vertex| row(vertex).as_vec3().to_array()))
        };
        let packed =
            |array: Array| Array { encoding: Encoding { component: Component::U16, normalized: true }, ..array };
        let streams = vec![
            Stream::new(Semantic::Position, rows(&|vertex| vertex.place)),
            Stream::new(Semantic::Normal, rows(&|vertex| vertex.normal)),
            Stream::new(
                Semantic::Uv(0),
                packed(Array::from_rows(self.vertices.iter().map(|vertex| vertex.uv.as_vec2().to_array()))),
            ),
            Stream::new(Semantic::Color(0), packed(rows(&|vertex| vertex.tint))),
            // Wood bends more the thinner it is.
            Stream::new(
                Semantic::Color(1),
                packed(rows(&|vertex| DVec3::splat((vertex.from_root_m / longest_m).powi(2)))),
            ),
        ];
        Primitive::new(Topology::Triangles, self.indices, streams, Some(material))
    }
}

/// A spray of needles that leave a stalk at a slant. The stalk starts at the middle of the lower edge.
fn needle_texture() -> RgbaImage {
    RgbaImage::from_fn(TEXTURE_PX, TEXTURE_PX, |x, y| {
        let place = (dvec2(x.into(), y.into()) + 0.5) / f64::from(TEXTURE_PX);
        let out = (place.x - 0.5).abs();
        let up = 1.0 - place.y;
        let root = up - out * 0.6;
        let needle = root * 15.0;
        let length = 0.48 * (1.0 - (root * 1.1).powi(4));
        let is_stalk = out < 0.025 && up < 0.85;
        let is_needle = root > 0.0 && out < length && (needle.fract() - 0.5).abs() < 0.42 - 0.5 * out;
        let green = dvec3(44.0, 92.0, 48.0).lerp(dvec3(104.0, 150.0, 72.0), out + 0.5 * random(needle as u64));
        let [red, green, blue] = (if is_stalk { dvec3(84.0, 70.0, 44.0) } else { green }).as_u8vec3().to_array();
        Rgba([red, green, blue, if is_stalk || is_needle { 255 } else { 0 }])
    })
}
