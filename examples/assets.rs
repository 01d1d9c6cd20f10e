//! Regenerates `assets/`: the samples and the JSON Schemas.

use std::error::Error;
use std::fs;
use std::path::Path;

use lodscope::formats::{LevelFormat, Links};
use lodscope::manifest::Manifest;
use lodscope::{samples, scene};

fn main() -> Result<(), Box<dyn Error>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("assets");
    let links = Links::default();
    fs::write(folder.join("hydrant.glb"), LevelFormat::Glb.write(&samples::hydrant()?, &links)?)?;
    fs::write(folder.join("tile.obj"), LevelFormat::Obj.write(&samples::tile()?, &links)?)?;
    fs::write(folder.join("manifest.schema.json"), format!("{:#}\n", Manifest::schema()))?;
    fs::write(folder.join("project.schema.json"), format!("{:#}\n", lodscope_store::project_schema()))?;
    fs::write(folder.join("boulder.glb"), LevelFormat::Glb.write(&samples::boulder()?, &links)?)?;
    let park = scene::SampleScene::Park;
    fs::write(folder.join(park.file_name()), park.scene().to_json())?;
    fs::write(folder.join("scene.schema.json"), format!("{:#}\n", scene::Scene::schema()))?;
    Ok(())
}
