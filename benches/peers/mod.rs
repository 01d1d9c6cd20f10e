//! Runs lodscope beside its peers on a folder of meshes, and prints the tables of `docs/performance.md`.
//!
//! The peers are bare `meshopt::simplify`, and whichever of gltfpack, Blender and PyMeshLab are on the PATH.

mod awkward;
mod groups;
mod hierarchies;
mod interfaces;
mod large;
mod look;
mod plans;
mod quality;
mod rebuild;
mod scenes;
mod simplifiers;
mod speed;
mod techniques;

use std::path::{Path, PathBuf};

use clap::Parser;
use lodscope_bake::settings::{BakeSettings, Target};

/// With this environment variable set, the benchmark runs as the lodscope program.
pub(crate) const AS_PROGRAM: &str = "LODSCOPE_BENCHMARK_AS_PROGRAM";

type Fallible<T> = Result<T, Box<dyn std::error::Error>>;

#[derive(Parser)]
struct Arguments {
    /// Meshes to compare looks and errors on, at any depth. Without it, only times are compared
    folder: Option<PathBuf>,
    /// The mesh to compare times on [default: a generated one of 100,000 triangles]
    #[arg(long)]
    timed: Option<PathBuf>,
    /// A mesh with several materials, to time the default chain and a proxy on
    #[arg(long)]
    textured: Option<PathBuf>,
    /// A skinned mesh with clips, to time beside itself at rest
    #[arg(long)]
    animated: Option<PathBuf>,
    /// Run only these [default: all]
    #[arg(long, value_delimiter = ',')]
    only: Vec<Suite>,
    #[arg(long, hide = true)]
    alone: Option<PathBuf>,
    #[arg(long, hide = true)]
    planned: bool,
    #[arg(long, hide = true, default_value = "final")]
    quality: lodscope_reduce::simplify::Quality,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Suite {
    Groups,
    Look,
    Errors,
    Times,
    Plans,
    /// Every command and every view
    Interfaces,
    Hierarchies,
    /// It needs about 10 GB of memory
    Large,
}

pub(crate) fn run() -> Fallible<()> {
    let arguments = Arguments::parse();
    if let Some(mesh) = &arguments.alone {
        let settings = if arguments.planned { BakeSettings::default() } else { four_ratios() };
        return speed::bake_alone(mesh, &settings, arguments.quality);
    }
    let scratch = tempfile::tempdir()?;
    let wants = |suite| arguments.only.is_empty() || arguments.only.contains(&suite);
    if wants(Suite::Groups) {
        groups::run(scratch.path())?;
    }
    if let Some(folder) = arguments.folder.as_ref().filter(|_| wants(Suite::Look)) {
        look::run(folder, scratch.path())?;
    }
    if let Some(folder) = arguments.folder.as_ref().filter(|_| wants(Suite::Errors)) {
        quality::run(folder, scratch.path())?;
    }
    if wants(Suite::Interfaces) {
        interfaces::run(scratch.path())?;
    }
    if [Suite::Hierarchies, Suite::Plans, Suite::Times, Suite::Large].into_iter().any(wants) {
        header(&["Step", "lodscope", "Peer", "Peer's time", "Ratio"]);
    }
    if wants(Suite::Hierarchies) {
        hierarchies::run()?;
    }
    if wants(Suite::Plans) {
        arguments.folder.as_deref().map(|folder| plans::library(folder, scratch.path())).transpose()?;
        arguments.textured.as_deref().map(|mesh| plans::sliders(mesh, scratch.path())).transpose()?;
    }
    if wants(Suite::Times) {
        awkward::run()?;
        arguments.textured.as_deref().map(|mesh| techniques::textured(mesh, scratch.path())).transpose()?;
        arguments.animated.as_deref().map(techniques::animated).transpose()?;
        speed::run(arguments.timed.as_deref(), scratch.path())?;
    }
    if wants(Suite::Large) {
        large::run(scratch.path())?;
    }
    Ok(())
}

const RATIOS: [f64; 4] = [0.5, 0.25, 0.1, 0.03];

/// A chain that any simplifier can be asked for.
fn four_ratios() -> BakeSettings {
    BakeSettings { levels: RATIOS.map(|ratio| Target::Ratio(ratio).into()).into(), ..BakeSettings::default() }
}

fn geometric_mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let logarithms: Vec<_> = values.into_iter().map(f64::ln).collect();
    (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp()
}

/// The name of the file or folder directly in `folder` that holds the mesh.
fn model_name(folder: &Path, mesh: &Path) -> String {
    lodscope_base::files::relative(folder, mesh).split('/').next().unwrap_or_default().to_owned()
}

/// Prints a row of a Markdown table.
fn row(cells: impl IntoIterator<Item = String>) {
    println!("| {} |", cells.into_iter().collect::<Vec<_>>().join(" | "));
}

fn header(titles: &[&str]) {
    println!();
    row(titles.iter().map(|title| title.to_string()));
    row((0..titles.len()).map(|column| if column == 0 { "---" } else { "--:" }.to_owned()));
}
