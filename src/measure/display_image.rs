//! A picture as a screen shows it, and the two ways in which it is compared with another.

use std::ops::Range;

use glam::Vec4;

use crate::flip::flip_errors;
use crate::raster::{Picture, floor_to_uint};

const BACKDROP: f32 = 0.18;
/// The contrast of the coverage channel, which is compared too since the asset may be as grey as the backdrop.
const COVERAGE_CONTRAST: f32 = 0.5;

/// An 8-bit image of red, green, blue and coverage.
pub(crate) struct DisplayImage {
    size_px: [usize; 2],
    /// The ranges of columns and of rows that have covered pixels.
    covered: [Range<usize>; 2],
    bytes: Vec<u8>,
}

impl DisplayImage {
    pub(crate) fn new(picture: &Picture) -> Self {
        let shown = |pixel: Vec4| {
            let color = (pixel + BACKDROP * (1.0 - pixel.w)).sqrt().with_w(pixel.w * COVERAGE_CONTRAST);
            floor_to_uint((color * 255.0 + 0.5).max(Vec4::ZERO).min(Vec4::splat(255.0)))
                .to_array()
                .map(|channel| channel as u8)
        };
        let mut pixels = vec![shown(Vec4::ZERO); picture.pixels.len()];
        let [mut columns, mut rows] = picture.size_px.map(|side| Range { start: side, end: 0 });
        for (y, row) in picture.pixels.chunks(picture.size_px[0]).enumerate() {
            let is_covered = |pixel: &Vec4| pixel.w != 0.0;
            let Some(first) = row.iter().position(is_covered) else { continue };
            let last = row.iter().rposition(is_covered).unwrap_or(first);
            columns = columns.start.min(first)..columns.end.max(last + 1);
            rows = rows.start.min(y)..y + 1;
            for (bytes, &pixel) in pixels[y * row.len() + first..].iter_mut().zip(&row[first..=last]) {
                *bytes = shown(pixel);
            }
        }
        Self { size_px: picture.size_px, covered: [columns, rows], bytes: pixels.into_flattened() }
    }

    /// Crops this image and `other` to the box that either covers, with a margin.
    pub(crate) fn cropped_with(&self, other: &Self, margin_px: usize) -> [Self; 2] {
        let ends = |axis: usize| {
            let [range, other] = [self, other].map(|image| &image.covered[axis]);
            let start = range.start.min(other.start).saturating_sub(margin_px);
            let end = (range.end.max(other.end) + margin_px).max(start + 3).min(self.size_px[axis]);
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

    /// The sum of the FLIP scores over the pixels that either image covers, and their area.
    pub(crate) fn flip(&self, other: &Self) -> glam::DVec2 {
        // FLIP repeats the edge of a picture, so one pixel of the backdrop stands for all of it.
        let cropped = self.cropped_with(other, 1);
        let [first, other] = cropped.each_ref().map(|image| image.bytes.as_chunks::<4>().0);
        let coverages = first.iter().zip(other).map(|(a, b)| f64::from(a[3].max(b[3])));
        let scores = flip_errors([first, other], cropped[0].size_px).into_iter();
        scores.zip(coverages).map(|(score, covered)| glam::dvec2(score.into(), 1.0) * covered).sum()
    }

    /// The image moved half a pixel to the right.
    pub(crate) fn shifted(&self) -> Self {
        let mut bytes = self.bytes.clone();
        for (byte, &left) in bytes[4..].iter_mut().zip(&self.bytes) {
            *byte = byte.midpoint(left);
        }
        let [columns, rows] = self.covered.clone();
        Self { size_px: self.size_px, covered: [columns.start..columns.end + 1, rows], bytes }
    }

    /// The covered area, in the same units as the area that [`Self::flip`] returns.
    pub(crate) fn covered_area(&self) -> f64 {
        self.bytes.as_chunks::<4>().0.iter().map(|pixel| f64::from(pixel[3])).sum()
    }

    /// The minimum or maximum of the 3x3 block around each pixel, except those on the image's edge.
    fn spread(&self, pick: impl Fn(u8, u8) -> u8) -> Vec<u8> {
        let of_three = |bytes: &[u8], step: usize| -> Vec<u8> {
            let threes = bytes.iter().zip(&bytes[step..]).zip(&bytes[2 * step..]);
            threes.map(|((&a, &b), &c)| pick(pick(a, b), c)).collect()
        };
        of_three(&of_three(&self.bytes, 4), 4 * self.size_px[0])
    }

    /// The sum of the fourth powers of the differences that no `shift` of `other` explains, and the count of covered
    /// pixels.
    pub(crate) fn unexplained_by(&self, other: &Self, shift: Shift) -> [u64; 2] {
        let [bytes, middle] = [self, other].map(|screen| &screen.bytes[4 * (self.size_px[0] + 1)..]);
        let mut low = other.spread(u8::min);
        let mut high = other.spread(u8::max);
        for ends in [&mut low, &mut high].into_iter().filter(|_| shift == Shift::HalfPixel) {
            for (end, &middle) in ends.iter_mut().zip(middle) {
                *end = end.midpoint(middle);
            }
        }
        let outside = bytes
            .iter()
            .zip(&low)
            .zip(&high)
            .map(|((&value, &low), &high)| low.saturating_sub(value).max(value.saturating_sub(high)));
        let outside: Vec<_> = outside.collect();
        let seen = outside.as_chunks::<4>().0.iter().filter(|&&channels| u32::from_ne_bytes(channels) != 0);
        let sum =
            seen.map(|&[red, green, blue, coverage]| u64::from(red.max(green).max(blue).max(coverage)).pow(4)).sum();
        [sum, bytes.as_chunks::<4>().0.iter().filter(|pixel| pixel[3] > 0).count() as u64]
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Shift {
    OnePixel,
    /// Stands in for one pixel at twice the size, which would take three times as long to draw as all other sizes.
    HalfPixel,
}
