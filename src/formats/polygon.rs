//! Cutting polygons into triangles.

use glam::DVec3;

/// Returns exactly `corners.len() - 2` triangles, as indices into `corners`, wound as the polygon is.
pub fn triangulate(corners: &[DVec3]) -> Vec<[usize; 3]> {
    let count = corners.len();
    let fan = || (2..count).map(|corner| [0, corner - 1, corner]);
    if count <= 3 {
        return fan().collect();
    }
    let normal_of = |[a, b, c]: [usize; 3]| (corners[b] - corners[a]).cross(corners[c] - corners[a]);
    let normal: DVec3 = fan().map(normal_of).sum();
    // Use a fan for a convex polygon, as engines and other tools do: a warped polygon's shape depends on the cut.
    let is_convex = (0..count).all(|i| normal_of([i, (i + 1) % count, (i + 2) % count]).dot(normal) >= 0.0);
    let Some(normal) = normal.try_normalize().filter(|_| !is_convex) else {
        return fan().collect();
    };

    let (across, up) = normal.any_orthonormal_pair();
    let projected = corners.iter().map(|&corner| [across, up].map(|axis| axis.dot(corner - corners[0])));
    let mut indices: Vec<usize> = Vec::new();
    earcut::Earcut::new().earcut(projected, &[], &mut indices);
    let facing = |&[a, b, c]: &[usize; 3]| if normal_of([a, b, c]).dot(normal) < 0.0 { [a, c, b] } else { [a, b, c] };
    let mut triangles: Vec<_> = indices.as_chunks().0.iter().map(facing).collect();

    // earcut skips corners that lie on a straight edge. Neighbouring faces may meet there, so stitch them back in.
    let mut used = vec![false; count];
    for &corner in &indices {
        used[corner] = true;
    }
    for corner in 0..count {
        if !used[corner] && triangles.len() < count - 2 {
            let nearest_used = |step: usize| (1..count).map(|i| (corner + i * step) % count).find(|&other| used[other]);
            triangles.push([nearest_used(count - 1).unwrap_or(corner), corner, nearest_used(1).unwrap_or(corner)]);
            used[corner] = true;
        }
    }
    triangles.resize(count - 2, [0; 3]);
    triangles
}
