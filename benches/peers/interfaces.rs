//! Every command as a whole process, and the work behind every view, on a small input and a large one.

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;

use glam::{DQuat, DVec3, dvec3};
use lodscope_asset::AssetBuilder;
use lodscope_base::cancel::Task;
use lodscope_base::human;
use lodscope_document::field::Field;
use lodscope_document::overlay::EdgeKind;
use lodscope_document::{LayerRequest, OpenRequest, Session, Severity};
use lodscope_formats::{LevelFormat, Links};
use lodscope_measure::pop::{self, PopCamera};
use lodscope_measure::{Movable, Occluders};

use super::simplifiers::PeerInput;
use super::speed::{generated, least, seconds};
use super::{AS_PROGRAM, Fallible, header, row};

const TRIANGLES: [usize; 2] = [4000, 200_000];
/// The size of the prop that the test level repeats, until it has as many triangles as the test mesh.
const PROP_TRIANGLES: usize = 1000;
const FIELD_OBJECTS_PER_TRIANGLE: f64 = 0.5;

/// In order: each command needs the files that the earlier ones write.
const COMMANDS: [&str; 28] = [
    "inspect ring.glb",
    "bake ring.glb --static --out static",
    "bake ring.glb --quality preview --out preview",
    "bake ring.glb",
    "check ring.lod.json",
    "audit ring.lod.json",
    "audit ring.lod.json --html audit.html",
    "bake ring.glb --platform phone",
    "export ring.glb --platform phone --target three --out phone",
    "measure ring.glb ring_LOD1.glb",
    "export ring.lod.json --target gltf --out gltf",
    "export ring.lod.json --target godot --out godot",
    "export ring.lod.json --target three --out three",
    "export ring.lod.json --target babylon --out babylon",
    "export ring.lod.json --target bevy --out bevy",
    "export ring.lod.json --target unity --out unity",
    "export ring.lod.json --target unreal --out unreal",
    "export ring.lod.json --target usd --out usd",
    "inspect usd/ring.usda",
    "tiles ring.glb --out tiles",
    "cluster ring.glb",
    "scene level.glb --static",
    "hlod level.scene.json",
    "check level.scene.json",
    "review level.scene.json --report level.html",
    "export level.scene.json --target godot --out level",
    "samples samples",
    "completions bash",
];

type Times = Vec<(String, f64)>;

pub(crate) fn run(scratch: &Path) -> Fallible<()> {
    let mut peer_s = 0.0;
    let mut columns = Vec::new();
    for triangles in TRIANGLES {
        let folder = &scratch.join(format!("interfaces_{triangles}"));
        write_inputs(folder, triangles)?;
        let peer_input = PeerInput::new(&generated(triangles)?, scratch)?;
        peer_s = least(|| Ok(seconds(|| peer_input.meshopt(peer_input.triangles / 4))?.0))?;
        columns.push([commands(folder)?, views(&folder.join("ring.lod.json"), triangles)?].concat());
    }
    let [small, large] = TRIANGLES.map(|triangles| format!("{} triangles", human::count(triangles)));
    header(&["Command or view", &small, &large, "That over one `meshopt::simplify`"]);
    for ((name, small_s), (_, large_s)) in columns[0].iter().zip(&columns[1]) {
        row([name.clone(), format!("{small_s:.3} s"), format!("{large_s:.3} s"), format!("{:.2}", large_s / peer_s)]);
    }
    Ok(())
}

fn write_inputs(folder: &Path, triangles: usize) -> Fallible<()> {
    std::fs::create_dir_all(folder)?;
    let phone = serde_json::json!({ "platforms": { "phone": { "max_triangles": 3000, "compress": true } } });
    std::fs::write(folder.join(lodscope_store::PROJECT_FILE), phone.to_string())?;
    let prop = generated(PROP_TRIANGLES)?;
    let mut level = AssetBuilder::default();
    let objects = triangles / PROP_TRIANGLES;
    for object in 0..objects {
        let place = dvec3((object % objects.isqrt()) as f64, 0.0, (object / objects.isqrt()) as f64) * 4.0;
        level.add_object("Ring", place, prop.meshes()[0].primitives.clone());
    }
    for (name, asset) in [("ring.glb", generated(triangles)?), ("level.glb", level.finish()?)] {
        std::fs::write(folder.join(name), LevelFormat::Glb.write(&asset, &Links::default())?)?;
    }
    Ok(())
}

/// The seconds that the program takes with these arguments, run in `folder`.
pub(crate) fn command_seconds<'a>(folder: &Path, arguments: impl IntoIterator<Item = &'a OsStr>) -> Fallible<f64> {
    let mut command = Command::new(std::env::current_exe()?);
    command.env(AS_PROGRAM, "1").args(arguments).current_dir(folder).stdout(Stdio::null());
    match seconds(|| Ok(command.stderr(Stdio::piped()).output()?))? {
        // Exit code 1 is a review with findings, which has still done all its work.
        (taken_s, output) if matches!(output.status.code(), Some(0 | 1)) => Ok(taken_s),
        (_, output) => Err(format!("{command:?}: {}", String::from_utf8_lossy(&output.stderr)).into()),
    }
}

fn commands(folder: &Path) -> Fallible<Times> {
    let time = |line: &str| Ok((format!("`{line}`"), command_seconds(folder, line.split(' ').map(OsStr::new))?));
    COMMANDS.into_iter().map(time).collect()
}

/// Times each view until its contents are ready to draw. Timing the drawing itself would need a GPU.
fn views(manifest: &Path, triangles: usize) -> Fallible<Times> {
    let mut session = Session::new(Arc::new(|| ()));
    let open = || {
        session.open(OpenRequest::Files(vec![manifest.to_owned()]));
        while session.document.as_ref().is_none_or(|document| document.is_out_of_date(document.baking.measured())) {
            if let Some(fault) = session.notices.iter().find(|notice| notice.severity == Severity::Error) {
                return Err(fault.text.clone().into());
            }
            session.update(true, false);
            std::thread::sleep(std::time::Duration::from_micros(500));
        }
        Ok(())
    };
    let mut times = vec![("Opening the saved chain".to_owned(), seconds(open)?.0)];
    let document = session.document.as_ref().ok_or("the chain did not open")?;
    let (source, chain) = (&document.source, document.baking.measured());
    let selector = document.selector(chain).ok_or("the chain is not measured")?;
    let mut time = |name: &str, work: &mut dyn FnMut()| {
        let start = std::time::Instant::now();
        work();
        times.push((name.to_owned(), start.elapsed().as_secs_f64()));
    };

    let plain = LayerRequest::default;
    let overlays = [
        ("its error", LayerRequest { heat: true, ..plain() }),
        ("its marked edges", LayerRequest { edges: EdgeKind::ALL.into(), ..plain() }),
        ("its hidden faces", LayerRequest { hidden: Some(Occluders::default()), ..plain() }),
        ("the occluder", LayerRequest { occluder: Some((DVec3::Y, Movable::NONE)), ..plain() }),
    ];
    for (name, wanted) in overlays {
        let mut draw = || chain.drawn.iter().for_each(|level| drop(level.layers(source, &wanted, &Task::default())));
        time(&format!("Compare: every level with {name}"), &mut draw);
    }
    time("Pop: the verdict on every switch", &mut || {
        for (pair, level) in chain.drawn.windows(2).zip(1..) {
            let cameras = PopCamera::around_switch(&selector, level, DQuat::IDENTITY);
            std::hint::black_box(pop::switch_flip([pair[0].subject(), pair[1].subject()], &cameras));
        }
    });
    let objects = (triangles as f64 * FIELD_OBJECTS_PER_TRIANGLE) as usize;
    let mut field = Field::new(objects, Field::fitting_spacing(objects, &selector));
    time("Field: a frame, with an object for every two triangles", &mut || _ = field.select(&selector, DVec3::Y));
    Ok(times)
}
