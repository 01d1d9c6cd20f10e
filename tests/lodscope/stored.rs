//! What users stored with a released version opens whole. A file of `tests/fixtures` is never changed.

use lodscope_scene::{GroupRecord, Scene};
use lodscope_store::manifest::{Manifest, Preset};
use lodscope_test_support::*;
use serde_json::Value;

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

/// Checks that no key was read as unknown. Such a key is carried along, but has lost its meaning.
#[track_caller]
fn assert_understood(read: &impl std::fmt::Debug) {
    let text = format!("{read:?}");
    assert_eq!(
        text.matches("unknown: {").count(),
        text.matches("unknown: {}").count() + text.matches("unknown: {\"studio\"").count()
    );
}

#[test]
fn each_releases_files_open_whole() {
    ["1", "2"].into_iter().for_each(assert_release_opens);
}

/// An old record must still count as its export's, so that a new export can clear away the files that it lists.
#[test]
fn each_releases_records_are_understood() {
    let folder = Folder::new();
    folder.write("hero.glb", glb(&asset(lump().build())));
    folder.succeed(&format!("bake hero.glb {QUICK}"));
    for release in ["1", "2"] {
        folder.write("web/hero.three.export.json", fixture(&format!("{release}/hero.three.export.json")));
        folder.write("web/hero_old.glb", "old");
        folder.succeed("export hero.glb --quality preview --target three --out web");
        assert!(!folder.at("web/hero_old.glb").exists() && folder.at("web/hero.glb").exists(), "{release}");
    }
    let name = "2/cell.group.export.json";
    let (group, stored): (GroupRecord, Value) =
        (serde_json::from_slice(&fixture(name)).unwrap(), serde_json::from_slice(&fixture(name)).unwrap());
    let mut written = serde_json::json!(group);
    (written["files"], written["manifest"]) = (serde_json::json!(group.files), stored["manifest"].clone());
    assert_whole(name, &written.to_string());
}

fn assert_release_opens(release: &str) {
    let fixture = |name: &str| fixture(&format!("{release}/{name}"));
    let assert_whole = |name: &str, written: &str| assert_whole(&format!("{release}/{name}"), written);
    let (manifest, warnings) = Manifest::parse(&fixture("all.lod.json")).unwrap();
    assert_whole("all.lod.json", &manifest.to_json());
    assert_understood(&manifest);
    let built = manifest.built_from.as_ref().unwrap();
    let hashes = [manifest.bake.hash(), manifest.selection_hash(), manifest.results_hash()];
    assert_eq!(hashes, [&*built.settings_hash, &built.selection_hash, &built.results_hash], "it would count as edited");

    let (scene, scene_warnings) = Scene::parse(&fixture("all.scene.json")).unwrap();
    assert_whole("all.scene.json", &scene.to_json());
    assert_understood(&scene);

    let (preset, preset_warnings) = Preset::parse("all", &fixture("all.preset.json")).unwrap();
    assert_whole("all.preset.json", &preset.to_json());
    assert_understood(&preset.applied_to(&Default::default(), 1.0).unwrap());
    assert_eq!([warnings, scene_warnings, preset_warnings].concat(), Vec::<String>::new());
}
