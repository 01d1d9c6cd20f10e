//! Finds which face of a trial each sample lands on, for many samples at once in the lanes of a vector.

use glam::{Vec2, Vec3};
use lodscope_base::simd::{clamped, lesser};

pub const LANES: usize = 16;

/// A face in its own space: its first corner is the origin, its first edge is the X axis, and its normal is Z.
pub struct FlatFace {
    origin: Vec3,
    axes: [Vec3; 3],
    /// The length of the first edge, and the place of the third corner.
    base: f32,
    apex: Vec2,
    /// One over `base`, and one over the apex's height. NaN for a face with no area, so that no point lies over it.
    per_base: f32,
    per_height: f32,
    /// The edges from the first and the second corner to the apex, each divided by its squared length.
    scaled_sides: [Vec2; 2],
    /// Zero for a face with no area.
    facing: Vec3,
    chart: u32,
}

impl FlatFace {
    #[inline(always)]
    pub fn new([a, b, c]: [Vec3; 3], facing: Vec3, chart: u32) -> Self {
        let (base, side) = (a.distance(b), c - a);
        let along = if base > 1e-18 { (b - a) * base.recip() } else { Vec3::X };
        let upright = side.reject_from_normalized(along);
        let height = upright.length();
        // What is left of a sliver's side is mostly rounding, and need not be at right angles to its base.
        let has_area = height > side.dot(along).abs() * 1e-5 + 1e-18;
        let across = if has_area { upright * height.recip() } else { along.any_orthonormal_vector() };
        let apex = Vec2::new(side.dot(along), if has_area { height } else { 0.0 });
        let scaled = |side: Vec2| side * (side.length_squared() + 1e-36).recip();
        Self {
            origin: a,
            axes: [along, across, along.cross(across)],
            base,
            apex,
            per_base: (base + 1e-30).recip(),
            per_height: if has_area { height.recip() } else { f32::NAN },
            scaled_sides: [scaled(apex), scaled(apex - Vec2::X * base)],
            facing,
            chart,
        }
    }

    /// A point's squared distance, and the barycentric weights of the second and third corners at the nearest point.
    #[inline(always)]
    fn measure(&self, point: Vec3) -> (f32, f32, f32) {
        let offset = point - self.origin;
        let (flat, height) = (Vec2::new(offset.dot(self.axes[0]), offset.dot(self.axes[1])), offset.dot(self.axes[2]));
        let second = Vec2::X * self.base;
        let from_second = Vec2::new(flat.x - self.base, flat.y);
        let on_base = clamped(flat.x * self.per_base, 0.0, 1.0);
        let on_left = clamped(flat.dot(self.scaled_sides[0]), 0.0, 1.0);
        let on_right = clamped(from_second.dot(self.scaled_sides[1]), 0.0, 1.0);
        let to_base = Vec2::new(flat.x - self.base * on_base, flat.y).length_squared();
        let to_left = (flat - self.apex * on_left).length_squared();
        let to_right = (from_second - (self.apex - second) * on_right).length_squared();
        let mut nearest = (to_base, on_base, 0.0);
        nearest = if to_left < nearest.0 { (to_left, 0.0, on_left) } else { nearest };
        nearest = if to_right < nearest.0 { (to_right, 1.0 - on_right, on_right) } else { nearest };
        let w = flat.y * self.per_height;
        let v = (flat.x - w * self.apex.x) * self.per_base;
        nearest = if (v >= 0.0) & (w >= 0.0) & (v + w <= 1.0) { (0.0, v, w) } else { nearest };
        (nearest.0 + height * height, nearest.1, nearest.2)
    }
}

/// Samples, one in each lane.
#[derive(Clone, Default)]
#[repr(align(64))]
pub struct SampleLanes {
    positions: [[f32; LANES]; 3],
    facings: [[f32; LANES]; 3],
    charts: [u32; LANES],
    /// The squared distance that it is worth to a sample to stay in its own chart.
    chart_losses: [f32; LANES],
}

/// Where a sample lands.
#[derive(Clone, Copy)]
pub struct Landing {
    /// The best face. It may be farther than the nearest, if it is on the sample's side of a seam or a thin wall.
    pub face: usize,
    pub weights: Vec3,
    /// The squared distances of the best face and of the nearest.
    pub distance_squared: f32,
    pub nearest_squared: f32,
}

#[derive(Default)]
#[repr(align(64))]
pub struct Landings {
    faces: [u32; LANES],
    weights: [[f32; LANES]; 2],
    distances_squared: [f32; LANES],
    nearest_squared: [f32; LANES],
}

impl Landings {
    #[inline(always)]
    pub fn of_lane(&self, lane: usize) -> Landing {
        let [v, w] = [self.weights[0][lane], self.weights[1][lane]];
        Landing {
            face: self.faces[lane] as usize,
            weights: Vec3::new(1.0 - v - w, v, w),
            distance_squared: self.distances_squared[lane],
            nearest_squared: self.nearest_squared[lane],
        }
    }
}

impl SampleLanes {
    #[inline(always)]
    pub fn set(&mut self, lane: usize, [position, facing]: [Vec3; 2], chart: u32, chart_loss: f32) {
        for axis in 0..3 {
            self.positions[axis][lane] = position[axis];
            self.facings[axis][lane] = facing[axis];
        }
        (self.charts[lane], self.chart_losses[lane]) = (chart, chart_loss);
    }

    /// `wrong_side_loss` is the squared distance that it is worth to a sample to land on a face that is turned its way.
    #[inline(always)]
    pub fn land_on(&self, faces: &[FlatFace], wrong_side_loss: f32) -> Landings {
        let mut found = Landings { nearest_squared: [f32::INFINITY; LANES], ..Landings::default() };
        let mut least_losses = [f32::INFINITY; LANES];
        for (face, index) in faces.iter().zip(0..) {
            for lane in 0..LANES {
                let of_lane = |[x, y, z]: &[[f32; LANES]; 3]| Vec3::new(x[lane], y[lane], z[lane]);
                let (distance, v, w) = face.measure(of_lane(&self.positions));
                let chart_loss = self.chart_losses[lane];
                let loss = distance
                    + if self.charts[lane] == face.chart { 0.0 } else { chart_loss }
                    + if face.facing.dot(of_lane(&self.facings)) >= 0.0 { 0.0 } else { wrong_side_loss };
                let is_better = loss < least_losses[lane];
                let keep = |kept: &mut f32, new: f32| *kept = std::hint::select_unpredictable(is_better, new, *kept);
                keep(&mut least_losses[lane], loss);
                keep(&mut found.distances_squared[lane], distance);
                keep(&mut found.weights[0][lane], v);
                keep(&mut found.weights[1][lane], w);
                found.faces[lane] = std::hint::select_unpredictable(is_better, index, found.faces[lane]);
                found.nearest_squared[lane] = lesser(distance, found.nearest_squared[lane]);
            }
        }
        found
    }
}
