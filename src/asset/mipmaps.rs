//! Mipmaps, and keeping a cut-out's alpha coverage in them.

use image::RgbaImage;

/// Filtered alphas are counted in sixteenths of an 8-bit step.
const ALPHA_SUBSTEPS: usize = 16;
/// The most that a cut-out's alpha contrast is raised. With more, noise would decide what is drawn.
const MAX_GAIN: f64 = 8.0;

/// Halves an image by averaging its bytes, as Godot does. An engine that averages in linear light shows a busy texture
/// paler.
pub(crate) fn halved(image: &RgbaImage) -> RgbaImage {
    let [width, height] = [image.width(), image.height()];
    let [half_width, half_height] = [(width / 2).max(1), (height / 2).max(1)];
    let row = |y: u32| &image.as_raw().as_chunks::<4>().0[(y.min(height - 1) * width) as usize..][..width as usize];
    let mut halved = Vec::with_capacity((half_width * half_height) as usize);
    for [upper, lower] in (0..half_height).map(|y| [row(2 * y), row(2 * y + 1)]) {
        halved.extend(upper.chunks(2).zip(lower.chunks(2)).take(half_width as usize).map(|(upper, lower)| {
            let four = [upper[0], upper[upper.len() - 1], lower[0], lower[lower.len() - 1]];
            [0, 1, 2, 3]
                .map(|channel| ((four.iter().map(|texel| u16::from(texel[channel])).sum::<u16>() + 2) / 4) as u8)
        }));
    }
    RgbaImage::from_raw(half_width, half_height, halved.into_flattened()).expect("it has all its texels")
}

/// The image and its mipmaps, down to one texel.
pub(crate) fn mipmaps(largest: RgbaImage) -> Vec<RgbaImage> {
    let halved = |image: &RgbaImage| (image.width().max(image.height()) > 1).then(|| halved(image));
    std::iter::successors(Some(largest).filter(|image| !image.is_empty()), halved).collect()
}

/// For each alpha value, the share of the image at or above it. A GPU filters texels before the alpha test, so this
/// takes four bilinear samples for each texel.
fn coverage_by_alpha(image: &RgbaImage) -> Vec<f64> {
    let mut counts = vec![0u64; 256 * ALPHA_SUBSTEPS];
    let alpha = |x: u32, y: u32| usize::from(image[(x.min(image.width() - 1), y.min(image.height() - 1))][3]);
    for (x, y, _) in image.enumerate_pixels() {
        let four = [alpha(x, y), alpha(x + 1, y), alpha(x, y + 1), alpha(x + 1, y + 1)];
        (0..4).for_each(|corner| {
            counts[9 * four[corner] + 3 * (four[corner ^ 1] + four[corner ^ 2]) + four[corner ^ 3]] += 1
        });
    }
    (1..counts.len()).rev().for_each(|alpha| counts[alpha - 1] += counts[alpha]);
    counts.iter().map(|&count| count as f64 / counts[0] as f64).collect()
}

/// The share of an image that a cut-out with this cutoff draws.
pub fn coverage(image: &RgbaImage, cutoff: u8) -> f64 {
    coverage_by_alpha(image)[usize::from(cutoff) * ALPHA_SUBSTEPS]
}

/// Rescales an image's alpha so that its coverage at `cutoff` is as near to `wanted` as possible. Averaging pulls thin
/// leaves under the cutoff, so without this a tree goes bare with distance.
pub(crate) fn set_coverage(image: &mut RgbaImage, cutoff: u8, wanted: f64) {
    let (shares, at_cutoff) = (coverage_by_alpha(image), usize::from(cutoff) * ALPHA_SUBSTEPS);
    let miss = |&alpha: &usize| ((shares[alpha] - wanted).abs().to_bits(), alpha.abs_diff(at_cutoff));
    let threshold = (1..=255 * ALPHA_SUBSTEPS).min_by_key(miss).unwrap_or(at_cutoff) as f64 / ALPHA_SUBSTEPS as f64;
    let alphas = || image.pixels().map(|texel| texel[3]);
    let [least, most, cutoff] = [alphas().min().unwrap_or(0), alphas().max().unwrap_or(0), cutoff].map(f64::from);
    // Spread alphas that lie close to the cutoff, or compression would carry them across it.
    let room = (cutoff / (threshold - least).max(1.0)).min((255.0 - cutoff) / (most - threshold).max(1.0));
    let gain = room.min(MAX_GAIN).max(cutoff / threshold);
    for texel in image.pixels_mut() {
        texel[3] = (cutoff + (f64::from(texel[3]) - threshold) * gain).round() as u8;
    }
}
