//! Real assets, judged by tools that share no code with lodscope. `.ci/run` sets them up.
//!
//! `LODSCOPE_SHARED` names a folder with `corpus/models`, `corpus/formats` and `tools/deviation.py`.

use std::path::{Path, PathBuf};
use std::process::Command;

use lodscope::formats;
use serde_json::Value;

use crate::support::*;

pub fn shared(path: &str) -> PathBuf {
    let beside = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared");
    std::env::var_os("LODSCOPE_SHARED").map_or_else(beside, PathBuf::from).join(path)
}

fn meshes(below: &str) -> Vec<PathBuf> {
    let entries =
        walkdir::WalkDir::new(shared(below)).sort_by_file_name().into_iter().map(|entry| entry.unwrap().into_path());
    let found: Vec<_> = entries.filter(|path| formats::is_mesh(path)).collect();
    assert!(!found.is_empty());
    found
}

fn judge(command: &mut Command) -> Value {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

/// The baked levels' records.
fn bake_into(folder: &Folder, mesh: &Path) -> Vec<Value> {
    let run = folder.run_with(&["bake", mesh.to_str().unwrap(), "--out", ".", "--json"]);
    assert_eq!(run.code, Some(0), "{}", run.stderr);
    serde_json::from_str::<Value>(&run.stdout).unwrap()["assets"][0]["levels"].as_array().unwrap()[1..].to_vec()
}

#[test]
#[ignore = "needs the corpus, and Python with numpy, scipy, trimesh and libigl"]
fn reported_errors_agree_with_an_independent_measure() {
    for name in ["kaykit_castle", "spot", "scorpion", "shoe"] {
        let (folder, mesh) = (Folder::new(), meshes(&format!("corpus/models/{name}")).remove(0));
        let levels = bake_into(&folder, &mesh);
        assert!(levels.len() >= 3);
        for level in levels {
            let found = judge(
                Command::new("python3")
                    .arg(shared("tools/deviation.py"))
                    .arg(&mesh)
                    .arg(folder.at(level["file"].as_str().unwrap())),
            );
            let [reported, truth, diagonal] =
                [&level["surface_error"], &found["hausdorff"], &found["diagonal"]].map(|value| value.as_f64().unwrap());
            println!("{name} {}: {:.4} times the independent measure", level["triangles"], reported / truth);
            assert!(
                truth <= reported && reported <= 1.1 * truth + 1e-4 * diagonal,
                "{name}: {reported} against {truth}"
            );
        }
    }
}

#[test]
#[ignore = "needs the corpus, and Node with gltf-validator"]
fn every_model_bakes_to_valid_gltf_and_reaches_a_quarter() {
    let errors = |file: &Path| {
        judge(Command::new("node").arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/judges/validate.cjs")).arg(file))
    };
    for mesh in meshes("corpus/models") {
        let (folder, triangles) = (Folder::new(), formats::read(&mesh).unwrap().asset.counts().triangles as u64);
        let levels = bake_into(&folder, &mesh);
        assert!(triangles <= 3000 || levels[1]["triangles"].as_u64().unwrap() <= triangles.div_ceil(4), "{mesh:?}");
        for level in levels {
            assert_eq!(errors(&folder.at(level["file"].as_str().unwrap())), serde_json::json!([]), "{mesh:?}");
        }
    }
}
