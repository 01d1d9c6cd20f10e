//! Runs the hottest loops with the widest vector instructions that the processor has.
//!
//! Rust never fuses a multiplication with an addition by itself, so all forms of a loop give the same bits.

/// Runs `work` with AVX-512 or AVX2 if possible. It is compiled once for each, with all that is inlined into it, so it
/// and its hot callees must be `#[inline(always)]`.
#[inline(always)]
pub fn vectorized<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    match *LEVEL {
        Some(fearless_simd::Level::Avx512(avx512)) => return fearless_simd::Simd::vectorize(avx512, work),
        Some(fearless_simd::Level::Avx2(avx2)) => return fearless_simd::Simd::vectorize(avx2, work),
        _ => {}
    }
    work()
}

/// What the processor can do. `LODSCOPE_NO_AVX2` and `LODSCOPE_NO_AVX512` lower it, so that a test can compare the
/// forms.
#[cfg(target_arch = "x86_64")]
static LEVEL: std::sync::LazyLock<Option<fearless_simd::Level>> = std::sync::LazyLock::new(|| {
    let (best, is_set) = (fearless_simd::Level::new(), |name| std::env::var_os(name).is_some());
    match () {
        _ if is_set("LODSCOPE_NO_AVX2") => None,
        _ if is_set("LODSCOPE_NO_AVX512") => best.as_avx2().map(fearless_simd::Level::Avx2),
        _ => Some(best),
    }
});

/// The greater of two numbers, or `b` if either is NaN. It takes one instruction, where `f32::max` takes three.
#[inline(always)]
pub fn greater(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

/// The lesser of two numbers, or `b` if either is NaN.
#[inline(always)]
pub fn lesser(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}

/// Like `f32::clamp`, but NaN gives `least`.
#[inline(always)]
pub fn clamped(value: f32, least: f32, most: f32) -> f32 {
    lesser(greater(value, least), most)
}
