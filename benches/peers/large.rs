//! A Preview chain of 10M triangles, beside one of 1M.

use std::path::Path;

use lodscope_formats::{LevelFormat, Links};

use super::Fallible;
use super::speed::{bake_apart, generated, line};

pub(crate) fn run(scratch: &Path) -> Fallible<()> {
    let bake = |millions: usize| {
        let path = scratch.join(format!("{millions}M.glb"));
        std::fs::write(&path, LevelFormat::Glb.write(&generated(millions * 1_000_000)?, &Links::default())?)?;
        bake_apart(&path, &["--quality", "preview"])
    };
    let [small_s, small_mb] = bake(1)?;
    let [large_s, large_mb] = bake(10)?;
    line("Preview chain of 10M generated triangles, measured", large_s, "The same at 1M", Ok(small_s));
    println!("\nPeak memory: {large_mb:.0} MB at 10M triangles, and {small_mb:.0} MB at 1M.");
    Ok(())
}
