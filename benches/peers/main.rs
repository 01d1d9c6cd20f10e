//! Runs lodscope beside its peers on a folder of meshes, and prints the tables of `docs/performance.md`.
//!
//! The peers are bare `meshopt::simplify`, and whichever of gltfpack, Blender and PyMeshLab are on the PATH.

mod hierarchies;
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
    /// Compare errors only
    #[arg(long, conflicts_with = "timed")]
    no_times: bool,
    /// Time tiles and clusters only
    #[arg(long, conflicts_with_all = ["timed", "no_times"])]
    hierarchies: bool,
    #[arg(long, hide = true)]
    alone: Option<PathBuf>,
}

fn main() -> Fallible<()> {
    let arguments = Arguments::parse();
    if let Some(mesh) = &arguments.alone {
        return speed::bake_alone(mesh);
    }
    if arguments.hierarchies {
        return hierarchies::run();
    }
    let scratch = tempfile::tempdir()?;
    if let Some(folder) = &arguments.folder {
        quality::run(folder, scratch.path())?;
    }
    if !arguments.no_times {
        speed::run(arguments.timed.as_deref(), scratch.path())?;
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
