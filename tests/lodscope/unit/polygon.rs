use glam::DVec3;
use lodscope_base::geometry::Triangle;
use lodscope_formats::polygon::triangulate;

#[test]
fn a_concave_polygon_keeps_its_area_and_its_facing() {
    // An L, starting from a corner whose fan would cover the notch, with a corner midway along one edge.
    let outline = [[2.0, 1.0], [1.0, 1.0], [1.0, 2.0], [0.0, 2.0], [0.0, 0.0], [1.0, 0.0], [2.0, 0.0]];
    let corners = outline.map(|[x, y]| DVec3::new(x, y, 5.0));
    let triangles: Vec<_> = triangulate(&corners).iter().map(|face| Triangle(face.map(|i| corners[i]))).collect();
    assert_eq!(triangles.len(), 5);
    assert_eq!(triangles.iter().map(Triangle::area).sum::<f64>(), 3.0);
    assert!(triangles.iter().all(|triangle| triangle.area_normal().z >= 0.0));
}
