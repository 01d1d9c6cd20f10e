//! Random numbers that depend only on a key, so that results are the same in any order and on any thread.

/// 64 repeatable random bits for each key, by the SplitMix64 finaliser.
#[inline]
pub(crate) fn mix(key: u64) -> u64 {
    let mut bits = key.wrapping_add(0x9E37_79B9_7F4A_7C15);
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    bits ^ (bits >> 31)
}

/// A repeatable number from 0 to 1 for each key.
#[inline]
pub fn random(key: u64) -> f64 {
    (mix(key) >> 11) as f64 / (1u64 << 53) as f64
}
