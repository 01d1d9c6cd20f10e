//! What ships in `assets/` is what the generators and the types give. `cargo run --example assets` writes it.

use std::path::{Path, PathBuf};

use lodscope_bake::settings::BakeSettings;
use lodscope_formats as formats;
use lodscope_scene::{SampleScene, Scene, samples};
use lodscope_store::manifest::Manifest;
use lodscope_test_support::*;

fn shipped(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("assets").join(name)
}

#[test]
fn the_samples_match_their_generators() {
    for (name, generated) in
        [("hydrant.glb", samples::hydrant()), ("tile.obj", samples::tile()), ("boulder.glb", samples::boulder())]
    {
        let found = formats::read(&shipped(name)).unwrap().asset.rest_surface();
        let wanted = generated.unwrap().rest_surface();
        assert_eq!(found.faces.len(), wanted.faces.len());
        assert_near(found.area(), wanted.area(), 1e-6);
    }
}

#[test]
fn the_schema_matches_the_types() {
    for (name, wanted) in [("manifest.schema.json", Manifest::schema().clone()), ("scene.schema.json", Scene::schema())]
    {
        assert_eq!(
            serde_json::from_slice::<serde_json::Value>(&std::fs::read(shipped(name)).unwrap()).unwrap(),
            wanted
        );
    }
    assert_eq!(
        Scene::parse(&std::fs::read(shipped(SampleScene::Park.file_name())).unwrap()).unwrap(),
        (SampleScene::Park.scene(), Vec::new())
    );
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
        settings.map(|settings| glb(&bake_at(QUALITIES[0], &source, &settings).entries[0].level.asset));
    assert!(sharper != plain && looser != plain);
}

#[test]
#[ignore = "slow"]
fn the_sample_scene_passes_its_review() {
    let folder = Folder::new();
    SampleScene::Park.prepare(&folder.at("park"), &Default::default()).unwrap();
    let report = folder.report("review park/park.scene.json");
    assert!(report["passed"] == true && report["runs"].as_array().unwrap().len() == 4, "{report}");
    assert_eq!(report["findings"], serde_json::json!([]));
}
