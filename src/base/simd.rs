//! Runs the hottest loops with AVX2 where the processor has it.
//!
//! Rust never fuses a multiplication with an addition by itself, so both forms of a loop give the same bits.

/// Runs `work` with AVX2 if possible. It is compiled twice with all that is inlined into it, so it and its hot callees
/// must be `#[inline(always)]`.
#[inline(always)]
pub fn vectorized<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = *AVX2 {
        return fearless_simd::Simd::vectorize(avx2, work);
    }
    work()
}

/// Proof that the processor has AVX2. `LODSCOPE_NO_AVX2` turns it off, so that a test can compare the two forms.
#[cfg(target_arch = "x86_64")]
static AVX2: std::sync::LazyLock<Option<fearless_simd::Avx2>> = std::sync::LazyLock::new(|| {
    fearless_simd::Level::new().as_avx2().filter(|_| std::env::var_os("LODSCOPE_NO_AVX2").is_none())
});
