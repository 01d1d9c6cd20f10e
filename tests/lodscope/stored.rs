//! What users stored with a released version opens whole. A file of `tests/fixtures` is never changed.

use serde_json::Value;

use crate::scene::Scene;
use crate::store::manifest::{Manifest, Preset};
use crate::tests::support::*;

/// Every value of a fixture must come back.
#[track_caller]
fn assert_whole(name: &str, written: &str) {
    let (stored, written): (Value, Value) =
        (serde_json::from_slice(&fixture(name)).unwrap(), serde_json::from_str(written).unwrap());
    for pointer in pointers(&stored, "") {
        match (stored.pointer(&pointer).unwrap(), written.pointer(&pointer)) {
            (Value::Number(number), found) => {
                assert_eq!(number.as_f64(), found.and_then(Value::as_f64), "{name}: {pointer}")
            }
            (Value::Object(_) | Value::Array(_), found) => assert!(found.is_some(), "{name}: {pointer}"),
            (value, found) => assert_eq!(Some(value), found, "{name}: {pointer}"),
        }
    }
}

/// A key that is merely carried along as unknown has lost its meaning.
#[track_caller]
fn assert_understood(read: &impl std::fmt::Debug) {
    let text = format!("{read:?}");
    assert_eq!(
        text.matches("unknown: {").count(),
        text.matches("unknown: {}").count() + text.matches("unknown: {\"studio\"").count()
    );
}

#[test]
fn version_1_opens_whole() {
    let (manifest, warnings) = Manifest::parse(&fixture("1/all.lod.json")).unwrap();
    assert_whole("1/all.lod.json", &manifest.to_json());
    assert_understood(&manifest);
    let built = manifest.built_from.as_ref().unwrap();
    let hashes = [manifest.bake.hash(), manifest.selection_hash(), manifest.results_hash()];
    assert_eq!(hashes, [&*built.settings_hash, &built.selection_hash, &built.results_hash], "it would count as edited");

    let (scene, scene_warnings) = Scene::parse(&fixture("1/all.scene.json")).unwrap();
    assert_whole("1/all.scene.json", &scene.to_json());
    assert_understood(&scene);

    let (preset, preset_warnings) = Preset::parse("all", &fixture("1/all.preset.json")).unwrap();
    assert_whole("1/all.preset.json", &preset.to_json());
    assert_understood(&preset.applied_to(&Default::default(), 1.0).unwrap());
    assert_eq!([warnings, scene_warnings, preset_warnings].concat(), Vec::<String>::new());
}
