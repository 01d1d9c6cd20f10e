//! The maths functions whose last bit differs from one C library to another, and between processors in one library.
//!
//! One bit can change which edge collapses. Defined here, they serve the standard library, meshoptimizer and every
//! other crate alike, so a bake gives the same bytes on any Linux.

#![expect(unsafe_code, reason = "these take the place of the C library's symbols, and have their signatures")]

use std::mem::MaybeUninit;

macro_rules! define {
    ($number:ty: $($name:ident($($argument:ident),+)),+) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name($($argument: $number),+) -> $number {
            libm::$name($($argument),+)
        }
    )+};
}

define!(f64: acos(x), asin(x), atan(x), atan2(y, x), cos(x), sin(x), tan(x), hypot(x, y));
define!(f64: exp(x), exp2(x), log(x), log2(x), log10(x), pow(x, y));
define!(f32: acosf(x), asinf(x), atanf(x), atan2f(y, x), cosf(x), sinf(x), tanf(x), hypotf(x, y));
define!(f32: expf(x), exp2f(x), logf(x), log2f(x), log10f(x));

/// Converting to sRGB calls `powf` for every pixel. The version in `pxfm` is several times as fast as `libm`'s, and is
/// correctly rounded.
#[unsafe(no_mangle)]
extern "C" fn powf(x: f32, y: f32) -> f32 {
    pxfm::f_powf(x, y)
}

#[unsafe(no_mangle)]
extern "C" fn sincos(x: f64, sine: &mut MaybeUninit<f64>, cosine: &mut MaybeUninit<f64>) {
    sine.write(libm::sin(x));
    cosine.write(libm::cos(x));
}

#[unsafe(no_mangle)]
extern "C" fn sincosf(x: f32, sine: &mut MaybeUninit<f32>, cosine: &mut MaybeUninit<f32>) {
    sine.write(libm::sinf(x));
    cosine.write(libm::cosf(x));
}
