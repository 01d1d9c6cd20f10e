//! The times of what is done only for textured or animated assets.

use std::path::Path;

use lodscope_asset::AssetBuilder;
use lodscope_bake::settings::{BakeSettings, Target, Technique};
use lodscope_formats as formats;

use super::simplifiers::PeerInput;
use super::speed::{decimation_seconds, final_seconds, line, lone_line, preview_seconds, slider_latency};
use super::{Fallible, four_ratios};

pub(crate) fn textured(path: &Path, scratch: &Path) -> Fallible<()> {
    let import = formats::read(path)?;
    let decimations = decimation_seconds(&PeerInput::new(&import.asset, scratch)?, scratch);
    for (step, is_static) in [("Default chain of the textured mesh", false), ("Its static chain", true)] {
        let seconds = final_seconds(&import, &BakeSettings { is_static, ..BakeSettings::default() })?;
        line(
            step,
            seconds,
            "MeshLab's four decimations",
            decimations.as_ref().copied().map_err(|error| error.to_string().into()),
        );
    }
    let proxy = BakeSettings {
        levels: vec![Target::Triangles(1500).into()],
        technique: Some(Technique::Proxy),
        ..BakeSettings::default()
    };
    line(
        "Preview of a proxy of it, of 1,500 triangles",
        preview_seconds(&import, &proxy)?,
        "Its reduced Preview chain",
        preview_seconds(&import, &four_ratios()),
    );
    lone_line("Slider move to its first new level", slider_latency(path)?);
    Ok(())
}

pub(crate) fn animated(path: &Path) -> Fallible<()> {
    let import = formats::read(path)?;
    let mut still = AssetBuilder::from(&import.asset);
    still.scene.animations.clear();
    for node in &mut still.scene.nodes {
        node.skin = None;
    }
    let mut at_rest = import.clone();
    at_rest.asset = still.finish()?;
    line(
        "Final chain of the animated mesh",
        final_seconds(&import, &four_ratios())?,
        "The same with no skin or clips",
        final_seconds(&at_rest, &four_ratios()),
    );
    Ok(())
}
