//! Runs lodscope beside its peers on a folder of meshes, and prints the tables of `docs/performance.md`.
//!
//! The peers are bare `meshopt::simplify`, and whichever of gltfpack, Blender and PyMeshLab are on the PATH.

mod hierarchies;
mod large;
mod peers;
mod quality;
mod rebuild;
mod scenes;
mod speed;

use std::path::PathBuf;

use clap::Parser;

type Fallible<T> = Result<T, Box<dyn std::error::Error>>;

#[derive(Parser)]
struct Arguments {
    /// Meshes to compare errors on, at any depth. Without it, only times are compared
    folder: Option<PathBuf>,
    /// The mesh to compare times on [default: a generated one of 100,000 triangles]
    #[arg(long)]
    timed: Option<PathBuf>,
    /// Run only these [default: all]
    #[arg(long, value_delimiter = ',')]
    only: Vec<Suite>,
    #[arg(long, hide = true)]
    alone: Option<PathBuf>,
    #[arg(long, hide = true, default_value = "final")]
    quality: crate::reduce::simplify::Quality,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Suite {
    Errors,
    Times,
    Hierarchies,
    /// It needs about 10 GB of memory
    Large,
}

pub fn run() -> Fallible<()> {
    let arguments = Arguments::parse();
    if let Some(mesh) = &arguments.alone {
        return speed::bake_alone(mesh, arguments.quality);
    }
    let scratch = tempfile::tempdir()?;
    let wants = |suite| arguments.only.is_empty() || arguments.only.contains(&suite);
    if let Some(folder) = arguments.folder.as_ref().filter(|_| wants(Suite::Errors)) {
        quality::run(folder, scratch.path())?;
    }
    if [Suite::Hierarchies, Suite::Times, Suite::Large].into_iter().any(wants) {
        header(&["Step", "lodscope", "Peer", "Peer's time", "Ratio"]);
    }
    if wants(Suite::Hierarchies) {
        hierarchies::run()?;
    }
    if wants(Suite::Times) {
        speed::run(arguments.timed.as_deref(), scratch.path())?;
    }
    if wants(Suite::Large) {
        large::run(scratch.path())?;
    }
    Ok(())
}

/// A row of a Markdown table.
fn row(cells: impl IntoIterator<Item = String>) {
    println!("| {} |", cells.into_iter().collect::<Vec<_>>().join(" | "));
}

fn header(titles: &[&str]) {
    println!();
    row(titles.iter().map(|title| title.to_string()));
    row((0..titles.len()).map(|column| if column == 0 { "---" } else { "--:" }.to_owned()));
}
