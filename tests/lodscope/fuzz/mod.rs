//! Seeded changes to lodscope's own files. Whatever a reader accepts is then put through all that could follow.
//!
//! `LODSCOPE_FUZZ=FIRST..END` chooses other rounds, for a long run or to meet one again.

mod mutate;
mod seeds;

use std::path::Path;
use std::sync::Arc;

use lodscope_bake::Source;
use lodscope_base::cancel::Task;
use lodscope_base::{files, jobs};
use lodscope_formats as formats;
use lodscope_formats::{Grouping, LevelFormat, Links};
use lodscope_reduce::hierarchy::{Hierarchy, HierarchyKind};
use lodscope_reduce::simplify::Quality;
use lodscope_scene::report::Baseline;
use lodscope_scene::{Review, Scene, Setup, World, report};
use lodscope_store::Stored;
use lodscope_store::export::table::Table;
use lodscope_store::manifest::Preset;
use lodscope_test_support::*;

type Tried = Result<(), Box<dyn std::error::Error>>;

fn mesh(path: &Path, round: usize) -> Tried {
    let import = formats::read(path)?;
    let task = Task::default();
    let levels = [import.asset.clone(), import.asset.clone()];
    _ = [LevelFormat::Glb, LevelFormat::Obj].map(|format| format.write(&import.asset, &Links::default()));
    _ = (
        [Grouping::Names, Grouping::Group(&[1.0])]
            .map(|grouping| formats::write_fbx("a", &levels, grouping, &mut |_| None)),
        lodscope_asset::merge::side_by_side("a", &levels, &[])
            .and_then(|merged| lodscope_asset::plain::core_only(&merged, lodscope_asset::images::as_png_or_jpeg)),
        lodscope_asset::merge::merge_levels("a", &levels, &[0.5, 0.0], false),
    );
    for prop in import.props().iter() {
        _ = import.only(Some(prop));
    }
    _ = [HierarchyKind::Clusters, HierarchyKind::Tiles(16)]
        .map(|kind| Hierarchy::build(&import, kind, &task).map(|built| built.all()));
    let source = Source::new(import)?;
    let mut settings = ratios(&[0.4]);
    settings.min_triangles = 1;
    settings.levels[0].merge_parts = true;
    // Measuring takes a hundred times as long as the rest.
    let chain = match round % 16 {
        0 => lodscope_bake::bake(&source, &settings, Quality::Final, &task)?,
        _ => lodscope_bake::preview(&source, &settings, &task, drop)?,
    };
    for level in chain.levels() {
        _ = glb(&level.asset);
    }
    Ok(())
}

fn scene(path: &Path) -> Tried {
    let scene = Scene::parse(&files::read(path)?)?.0;
    let task = Task::default();
    let world = Arc::new(World::read(&scene, path, &Default::default(), &[], &task)?);
    // Skip large scenes. Sizes within the limits are valid, only slow.
    if world.objects.len() * scene.paths.iter().map(|path| path.frames()).sum::<usize>() < 100_000 {
        let mut review = Review::new(Setup::new(scene, world.clone(), world.props.clone()).into(), &task)?;
        _ = (report::json(&review), report::csv(&review), report::junit::of_review(&review, "a"));
        Baseline::parse(&files::read(&path.with_file_name("baseline.json"))?)?.compare(&mut review)?;
    }
    Ok(())
}

fn exercise(folder: &Folder, name: &str, round: usize) -> Tried {
    let path = folder.at(name);
    let whole_scene = folder.at("a.scene.json");
    match name {
        "a.mtl" => mesh(&folder.at("a.obj"), round),
        "layout.csv" | "baseline.json" | "a.scene.json" => scene(&whole_scene),
        "a.lodt" => Ok(Table::parse(&folder.read(name)).map(|table| _ = table.level(5.0, Some(9)))?),
        "a.preset.json" => {
            Ok(Preset::parse("a", &folder.read(name))?.0.applied_to(&Default::default(), 2.0).map(drop)?)
        }
        "prop.lod.json" => {
            let stored = Stored::read(&path)?;
            let work = lodscope_store::gather(&[folder.at("")], None, false, lodscope_store::Shard::WHOLE);
            _ = (lodscope_store::batch::check(&Default::default(), &work, &Task::default()), scene(&whole_scene));
            let source = Source::new(formats::read(&stored.source_path())?)?;
            Ok(lodscope_bake::preview(&source, &stored.tuning().bake, &Task::default(), drop).map(drop)?)
        }
        _ => mesh(&path, round),
    }
}

#[test]
fn no_changed_file_causes_a_panic() {
    let rounds = std::env::var("LODSCOPE_FUZZ").unwrap_or_else(|_| "0..100".to_owned());
    let [first, end] =
        rounds.split_once("..").map(|(first, end)| [first, end].map(|round| round.parse().unwrap())).unwrap();
    let (folder, names) = seeds::folder();
    for name in names.iter() {
        exercise(&folder, name, 1).unwrap_or_else(|error| panic!("{name}: {error}"));
    }
    let mut accepted = 0;
    let mut refused = 0;
    let mut panics = Vec::new();
    for (round, (slot, name)) in
        (first..end).flat_map(|round: usize| names.iter().enumerate().map(move |name| (round, name)))
    {
        // This line is the only clue if the process dies.
        eprintln!("round {round}, {name}");
        let seed = folder.read(name);
        folder.write(name, mutate::mutated(&seed, &mut Dice::new(round * names.len() + slot)));
        match jobs::caught(|| exercise(&folder, name, round).is_ok()) {
            Ok(true) => accepted += 1,
            Ok(false) => refused += 1,
            Err(fault) => panics.push(format!("round {round}, {name}: {fault}")),
        }
        folder.write(name, seed);
    }
    assert_eq!(panics, Vec::<String>::new());
    eprintln!("{accepted} accepted and {refused} refused");
    assert!(accepted * 8 > refused && refused * 8 > accepted, "{accepted} accepted and {refused} refused");
}
