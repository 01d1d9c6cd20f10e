//! A picture as a screen shows it, and the two ways in which it is compared with another.

use std::ops::Range;

use glam::Vec4;

use crate::raster::{Picture, whole};

const BACKDROP: f32 = 0.18;
/// Coverage is a channel too, since the asset may be as grey as the backdrop. This is its contrast.
const COVERAGE_CONTRAST: f32 = 0.5;

/// Red, green, blue and coverage.
pub(crate) struct DisplayImage {
    size_px: [usize; 2],
    /// The columns and the rows that have anything.
    covered: [Range<usize>; 2],
    bytes: Vec<u8>,
}

impl DisplayImage {
    pub(crate) fn new(picture: &Picture) -> Self {
        let shown = |pixel: Vec4| {
            let color = (pixel + BACKDROP * (1.0 - pixel.w)).sqrt().with_w(pixel.w * COVERAGE_CONTRAST);
            whole((color * 255.0 + 0.5).max(Vec4::ZERO).min(Vec4::splat(255.0))).to_array().map(|own| own as u8)
        };
        let empty = shown(Vec4::ZERO);
        let pixels: Vec<_> =
            picture.pixels.iter().map(|&pixel| if pixel.w == 0.0 { empty } else { shown(pixel) }).collect();
        let [mut columns, mut rows] = picture.size_px.map(|side| Range { start: side, end: 0 });
        for (y, row) in picture.pixels.chunks(picture.size_px[0]).enumerate() {
            let is_covered = |pixel: &Vec4| pixel.w != 0.0;
            let Some(first) = row.iter().position(is_covered) else { continue };
            let last = row.iter().rposition(is_covered).unwrap_or(first);
            columns = columns.start.min(first)..columns.end.max(last + 1);
            rows = rows.start.min(y)..y + 1;
        }
        Self { size_px: picture.size_px, covered: [columns, rows], bytes: pixels.into_flattened() }
    }

    /// The part of it and of another that either covers, with a margin.
    pub(crate) fn cropped_with(&self, other: &Self, margin_px: usize) -> [Self; 2] {
        let ends = |axis: usize| {
            let [own, other] = [self, other].map(|image| &image.covered[axis]);
            let start = own.start.min(other.start).saturating_sub(margin_px);
            let end = (own.end.max(other.end) + margin_px).max(start + 3).min(self.size_px[axis]);
            start.min(end - 3)..end
        };
        let is_empty = self.covered[0].is_empty() && other.covered[0].is_empty();
        let [columns, rows] = [0, 1].map(|axis| if is_empty { 0..3 } else { ends(axis) });
        [self, other].map(|image| {
            let row = |y: usize| &image.bytes[4 * y * self.size_px[0]..][4 * columns.start..4 * columns.end];
            let size_px = [columns.len(), rows.len()];
            Self {
                size_px,
                covered: size_px.map(|side| 0..side),
                bytes: Vec::from_iter(rows.clone().map(row)).concat(),
            }
        })
    }

    /// The sum of FLIP's scores over what either covers, and that area.
    pub(crate) fn flip(&self, other: &Self) -> glam::DVec2 {
        // FLIP repeats the edge of a picture, so one pixel of the backdrop stands for all of it.
        let cropped = self.cropped_with(other, 1);
        let [width, height] = cropped[0].size_px;
        let [own, other] = cropped.each_ref().map(|image| image.bytes.as_chunks::<4>().0);
        let colors = |pixels: &[[u8; 4]]| {
            let bytes = Vec::from_iter(pixels.iter().map(|&[red, green, blue, _]| [red, green, blue]));
            flip_rs::RgbImage::new(width, height, bytes.into_flattened()).expect("it has all its pixels")
        };
        let scores =
            flip_rs::ldr_flip(&colors(own), &colors(other), flip_rs::DEFAULT_PPD).expect("they are of one size");
        let coverages = own.iter().zip(other).map(|(a, b)| f64::from(a[3].max(b[3])));
        scores
            .into_pixels()
            .into_iter()
            .zip(coverages)
            .map(|(score, covered)| glam::dvec2(score.into(), 1.0) * covered)
            .sum()
    }

    /// Moved half a pixel to the right.
    pub(crate) fn shifted(&self) -> Self {
        let mut bytes = self.bytes.clone();
        for (byte, &left) in bytes[4..].iter_mut().zip(&self.bytes) {
            *byte = byte.midpoint(left);
        }
        let [columns, rows] = self.covered.clone();
        Self { size_px: self.size_px, covered: [columns.start..columns.end + 1, rows], bytes }
    }

    /// In the units of the area that [`Self::flip`] gives.
    pub(crate) fn covered_area(&self) -> f64 {
        self.bytes.as_chunks::<4>().0.iter().map(|pixel| f64::from(pixel[3])).sum()
    }

    /// For each pixel but those round the edge, the least or the most of the nine around it.
    fn spread(&self, pick: impl Fn(u8, u8) -> u8) -> Vec<u8> {
        let of_three = |bytes: &[u8], step: usize| -> Vec<u8> {
            let threes = bytes.iter().zip(&bytes[step..]).zip(&bytes[2 * step..]);
            threes.map(|((&a, &b), &c)| pick(pick(a, b), c)).collect()
        };
        of_three(&of_three(&self.bytes, 4), 4 * self.size_px[0])
    }

    /// The sum of the fourth powers of what `other` does not explain, and the count of covered pixels.
    pub(crate) fn unexplained_by(&self, other: &Self, shift: Shift) -> [u64; 2] {
        let [own, middle] = [self, other].map(|screen| &screen.bytes[4 * (self.size_px[0] + 1)..]);
        let mut low = other.spread(u8::min);
        let mut high = other.spread(u8::max);
        for ends in [&mut low, &mut high].into_iter().filter(|_| shift == Shift::HalfPixel) {
            for (end, &middle) in ends.iter_mut().zip(middle) {
                *end = end.midpoint(middle);
            }
        }
        let outside = own
            .iter()
            .zip(&low)
            .zip(&high)
            .map(|((&own, &low), &high)| low.saturating_sub(own).max(own.saturating_sub(high)));
        let outside: Vec<_> = outside.collect();
        let seen = outside.as_chunks::<4>().0.iter().filter(|&&channels| u32::from_ne_bytes(channels) != 0);
        let sum =
            seen.map(|&[red, green, blue, coverage]| u64::from(red.max(green).max(blue).max(coverage)).pow(4)).sum();
        [sum, own.as_chunks::<4>().0.iter().filter(|pixel| pixel[3] > 0).count() as u64]
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Shift {
    OnePixel,
    /// It stands for one pixel at twice the size, which would take three times as long to draw as all the rest.
    HalfPixel,
}
