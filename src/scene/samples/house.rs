//! A half-timbered house of many boxes and five materials, for the sample town.

use glam::{DAffine3, DQuat, DVec3, Vec4, dvec3};
use lodscope_asset::{Array, Asset, AssetBuilder, Material, Primitive, Semantic, Stream, Topology};
use lodscope_base::error::Invalid;
use lodscope_base::geometry::Triangle;

const MATERIALS: [(&str, [f32; 3], f32); 5] = [
    ("Plaster", [0.72, 0.64, 0.5], 0.9),
    ("Timber", [0.11, 0.06, 0.03], 0.8),
    ("Tiles", [0.42, 0.11, 0.05], 0.7),
    ("Stone", [0.25, 0.24, 0.23], 0.9),
    ("Panes", [0.03, 0.05, 0.08], 0.2),
];
const PLASTER: usize = 0;
const TIMBER: usize = 1;
const TILES: usize = 2;
const STONE: usize = 3;
const PANES: usize = 4;
/// Half the house's length and half its width. `EAVES` is the height of the eaves, and `RISE` that of the roof above
/// them.
const HALF: [f64; 2] = [4.5, 3.0];
const EAVES: f64 = 5.6;
const RISE: f64 = 3.0;
const COURSES: u32 = 12;
const TILES_IN_COURSE: u32 = 14;

#[derive(Default)]
struct Parts([Vec<Triangle>; MATERIALS.len()]);

impl Parts {
    fn add_box(&mut self, material: usize, house_from_part: DAffine3, center: DVec3, size: DVec3) {
        for (axis, side) in (0..3).flat_map(|axis| [(axis, 1.0), (axis, -1.0)]) {
            let [out, across, up] = [0, 1, 2].map(|turn| DVec3::AXES[(axis + turn) % 3]);
            let corner = |(x, y): (f64, f64)| {
                house_from_part.transform_point3(center + ((out + across * x) * side + up * y) * size / 2.0)
            };
            let [a, b, c, d] = [(-1.0, -1.0), (1.0, -1.0), (1.0, 1.0), (-1.0, 1.0)].map(corner);
            self.0[material].extend([Triangle([a, b, c]), Triangle([a, c, d])]);
        }
    }

    /// Adds one wall's frame and windows. Before `turn`, the wall faces along Z, at `depth`.
    fn add_wall(&mut self, turn: DAffine3, half_length: f64, depth: f64) {
        let bays = (half_length / 0.75).round();
        for height in [0.9, 3.2, EAVES - 0.1] {
            self.add_box(TIMBER, turn, dvec3(0.0, height, depth), dvec3(2.0 * half_length, 0.22, 0.12));
        }
        for bay in 0..=bays as u32 {
            let x = (f64::from(bay) / bays * 2.0 - 1.0) * half_length;
            self.add_box(TIMBER, turn, dvec3(x, 3.2, depth), dvec3(0.2, 4.6, 0.14));
            for height in [2.1, 4.4].into_iter().filter(|_| bay % 3 == 1 && bay < bays as u32) {
                let middle = dvec3(x + half_length / bays, height, depth);
                self.add_box(PANES, turn, middle, dvec3(0.9, 1.1, 0.06));
                for size in [dvec3(0.05, 1.1, 0.1), dvec3(0.9, 0.05, 0.1)] {
                    self.add_box(PLASTER, turn, middle, size);
                }
            }
        }
    }
}

pub fn house() -> Result<Asset, Invalid> {
    let [x, z] = HALF;
    let mut parts = Parts::default();
    parts.add_box(STONE, DAffine3::IDENTITY, dvec3(0.0, 0.4, 0.0), dvec3(2.0 * x + 0.3, 0.8, 2.0 * z + 0.3));
    parts.add_box(
        PLASTER,
        DAffine3::IDENTITY,
        dvec3(0.0, EAVES / 2.0 + 0.2, 0.0),
        dvec3(2.0 * x, EAVES - 0.4, 2.0 * z),
    );
    parts.add_box(STONE, DAffine3::IDENTITY, dvec3(2.4, EAVES + RISE - 0.4, 0.9), dvec3(0.8, 2.6, 0.8));
    parts.add_box(TIMBER, DAffine3::IDENTITY, dvec3(0.75, 1.5, z), dvec3(1.2, 2.4, 0.36));
    for half_turns in [0.0, 1.0] {
        let turn = |quarters: f64| DAffine3::from_rotation_y(quarters * std::f64::consts::FRAC_PI_2);
        let front = turn(2.0 * half_turns);
        parts.add_wall(front, x, z);
        parts.add_wall(turn(2.0 * half_turns + 1.0), z, x);
        let gable = [dvec3(x, EAVES, z), dvec3(x, EAVES, -z), dvec3(x, EAVES + RISE, 0.0)];
        parts.0[PLASTER].push(Triangle(gable.map(|corner| front.transform_point3(corner))));
        let slope = front
            * DAffine3::from_rotation_translation(DQuat::from_rotation_x(RISE.atan2(z)), DVec3::Y * (EAVES + RISE));
        let run = RISE.hypot(z) + 0.6;
        parts.add_box(TIMBER, slope, dvec3(0.0, 0.0, run / 2.0), dvec3(2.0 * x + 0.7, 0.12, run));
        let size = dvec3((2.0 * x + 0.8) / f64::from(TILES_IN_COURSE), 0.06, run / f64::from(COURSES));
        for tile in 0..COURSES * TILES_IN_COURSE {
            let place =
                dvec3(f64::from(tile % TILES_IN_COURSE) + 0.5, 0.0, f64::from(tile / TILES_IN_COURSE) + 0.5) * size;
            let lift = 0.1 + 0.03 * lodscope_base::random::random(tile.into());
            let lapped = slope
                * DAffine3::from_rotation_translation(DQuat::from_rotation_x(-0.1), place + dvec3(-x - 0.4, lift, 0.0));
            parts.add_box(TILES, lapped, DVec3::ZERO, size * dvec3(0.97, 1.0, 1.15));
        }
    }
    let mut builder = AssetBuilder::default();
    let primitive = |(faces, (name, [red, green, blue], roughness)): (&Vec<Triangle>, (&str, [f32; 3], f32))| {
        let material = Material {
            base_color: Vec4::new(red, green, blue, 1.0),
            metallic: 0.0,
            roughness,
            ..Material::named(name)
        };
        let rows = |value: fn(&Triangle) -> [DVec3; 3]| {
            Array::from_rows(faces.iter().flat_map(value).map(|vector| vector.as_vec3().to_array()))
        };
        let streams = vec![
            Stream::new(Semantic::Position, rows(|face| face.0)),
            Stream::new(Semantic::Normal, rows(|face| [face.normal(); 3])),
        ];
        Ok(Primitive::new(
            Topology::Triangles,
            (0..faces.len() as u32 * 3).collect(),
            streams,
            Some(builder.add_material(material)),
        )?
        .compacted())
    };
    let primitives = parts.0.iter().zip(MATERIALS).map(primitive).collect::<Result<_, Invalid>>()?;
    builder.add_object("House", DVec3::ZERO, primitives);
    builder.finish()
}
