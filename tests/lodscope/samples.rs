//! What ships in `assets/` is what the generators and the types give. `cargo run --example assets` writes it.

use std::path::{Path, PathBuf};

use lodscope::manifest::Manifest;
use lodscope::settings::BakeSettings;
use lodscope::{formats, samples};

use crate::support::*;

fn shipped(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("assets").join(name)
}

#[test]
fn the_samples_match_their_generators() {
    for (name, generated) in [("hydrant.glb", samples::hydrant()), ("tile.obj", samples::tile())] {
        let (found, wanted) =
            (formats::read(&shipped(name)).unwrap().asset.rest_surface(), generated.unwrap().rest_surface());
        assert_eq!(found.faces.len(), wanted.faces.len());
        assert_near(found.area(), wanted.area(), 1e-6);
    }
}

#[test]
fn the_schema_matches_the_types() {
    let found: serde_json::Value =
        serde_json::from_slice(&std::fs::read(shipped("manifest.schema.json")).unwrap()).unwrap();
    assert_eq!(found, Manifest::schema());
}

#[test]
fn every_bake_slider_matters_on_the_built_in_sample() {
    let source = source(&samples::hydrant().unwrap());
    assert!(source.counts.triangles >= 30_000);
    let base = ratios(&[0.1]);
    let settings = [
        BakeSettings { feature_angle_deg: 15.0, ..base.clone() },
        BakeSettings { seam_penalty: 1.0, ..base.clone() },
        base,
    ];
    let [sharper, looser, plain] =
        settings.map(|settings| glb(&bake_at(QUALITIES[0], &source, &settings).links[0].level.asset));
    assert!(sharper != plain && looser != plain);
}
