//! The main direction of a spread of vectors.

use glam::{DMat3, DVec3};

/// A vector times its own transpose.
pub fn outer(vector: DVec3) -> DMat3 {
    DMat3::from_cols(vector * vector.x, vector * vector.y, vector * vector.z)
}

/// The eigenvector with the largest eigenvalue, of a symmetric matrix that has no negative one.
pub fn principal_axis(mut moments: DMat3) -> DVec3 {
    // Each squaring doubles the steps of a power iteration.
    for _ in 0..8 {
        moments *= moments.diagonal().element_sum().max(f64::MIN_POSITIVE).recip();
        moments *= moments;
    }
    moments.col(moments.diagonal().max_position()).normalize_or(DVec3::Y)
}
