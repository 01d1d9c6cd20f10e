//! FLIP (Andersson and others, 2020): how different two images look to someone who flips between them.
//!
//! A bake scores hundreds of images, and would spend a seventh of its time in the `flip-rs` crate. These loops, which
//! the compiler turns into vector instructions, give the same scores to three decimals. A test checks that.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, PI};
use std::sync::LazyLock;

use glam::{Mat3, Vec3};
use lodscope_asset::linear_from_srgb;
use lodscope_base::simd::{clamped, greater, vectorized};

/// The paper's viewer, who sits 0.7 m from a 4K screen that is 0.7 m wide.
const PX_PER_DEGREE: f32 = 67.020_645;
/// The width of the edges and points that the eye picks out.
const FEATURE_DEGREES: f32 = 0.082;
/// No filter reaches farther than this many pixels.
const REACH_PX: usize = 10;
/// The pixels of a row are filtered in runs of this many, whose sums stay in registers.
const RUN_PX: usize = 32;
/// A colour distance is raised to this power. The first [`KNEE`] of its range then takes [`ERROR_AT_KNEE`] of the
/// score.
const DISTANCE_POWER: f32 = 0.7;
const KNEE: f32 = 0.4;
const ERROR_AT_KNEE: f32 = 0.95;
/// From linear sRGB to CIE XYZ, scaled so that white is 1 in each.
const XYZ_FROM_RGB: Mat3 = Mat3::from_cols(
    Vec3::new(0.433_895_5, 0.212_636_8, 0.017_752_4),
    Vec3::new(0.376_242_3, 0.715_183, 0.109_465_5),
    Vec3::new(0.189_862_2, 0.072_180_2, 0.872_782_1),
);

/// The weights of a filter along one axis, centred on the middle one.
struct Kernel(Vec<f32>);

impl Kernel {
    fn new(reach_px: usize, weight_at: impl Fn(f32) -> f32) -> Self {
        Self((0..=2 * reach_px).map(|tap| weight_at(tap as f32 - reach_px as f32)).collect())
    }

    /// The eye's blur of one colour channel. `spread` is the paper's b.
    fn contrast_sensitivity(spread: f32, reach_px: usize) -> Self {
        Self::new(reach_px, |px| (-(PI * px / PX_PER_DEGREE).powi(2) / spread).exp())
    }

    fn sum(&self) -> f32 {
        self.0.iter().sum()
    }

    /// Scales the positive weights to a sum of 1, and any negative ones to a sum of -1.
    fn normalized(&self) -> Self {
        let sum_like = |weight: f32| self.0.iter().filter(|&other| other * weight > 0.0).sum::<f32>().abs().max(1e-30);
        Self(self.0.iter().map(|&weight| weight / sum_like(weight)).collect())
    }

    /// Filters `input`, in which `out[0]` lies at `center` and a pixel's neighbours are `step` apart.
    #[inline(always)]
    fn apply(&self, input: &[f32], center: usize, step: usize, out: &mut [f32]) {
        let first = center - self.0.len() / 2 * step;
        for (run, out) in out.as_chunks_mut::<RUN_PX>().0.iter_mut().enumerate() {
            let mut sums = [0.0; RUN_PX];
            for (tap, &weight) in self.0.iter().enumerate() {
                let values = &input[first + run * RUN_PX + tap * step..][..RUN_PX];
                for lane in 0..RUN_PX {
                    sums[lane] += weight * values[lane];
                }
            }
            *out = sums;
        }
    }
}

/// The model of the eye.
struct Eye {
    luminance_blur: Kernel,
    red_green_blur: Kernel,
    /// Blue and yellow are blurred by a blend of two kernels.
    blue_yellow_blurs: [Kernel; 2],
    share_of_first_blur: f32,
    /// A Gaussian and its two derivatives, which find edges and points.
    gaussian: Kernel,
    edge: Kernel,
    point: Kernel,
    linear: [f32; 256],
    rgb_from_xyz: Mat3,
    /// The colour distance from green to blue, which is the largest.
    most_distance: f32,
}

static EYE: LazyLock<Eye> = LazyLock::new(|| {
    let blue_yellow = [(34.1, 0.04f32), (13.5, 0.025)].map(|(height, spread)| {
        let kernel = Kernel::contrast_sensitivity(spread, REACH_PX);
        (height / spread.sqrt() * kernel.sum().powi(2), kernel.normalized())
    });
    let deviation_px = FEATURE_DEGREES * PX_PER_DEGREE / 2.0;
    let feature = |factor: fn(f32) -> f32| {
        let weight_at = |px: f32| factor(px / deviation_px) * (-(px / deviation_px).powi(2) / 2.0).exp();
        Kernel::new((3.0 * deviation_px).ceil() as usize, weight_at).normalized()
    };
    Eye {
        // These two are narrow, and their weights beyond five pixels are under a millionth.
        luminance_blur: Kernel::contrast_sensitivity(0.0047, 5).normalized(),
        red_green_blur: Kernel::contrast_sensitivity(0.0053, 5).normalized(),
        share_of_first_blur: blue_yellow[0].0 / (blue_yellow[0].0 + blue_yellow[1].0),
        blue_yellow_blurs: blue_yellow.map(|blur| blur.1),
        gaussian: feature(|_| 1.0),
        edge: feature(|deviations| deviations),
        point: feature(|deviations| deviations * deviations - 1.0),
        linear: std::array::from_fn(|byte| linear_from_srgb(byte as f32 / 255.0)),
        rgb_from_xyz: XYZ_FROM_RGB.inverse(),
        most_distance: color_distance(lab(Vec3::Y), lab(Vec3::Z)),
    }
});

/// `base` to a positive power, to about six digits. Unlike `powf` it has no branch or call, so its loop is vectorised.
#[inline(always)]
fn power(base: f32, exponent: f32) -> f32 {
    const ROUNDER: f32 = (3 << 22) as f32;
    let octave = (base.to_bits() as i32).wrapping_sub(FRAC_1_SQRT_2.to_bits() as i32) >> 23;
    let near_one = f32::from_bits((base.to_bits() as i32).wrapping_sub(octave << 23) as u32);
    // The series of the inverse hyperbolic tangent gives the logarithm.
    let ratio = (near_one - 1.0) / (near_one + 1.0);
    let squared = ratio * ratio;
    let log = ratio * (2.0 + squared * (2.0 / 3.0 + squared * (0.4 + squared * (2.0 / 7.0))));
    let log2 = (octave as f32 + log * LOG2_E) * exponent;
    // Adding `ROUNDER` leaves the nearest whole number in the last bits.
    let whole = log2 + ROUNDER;
    let rest = (log2 - (whole - ROUNDER)) * LN_2;
    let series = 1.0 / 6.0 + rest * (1.0 / 24.0 + rest * (1.0 / 120.0 + rest * (1.0 / 720.0)));
    let growth = 1.0 + rest * (1.0 + rest * (0.5 + rest * series));
    let result = f32::from_bits(growth.to_bits().wrapping_add(whole.to_bits() << 23));
    if base > 1e-30 { result } else { 0.0 }
}

/// A linear colour in CIELAB, with its chroma scaled by its lightness, since dark colours look less vivid.
#[inline(always)]
fn lab(rgb: Vec3) -> Vec3 {
    #[inline(always)]
    fn response(value: f32) -> f32 {
        const TOE: f32 = 6.0 / 29.0;
        let [root, line] = [power(value, 1.0 / 3.0), value * (1.0 / (3.0 * TOE * TOE)) + 4.0 / 29.0];
        if value > TOE * TOE * TOE { root } else { line }
    }
    let xyz = XYZ_FROM_RGB * rgb;
    let [x, y, z] = [response(xyz.x), response(xyz.y), response(xyz.z)];
    let lightness = 116.0 * y - 16.0;
    Vec3::new(lightness, lightness * 5.0 * (x - y), lightness * 2.0 * (y - z))
}

#[inline(always)]
fn color_distance(first: Vec3, second: Vec3) -> f32 {
    let apart = first - second;
    power(apart.x.abs() + (apart.y * apart.y + apart.z * apart.z).sqrt(), DISTANCE_POWER)
}

/// The filtered values that the eye takes from a pixel: four of colour, then edges and points along both axes.
const RESPONSES: usize = 8;
type Run = [[f32; RUN_PX]; RESPONSES];

/// An image as the eye filters it, one row at a time.
struct Retina {
    width_px: usize,
    /// The length of a row, which is a whole number of runs.
    stride: usize,
    /// Luminance, red against green, and yellow against blue. The first and last rows are repeated [`REACH_PX`] times.
    planes: [Vec<f32>; 3],
    /// One row after a vertical filter, with its end pixels repeated.
    line: Vec<f32>,
    row: Vec<Run>,
}

impl Retina {
    #[inline(always)]
    fn new<const CHANNELS: usize>(eye: &Eye, pixels: &[[u8; CHANNELS]], [width_px, height_px]: [usize; 2]) -> Self {
        let stride = width_px.next_multiple_of(RUN_PX);
        let mut planes = [(); 3].map(|()| vec![0.0; stride * (height_px + 2 * REACH_PX)]);
        for (y, pixels) in pixels.chunks_exact(width_px).enumerate() {
            let [luminance, red_green, yellow_blue] =
                planes.each_mut().map(|plane| &mut plane[(y + REACH_PX) * stride..][..width_px]);
            for x in 0..width_px {
                let linear = |channel: usize| eye.linear[usize::from(pixels[x][channel])];
                let xyz = XYZ_FROM_RGB * Vec3::new(linear(0), linear(1), linear(2));
                (luminance[x], red_green[x], yellow_blue[x]) = (xyz.y, xyz.x - xyz.y, xyz.y - xyz.z);
            }
        }
        for (plane, y) in (0..3).flat_map(|plane| (0..REACH_PX).map(move |y| (plane, y))) {
            for (from, to) in [(REACH_PX, y), (REACH_PX + height_px - 1, REACH_PX + height_px + y)] {
                planes[plane].copy_within(from * stride..(from + 1) * stride, to * stride);
            }
        }
        let row = vec![[[0.0; RUN_PX]; RESPONSES]; stride / RUN_PX];
        Self { width_px, stride, planes, line: vec![0.0; stride + 2 * REACH_PX], row }
    }

    /// Fills `row` for the image's row `y`.
    #[inline(always)]
    fn look_at(&mut self, eye: &Eye, y: usize) {
        let Self { width_px, stride, .. } = *self;
        let [wide_blur, narrow_blur] = &eye.blue_yellow_blurs;
        // A plane, its vertical filter, and the horizontal filters that follow it, in the order of the responses.
        let filters: [(usize, &Kernel, &[&Kernel]); 7] = [
            (0, &eye.luminance_blur, &[&eye.luminance_blur]),
            (1, &eye.red_green_blur, &[&eye.red_green_blur]),
            (2, wide_blur, &[wide_blur]),
            (2, narrow_blur, &[narrow_blur]),
            (0, &eye.edge, &[&eye.gaussian]),
            (0, &eye.gaussian, &[&eye.edge, &eye.point]),
            (0, &eye.point, &[&eye.gaussian]),
        ];
        let mut response = 0;
        for (plane, down, across) in filters {
            let line = &mut self.line;
            down.apply(&self.planes[plane], (y + REACH_PX) * stride, stride, &mut line[REACH_PX..][..stride]);
            let [first, last] = [line[REACH_PX], line[REACH_PX + width_px - 1]];
            line[..REACH_PX].fill(first);
            line[REACH_PX + width_px..][..REACH_PX].fill(last);
            for kernel in across {
                for (index, run) in self.row.iter_mut().enumerate() {
                    kernel.apply(line, REACH_PX + index * RUN_PX, 1, &mut run[response]);
                }
                response += 1;
            }
        }
    }
}

/// A pixel's colour in [`lab`], and the strengths of the edge and the point that are there.
#[inline(always)]
fn impression(eye: &Eye, run: &Run, lane: usize) -> (Vec3, f32, f32) {
    let [luminance, red_green, wide, narrow, edge_down, edge_across, point_across, point_down] = run;
    let (y, yellow_blue) = (luminance[lane], narrow[lane] + (wide[lane] - narrow[lane]) * eye.share_of_first_blur);
    let rgb = eye.rgb_from_xyz * Vec3::new(y + red_green[lane], y, y - yellow_blue);
    (
        lab(Vec3::new(clamped(rgb.x, 0.0, 1.0), clamped(rgb.y, 0.0, 1.0), clamped(rgb.z, 0.0, 1.0))),
        (edge_down[lane] * edge_down[lane] + edge_across[lane] * edge_across[lane]).sqrt(),
        (point_down[lane] * point_down[lane] + point_across[lane] * point_across[lane]).sqrt(),
    )
}

#[inline(always)]
fn errors_of(eye: &Eye, first: &Run, second: &Run) -> [f32; RUN_PX] {
    let mut errors = [0.0; RUN_PX];
    for (lane, error) in errors.iter_mut().enumerate() {
        let [(color, edge, point), other] = [impression(eye, first, lane), impression(eye, second, lane)];
        let share = color_distance(color, other.0) * eye.most_distance.recip();
        let below_knee = share * (ERROR_AT_KNEE / KNEE);
        let above_knee = ERROR_AT_KNEE + (share - KNEE) * ((1.0 - ERROR_AT_KNEE) / (1.0 - KNEE));
        let of_features = (greater((edge - other.1).abs(), (point - other.2).abs()) * FRAC_1_SQRT_2).sqrt();
        *error = power(if share < KNEE { below_knee } else { above_knee }, 1.0 - of_features);
    }
    errors
}

/// Each pixel's error, from 0 to 1. Both images are of `size_px`, row by row, and their first three channels are sRGB.
pub fn flip_errors<const CHANNELS: usize>(images: [&[[u8; CHANNELS]]; 2], size_px: [usize; 2]) -> Vec<f32> {
    let (eye, [width_px, height_px]) = (&*EYE, size_px);
    assert!(images.iter().all(|pixels| pixels.len() == width_px * height_px));
    if images[0].is_empty() {
        return Vec::new();
    }
    vectorized(
        #[inline(always)]
        || {
            let mut retinas = [Retina::new(eye, images[0], size_px), Retina::new(eye, images[1], size_px)];
            let mut errors = Vec::with_capacity(width_px * height_px + RUN_PX);
            for y in 0..height_px {
                for retina in &mut retinas {
                    retina.look_at(eye, y);
                }
                for (first, second) in retinas[0].row.iter().zip(&retinas[1].row) {
                    errors.extend(errors_of(eye, first, second));
                }
                errors.truncate((y + 1) * width_px);
            }
            errors
        },
    )
}
