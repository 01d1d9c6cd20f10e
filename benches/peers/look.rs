//! The share of gltfpack's triangles that gives the same look, by a judge that has none of lodscope's code.

use std::path::{Path, PathBuf};
use std::process::Command;

use lodscope_base::cancel::Task;
use lodscope_base::{files, human};
use lodscope_formats as formats;
use lodscope_store as store;
use lodscope_store::batch::Batch;
use lodscope_store::{Shard, batch};
use serde_json::json;

use super::{Fallible, geometric_mean, header, model_name, row, simplifiers};

/// One level, at one size on screen.
#[derive(serde::Deserialize)]
struct Verdict {
    draws: usize,
    flip: f64,
    share: f64,
}

/// `judge` is the folder of `contest.py`, which reads only glTF.
pub(crate) fn run(folder: &Path, judge: &Path, scratch: &Path) -> Fallible<()> {
    header(&["Model", "Triangles", "Draws", "By ratio", "No flags", "Static", "Worst FLIP", "Static draws at 32 px"]);
    let mut shares = [Vec::new(), Vec::new(), Vec::new()];
    for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
        let path = std::path::absolute(entry?.path())?;
        if !path.extension().is_some_and(|extension| extension == "glb" || extension == "gltf") {
            continue;
        }
        let out = tempfile::tempdir_in(scratch)?;
        let by_ratio = json!({ "levels": [{ "ratio": 0.25 }, { "ratio": 0.1 }, { "ratio": 0.03 }] });
        let manifests = [
            baked(&path, out.path(), "by_ratio", by_ratio)?,
            baked(&path, out.path(), "default", json!({}))?,
            baked(&path, out.path(), "static", json!({ "static": true }))?,
        ];
        let printed =
            simplifiers::run(Command::new("python3").args(["-c", include_str!("look.py")]).arg(judge).args(manifests))?;
        let chains: [Vec<Verdict>; 3] = serde_json::from_str(&printed)?;
        let means = chains.each_ref().map(|chain| geometric_mean(chain.iter().map(|verdict| verdict.share)));
        let counts = formats::read(&path)?.asset.counts();
        row([
            model_name(&std::path::absolute(folder)?, &path),
            human::count(counts.triangles),
            counts.draw_calls.to_string(),
            format!("{:.2}", means[0]),
            format!("{:.2}", means[1]),
            format!("{:.2}", means[2]),
            format!("{:.3}", chains[1..].iter().flatten().map(|verdict| verdict.flip).fold(0.0, f64::max)),
            chains[2].last().map_or(String::new(), |verdict| verdict.draws.to_string()),
        ]);
        for (all, mean) in shares.iter_mut().zip(means) {
            all.push(mean);
        }
    }
    let [by_ratio, default, fused] = shares.map(|all| format!("**{:.2}**", geometric_mean(all)));
    row(["**All**", "", "", &by_ratio, &default, &fused, "", ""].map(str::to_owned));
    Ok(())
}

/// Bakes a chain into `out`, and returns the path of its manifest.
fn baked(mesh: &Path, out: &Path, stem: &str, settings: serde_json::Value) -> Fallible<PathBuf> {
    let manifest = [out.join(format!("{stem}.lod.json"))];
    std::fs::write(&manifest[0], json!({ "source": files::relative(out, mesh), "bake": settings }).to_string())?;
    let mut failure = None;
    let inputs = store::gather(&manifest, None, false, Shard::WHOLE);
    batch::run(&Batch::default(), inputs, &Task::default(), |outcome| failure = outcome.err())?;
    let [manifest] = manifest;
    failure.map_or(Ok(manifest), |error| Err(error.into()))
}
