//! The command line. Results go to stdout, and messages to stderr.

mod audit;
mod bake;
mod changes;
mod check;
mod completions;
mod depfile;
mod events;
mod export;
mod inspect;
mod measure;
mod output;
mod pieces;
mod reports;
mod review;
mod samples;
mod scenes;
mod table;
mod targets;

use std::io::Write;
use std::path::PathBuf;

use clap::{CommandFactory, Parser, Subcommand};
use output::{CommandOutput, CommandResult, OutputFlags};
pub(crate) use output::{Exit, fail};
use serde_json::json;

const EXAMPLES: &str = "\
Examples:
  lodscope hero.glb                          tune its chain in the window
  lodscope inspect hero.glb                  counts, bounds and health
  lodscope bake hero.glb --ratios 0.5,0.1    write hero_LOD1.glb, hero_LOD2.glb and hero.lod.json
  lodscope bake crate.glb --static           merge and bake the far levels of what the game leaves alone
  lodscope bake props --out build/props      bake a folder, with each mesh's saved settings
  lodscope check props                       exit 1 if any chain needs a bake
  lodscope bake props --platform phone       the same assets, fitted to a platform of the project file
  lodscope audit props --report props.html   rank them by their worst pop and their costs
  lodscope export hero.lod.json --target unity --out Assets/Hero
  lodscope measure hero.glb hero_LOD1.glb    the distance between two surfaces
  lodscope review town.scene.json --report town.html
  lodscope hlod town.scene.json              one proxy for each group of far objects
  lodscope tiles terrain.glb --out web       a quadtree, as 3D Tiles
  lodscope samples demo                      meshes and scenes to try all this on

Exit codes: 0 done, 1 a check failed, 2 bad input or usage, 3 an internal error.";

/// A workbench for mesh level of detail, with measured errors. With no command it opens the window.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true, after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// A mesh, a *.lod.json manifest, one of each, or a *.scene.json [default: the built-in sample]
    #[arg(value_name = "FILE", num_args = 0..=2)]
    pub files: Vec<PathBuf>,
    #[command(subcommand)]
    pub command: Option<Subcommands>,
}

#[derive(Subcommand)]
pub(crate) enum Subcommands {
    /// Print a mesh's counts, bounds, materials and health findings
    #[command(after_help = "Example:\n  lodscope inspect hero.glb --json")]
    Inspect(inspect::Arguments),
    /// Write the level files and a manifest for each mesh
    #[command(
        after_help = "Examples:\n  lodscope bake hero.glb --ratios 0.5,0.1\n  lodscope bake props --out build/props"
    )]
    Bake(Box<bake::Arguments>),
    /// Fail on chains that are stale, damaged or over their limits
    #[command(after_help = "Example:\n  lodscope check props")]
    Check(Box<check::Arguments>),
    /// Rank a folder's assets by look and cost, and fail on what has got worse
    #[command(
        after_help = "Examples:\n  lodscope audit props --json > before.json\n  lodscope audit props --baseline before.json --report props.html"
    )]
    Audit(audit::Arguments),
    /// Write a baked chain for an engine, with that engine's thresholds
    #[command(after_help = "Example:\n  lodscope export hero.lod.json --target unity --out Assets/Hero")]
    Export(export::Arguments),
    /// Measure the two-way distance between two surfaces
    #[command(after_help = "Example:\n  lodscope measure hero.glb hero_LOD1.glb")]
    Measure(measure::Arguments),
    /// Replay a scene's camera paths, and fail on flicker, errors, budgets and stale bakes
    #[command(after_help = "Example:\n  lodscope review town.scene.json --report town.html")]
    Review(review::Arguments),
    /// Turn a level that is in one file into a scene, with a baked chain for each distinct mesh
    #[command(after_help = "Example:\n  lodscope scene village.glb")]
    Scene(scenes::SceneArguments),
    /// Group a scene's static objects by place, and bake one proxy for each group
    #[command(after_help = "Example:\n  lodscope hlod town.scene.json")]
    Hlod(scenes::HlodArguments),
    /// Split a large surface into a quadtree of tiles, and write it as 3D Tiles
    #[command(after_help = "Example:\n  lodscope tiles terrain.glb --out web/terrain")]
    Tiles(pieces::TileArguments),
    /// Build a hierarchy of clusters, and write it or one cut of it
    #[command(
        after_help = "Examples:\n  lodscope cluster statue.glb\n  lodscope cluster statue.glb --cut-at 0,2,10 --out cut.glb"
    )]
    Cluster(pieces::ClusterArguments),
    /// Write the sample meshes and scenes to a folder
    #[command(after_help = "Example:\n  lodscope samples demo")]
    Samples(samples::Arguments),
    /// Print a script that completes lodscope's commands in a shell
    #[command(
        after_help = "Examples:\n  source <(lodscope completions bash)\n  lodscope completions powershell >> $PROFILE"
    )]
    Completions(completions::Arguments),
}

impl Subcommands {
    pub(crate) fn run(&self) -> Exit {
        fn guarded<'a, A>(
            run: fn(&A) -> CommandResult,
            arguments: &A,
            style: &'a OutputFlags,
        ) -> (CommandResult, &'a OutputFlags) {
            if style.events {
                events::start();
            }
            (lodscope_base::jobs::caught(|| run(arguments)).unwrap_or_else(|panic| Err(panic.into())), style)
        }
        let (outcome, style) = match self {
            Self::Inspect(arguments) => guarded(inspect::run, arguments, &arguments.style),
            Self::Bake(arguments) => guarded(bake::run, arguments, &arguments.style),
            Self::Check(arguments) => guarded(check::run, arguments, &arguments.style),
            Self::Audit(arguments) => guarded(audit::run, arguments, &arguments.style),
            Self::Export(arguments) => guarded(export::run, arguments, &arguments.style),
            Self::Review(arguments) => guarded(review::run, arguments, &arguments.style),
            Self::Scene(arguments) => guarded(scenes::scene, arguments, &arguments.style),
            Self::Hlod(arguments) => guarded(scenes::hlod, arguments, &arguments.style),
            Self::Measure(arguments) => guarded(measure::run, arguments, &arguments.style),
            Self::Tiles(arguments) => guarded(pieces::tiles, arguments, &arguments.style),
            Self::Cluster(arguments) => guarded(pieces::cluster, arguments, &arguments.style),
            Self::Samples(arguments) => guarded(samples::run, arguments, &arguments.style),
            Self::Completions(arguments) => {
                guarded(|arguments| completions::run(arguments, Arguments::command()), arguments, &arguments.style)
            }
        };
        let report = outcome.unwrap_or_else(|error| CommandOutput {
            text: String::new(),
            json: json!({ "error": error.to_string() }),
            exit: error.report(),
        });
        let text = if style.json { format!("{:#}\n", report.json) } else { report.text };
        // A reader such as `head` may close the pipe early, which is not an error.
        match std::io::stdout().write_all(text.as_bytes()) {
            Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
                fail(format!("the result cannot be written: {error}"))
            }
            _ => report.exit,
        }
    }
}
