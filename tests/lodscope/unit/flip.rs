//! The fast FLIP, against the `flip-rs` crate.

use lodscope_base::random::random;
use lodscope_measure::flip_errors;

/// Blocks of random colours, some of them black or white.
fn blocks(seed: u64, [width_px, height_px]: [usize; 2], block_px: usize) -> Vec<[u8; 3]> {
    let pixel = |place: usize| {
        let block = (place % width_px / block_px + place / width_px / block_px * 100) as u64;
        [0, 1, 2].map(|channel| (random(seed << 32 | block << 2 | channel) * 400.0 - 70.0) as u8)
    };
    (0..width_px * height_px).map(pixel).collect()
}

#[test]
fn every_pixel_scores_as_in_the_reference() {
    for seed in 0..24 {
        let size_px @ [width_px, height_px] = [0, 1].map(|axis| 1 + (random(seed * 2 + axis) * 70.0) as usize);
        let first = blocks(seed, size_px, 1 + seed as usize % 12);
        let other = blocks(seed + 100, size_px, 5);
        // From a faint change to another image altogether.
        let share = [0.02, 0.2, 1.0][seed as usize % 3];
        let mixed = |a: u8, b: u8| (f32::from(a) + (f32::from(b) - f32::from(a)) * share) as u8;
        let second = Vec::from_iter(first.iter().zip(other).map(|(a, b)| [0, 1, 2].map(|at| mixed(a[at], b[at]))));
        let [a, b] =
            [&first, &second].map(|pixels| flip_rs::RgbImage::new(width_px, height_px, pixels.concat()).unwrap());
        let wanted = flip_rs::ldr_flip(&a, &b, flip_rs::DEFAULT_PPD).unwrap().into_pixels();
        let found = flip_errors([&first, &second], size_px);
        let worst = found.iter().zip(&wanted).map(|(a, b)| (a - b).abs()).max_by(f32::total_cmp).unwrap();
        assert!(found.len() == wanted.len() && worst < 1e-3, "seed {seed}: off by {worst}");
    }
}

#[test]
fn an_image_scores_zero_against_itself_whatever_its_fourth_channel() {
    let [opaque, clear] = [255, 0].map(|alpha| {
        Vec::from_iter(blocks(1, [33, 7], 3).into_iter().map(|[red, green, blue]| [red, green, blue, alpha]))
    });
    assert_eq!(flip_errors([&opaque, &clear], [33, 7]), [0.0; 33 * 7]);
}
