use glam::{DVec3, dvec3};
use lodscope_measure::features::{FeatureLines, Segment, kept_features};

fn along_x(from: f64, to: f64, y: f64, angle_deg: f32) -> Segment {
    Segment { ends: [dvec3(from, y, 0.0), dvec3(to, y, 0.0)], angle_deg }
}

#[test]
fn a_crease_is_kept_by_an_edge_that_is_near_parallel_and_sharp() {
    let crease = [along_x(0.0, 1.0, 0.0, 90.0)];
    let is_kept_by = |edge: Segment| kept_features(&crease, &[edge], 0.1)[0];
    assert!(is_kept_by(along_x(5.0, -5.0, 0.09, 50.0)));
    assert!(!is_kept_by(along_x(-5.0, 5.0, 0.11, 90.0)), "too far");
    assert!(!is_kept_by(along_x(-5.0, 5.0, 0.0, 40.0)), "too soft");
    assert!(!is_kept_by(along_x(0.7, 5.0, 0.0, 90.0)), "it ends too soon");
    assert!(!is_kept_by(Segment { ends: [dvec3(0.5, -1.0, 0.0), dvec3(0.5, 1.0, 0.0)], angle_deg: 90.0 }), "across");
    assert_eq!(kept_features(&crease, &[], 0.1), [false]);
}

#[test]
fn the_share_that_is_kept_goes_by_length() {
    let seams = [along_x(0.0, 3.0, 0.0, 0.0), along_x(0.0, 1.0, 1.0, 0.0)];
    let is_kept = kept_features(&seams, &seams[..1], 0.1);
    let lines = FeatureLines::new(&seams, &is_kept, None, DVec3::ZERO);
    assert_eq!((lines.kept_share, lines.lost.batches[0].positions[1].y), (0.75, 1.0));
}
