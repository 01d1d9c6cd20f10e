//! A level has one colour everywhere.

/// Okabe and Ito's colours for colour-blind readers, then some of Paul Tol's. A number always goes with them.
const LEVELS: [[u8; 3]; 13] = [
    [0xC9, 0xCD, 0xD4],
    [0x56, 0xB4, 0xE9],
    [0x1F, 0xB5, 0x8A],
    [0xF0, 0xE4, 0x42],
    [0xE8, 0x74, 0x1E],
    [0xCC, 0x79, 0xA7],
    [0x4A, 0x86, 0xD8],
    [0xE6, 0x9F, 0x00],
    [0x99, 0xDD, 0xFF],
    [0xAA, 0xAA, 0x00],
    [0xFF, 0xAA, 0xBB],
    [0xBB, 0xCC, 0x33],
    [0xEE, 0x88, 0x66],
];

/// A level's colour, in sRGB. Black text reads well on all of them.
pub fn level(level: usize) -> [u8; 3] {
    LEVELS[level % LEVELS.len()]
}

/// The heat map for errors, from none to the worst, in sRGB. Lightness rises all the way, so the order shows without
/// the hues.
pub const HEAT: [[u8; 3]; 5] =
    [[0x2B, 0x3A, 0x67], [0x5B, 0x4B, 0xA8], [0xC2, 0x47, 0x8A], [0xF5, 0x8A, 0x3C], [0xFC, 0xF0, 0x6A]];

pub fn heat(share: f32) -> [u8; 3] {
    let place = share.clamp(0.0, 1.0) * 3.999;
    let [from, to] = [0, 1].map(|step| glam::U8Vec3::from(HEAT[place as usize + step]).as_vec3());
    from.lerp(to, place.fract()).as_u8vec3().to_array()
}

/// The colours of plot series that are not levels, in sRGB.
pub const OTHERS: [[u8; 3]; 3] = [[0x7C, 0x8C, 0xF0], [0x7A, 0x7F, 0x8A], [0xB8, 0xA0, 0xE8]];

/// The colours of a group's proxy, and of what such proxies save.
pub const GROUP: [u8; 3] = [224, 224, 216];
pub const SAVED: [u8; 3] = [96, 104, 116];

/// A group's colour, which differs clearly from those of its neighbours in the list.
pub fn group(group: usize) -> [u8; 3] {
    let hue = group as f32 * 0.618_034;
    [0.0, 2.0 / 3.0, 1.0 / 3.0]
        .map(|shift| (90.0 + 150.0 * (((hue + shift).fract() * 6.0 - 3.0).abs() - 1.0).clamp(0.0, 1.0)) as u8)
}
