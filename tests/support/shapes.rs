use std::f64::consts::{PI, TAU};

use glam::{DVec2, DVec3, dvec3};
use lodscope_asset::{Array, Primitive, Semantic, Stream, Topology};
use lodscope_base::geometry::Triangle;
use lodscope_base::random::random;

/// A mesh under construction, in which every corner is a vertex of its own.
#[derive(Clone, Default)]
pub struct Soup {
    pub faces: Vec<[DVec3; 3]>,
    /// Each corner's place on the grid that it came from.
    places: Vec<[DVec2; 3]>,
    streams: Vec<Stream>,
    material: Option<usize>,
}

/// Two faces for each cell of the unit square, without those that collapse at a pole.
pub fn grid(columns: u32, rows: u32, shape: impl Fn(f64, f64) -> DVec3) -> Soup {
    let mut soup = Soup::default();
    for (column, row) in (0..rows).flat_map(|row| (0..columns).map(move |column| (column, row))) {
        for face in [[(0, 0), (1, 0), (1, 1)], [(0, 0), (1, 1), (0, 1)]] {
            let places = face.map(|(x, y)| {
                DVec2::new(f64::from(column + x) / f64::from(columns), f64::from(row + y) / f64::from(rows))
            });
            let [a, b, c] = places.map(|place| (shape(place.x, place.y) * 1e7).round() / 1e7);
            if a != b && b != c && c != a {
                soup.faces.push([a, b, c]);
                soup.places.push(places);
            }
        }
    }
    soup
}

/// A point on the unit sphere, with `v` from the south pole to the north.
pub fn globe(u: f64, v: f64) -> DVec3 {
    let ring = (v * PI).sin();
    dvec3(ring * (u * TAU).sin(), -(v * PI).cos(), ring * (u * TAU).cos())
}

/// A closed shape with no symmetry, so that no two collapses tie.
pub fn lump() -> Soup {
    grid(44, 28, |u, v| {
        let point = globe(u, v);
        point
            * (1.0
                + 0.15 * (3.1 * point.x + 0.4).sin() * (2.3 * point.y + 1.0).cos()
                + 0.05 * (5.0 * point.z + point.x).sin())
    })
}

/// Gentle hills over the XY plane, facing +Z.
pub fn hills(x: f64, y: f64) -> DVec3 {
    dvec3(x, y, 0.05 * (3.0 * x + 0.3).sin() * (4.0 * y + 0.2).cos())
}

/// A closed box from -1 to 1, each point of which is then moved by `shape`.
pub fn cube(cells: u32, shape: impl Fn(DVec3) -> DVec3) -> Soup {
    let mut soup = Soup::default();
    for (axis, side) in (0..3).flat_map(|axis| [(axis, 1.0), (axis, -1.0)]) {
        let [out, across, up] = [0, 1, 2].map(|turn| DVec3::AXES[(axis + turn) % 3]);
        soup =
            soup.and(grid(cells, cells, |u, v| shape((out + across * (2.0 * u - 1.0)) * side + up * (2.0 * v - 1.0))));
    }
    soup
}

pub struct Corner {
    pub position: DVec3,
    pub place: DVec2,
    pub face: Triangle,
}

impl Soup {
    /// Appends another soup. Call it before any stream is added.
    pub fn and(mut self, other: Self) -> Self {
        self.faces.extend(other.faces);
        self.places.extend(other.places);
        self
    }

    pub fn moved(mut self, to: impl Fn(DVec3) -> DVec3) -> Self {
        for face in self.faces.iter_mut() {
            *face = face.map(&to);
        }
        self
    }

    pub fn with<const WIDTH: usize>(mut self, semantic: Semantic, value: impl Fn(Corner) -> [f64; WIDTH]) -> Self {
        let corners = self.faces.iter().zip(&self.places).flat_map(|(face, places)| {
            [0, 1, 2].map(|corner| Corner { position: face[corner], place: places[corner], face: Triangle(*face) })
        });
        let array = Array::from_rows(corners.map(|corner| value(corner).map(|value| value as f32)));
        self.streams.push(Stream::new(semantic, array));
        self
    }

    pub fn with_grid_uvs(self) -> Self {
        self.with(Semantic::Uv(0), |corner| corner.place.into())
    }

    pub fn with_morph(self, target: usize, delta: impl Fn(DVec3) -> DVec3) -> Self {
        let mut soup = self.with(Semantic::Position, |corner| delta(corner.position).into());
        soup.streams.last_mut().unwrap().morph_target = Some(target);
        soup
    }

    pub fn material(self, material: usize) -> Self {
        Self { material: Some(material), ..self }
    }

    pub fn build(self) -> Primitive {
        let positions = Array::from_rows(self.faces.as_flattened().iter().map(|point| point.as_vec3().to_array()));
        let indices = (0..positions.rows() as u32).collect();
        let streams = [Stream::new(Semantic::Position, positions)].into_iter().chain(self.streams).collect();
        Primitive::new(Topology::Triangles, indices, streams, self.material).unwrap()
    }
}

/// A trunk, and a crown of 500 leaf cards above y = 1.4.
pub fn tree() -> Soup {
    let scatter = |key: u64| DVec3::from_array([0, 1, 2].map(|axis| random(key * 3 + axis) * 2.0 - 1.0));
    let card = |i: u64| {
        let (across, up) = scatter(i + 1000).normalize().any_orthonormal_pair();
        grid(1, 1, move |u, v| {
            scatter(i).clamp_length_max(1.0) + DVec3::Y * 2.5 + (across * (u - 0.5) + up * (v - 0.5)) * 0.16
        })
    };
    let trunk = grid(12, 16, |u, v| dvec3(0.1 * (u * TAU).sin(), 2.0 * v, 0.1 * (u * TAU).cos()));
    (0..500).map(card).fold(trunk, Soup::and)
}

/// A ribbed vase, with smooth normals and one UV island.
pub fn vase(columns: u32, rows: u32) -> Soup {
    let shape = |u: f64, v: f64| {
        let ribs = 0.02 * (14.0 * u * TAU + 5.0 * v).sin() * (v * PI).sin() + 0.012 * (47.0 * v).sin();
        globe(u, v) * dvec3(0.7, 1.0, 0.6) * (1.0 + ribs + 0.15 * (5.0 * v).cos())
    };
    let normal = |corner: Corner| {
        let DVec2 { x: u, y: v } = corner.place.with_y(corner.place.y.clamp(1e-3, 1.0 - 1e-3));
        (shape(u + 1e-4, v) - shape(u - 1e-4, v)).cross(shape(u, v + 1e-4) - shape(u, v - 1e-4)).normalize().into()
    };
    grid(columns, rows, shape).with_grid_uvs().with(Semantic::Normal, normal)
}
