//! Times, each beside a peer's in the same run.

use std::f64::consts::TAU;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use glam::dvec3;
use lodscope_asset::draw_mesh::DrawMesh;
use lodscope_asset::{Array, Asset, Primitive, Semantic, Stream, Topology};
use lodscope_bake::settings::{BakeSettings, Target};
use lodscope_bake::{Level, Source};
use lodscope_base::cancel::Task;
use lodscope_base::geometry::Bvh;
use lodscope_document::{OpenRequest, Session};
use lodscope_formats as formats;
use lodscope_formats::{Import, LevelFormat, Links};
use lodscope_measure::{Likeness, Renderable, hausdorff};
use lodscope_reduce::simplify::Quality;

use super::simplifiers::{PeerInput, bare_asset, meshlab};
use super::{Fallible, RATIOS, four_ratios, row};

pub(crate) fn seconds<T>(work: impl FnOnce() -> Fallible<T>) -> Fallible<(f64, T)> {
    let start = Instant::now();
    work().map(|result| (start.elapsed().as_secs_f64(), result))
}

/// The fastest of three runs, which is the truest, since other programs only ever add time.
pub(crate) fn least(mut run: impl FnMut() -> Fallible<f64>) -> Fallible<f64> {
    (0..3).try_fold(f64::MAX, |least, _| Ok(least.min(run()?)))
}

/// A knobbly ring, with detail at every scale.
pub(crate) fn generated(triangles: usize) -> Fallible<Asset> {
    let rows = (triangles as f64 / 6.0).sqrt().round() as u32;
    let point = |index: u32| {
        let [u, v] = [f64::from(index / rows) / 3.0, f64::from(index % rows)].map(|step| step / f64::from(rows) * TAU);
        let [ring, outward] = [dvec3(u.cos(), 0.0, u.sin()), dvec3(u.cos() * v.cos(), v.sin(), u.sin() * v.cos())];
        (ring + outward * (0.2 + 0.25 * lodscope_scene::samples::noise((ring + outward * 0.3) * 3.0, 5)))
            .as_vec3()
            .to_array()
    };
    let count = 3 * rows * rows;
    let quad = |a: u32| {
        let b = a / rows * rows + (a + 1) % rows;
        [a, b, (b + rows) % count, a, (b + rows) % count, (a + rows) % count]
    };
    let positions = Stream::new(Semantic::Position, Array::from_rows((0..count).map(point)));
    bare_asset(Primitive::new(Topology::Triangles, (0..count).flat_map(quad).collect(), vec![positions], None)?)
}

pub(crate) fn line(what: &str, lodscope_s: f64, peer: &str, peer_s: Fallible<f64>) {
    let [peer_s, ratio] = peer_s.map_or_else(
        |error| [format!("not run: {error}"), "-".into()],
        |peer_s| {
            [
                format!("{peer_s:.3} s"),
                format!("{:.*}", if lodscope_s < peer_s / 100.0 { 3 } else { 2 }, lodscope_s / peer_s),
            ]
        },
    );
    row([what.to_owned(), format!("{lodscope_s:.3} s"), peer.to_owned(), peer_s, ratio]);
}

pub(crate) fn lone_line(what: &str, lodscope_s: f64) {
    row([what, &format!("{lodscope_s:.3} s"), "", "", ""].map(str::to_owned));
}

/// The seconds from a loaded mesh to a measured Final chain.
pub(crate) fn final_seconds(import: &Import, settings: &BakeSettings) -> Fallible<f64> {
    let import = import.clone();
    Ok(seconds(|| Ok(lodscope_bake::bake(&Source::new(import)?, settings, Quality::Final, &Task::default())?))?.0)
}

/// The seconds from a prepared source to unmeasured Preview levels.
pub(crate) fn preview_seconds(import: &Import, settings: &BakeSettings) -> Fallible<f64> {
    least(|| {
        let source = Source::new(import.clone())?;
        source.materials.decode_all();
        Ok(seconds(|| Ok(lodscope_bake::preview(&source, settings, &Task::default(), drop)?))?.0)
    })
}

fn counts(peer_input: &PeerInput) -> [usize; 4] {
    RATIOS.map(|ratio| (peer_input.triangles as f64 * ratio) as usize)
}

/// Runs MeshLab's four decimations, and returns the seconds that its filters took.
pub(crate) fn decimate(peer_input: &PeerInput, scratch: &Path) -> Fallible<f64> {
    meshlab(&["decimate".as_ref(), &peer_input.bare_obj, scratch], &counts(peer_input))
}

pub(crate) fn decimation_seconds(peer_input: &PeerInput, scratch: &Path) -> Fallible<f64> {
    Ok(decimate(peer_input, scratch)?.min(decimate(peer_input, scratch)?))
}

pub(crate) fn run(timed: Option<&Path>, scratch: &Path) -> Fallible<()> {
    let write = |name: &str, asset: &Asset, format: LevelFormat| -> Fallible<_> {
        std::fs::write(scratch.join(name), format.write(asset, &Links::default())?)?;
        Ok(scratch.join(name))
    };
    let small = write("small.glb", &generated(100_000)?, LevelFormat::Glb)?;
    let path = timed.unwrap_or(&small);
    let task = Task::default();
    let settings = four_ratios();
    let import = formats::read(path)?;
    let peer_input = PeerInput::new(&import.asset, scratch)?;

    super::scenes::run(scratch)?;
    super::rebuild::run(scratch)?;

    let bare = least(|| {
        Ok(seconds(|| counts(&peer_input).iter().try_for_each(|&count| peer_input.meshopt(count).map(drop)))?.0)
    });
    line("Preview chain, not measured", preview_seconds(&import, &settings)?, "Four `meshopt::simplify` calls", bare);
    lone_line("Slider move to the first new level, ready to draw", slider_latency(path)?);

    let chain = lodscope_bake::bake(&Source::new(import.clone())?, &settings, Quality::Final, &task)?;
    let final_s = least(|| final_seconds(&import, &settings))?;
    line("Final chain, measured", final_s, "MeshLab's four decimations", decimation_seconds(&peer_input, scratch));
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
    let alone = one_thread.install(|| final_seconds(&import, &settings).map_err(|error| error.to_string()));
    line("The same", final_s, "On one thread", alone.map_err(Into::into));
    let errors = chain.entries.iter().filter_map(|entry| Some(Target::Error(entry.error()?).into()));
    let by_error = BakeSettings { levels: errors.collect(), ..settings.clone() };
    // Alternate the two, since they differ by less than a shared machine's speed drifts.
    let [mut by_error_s, mut by_ratio_s] = [f64::MAX; 2];
    for _ in 0..5 {
        by_error_s = by_error_s.min(final_seconds(&import, &by_error)?);
        by_ratio_s = by_ratio_s.min(final_seconds(&import, &settings)?);
    }
    line("Final chain by the errors of that one", by_error_s, "By ratio", Ok(by_ratio_s));
    let appearance = least(|| {
        let source = Source::new(import.clone())?;
        let judge = |level: &Arc<Level>| {
            let draw_mesh = DrawMesh::new(&level.asset, level.asset.rest_pose(), source.bounds.center);
            source
                .appearance(
                    Renderable { draw_mesh: &draw_mesh, materials: &source.materials },
                    Likeness::WithinAPixel,
                    &task,
                )
                .map(drop)
        };
        Ok(seconds(|| Ok(chain.levels().try_for_each(judge)?))?.0)
    })?;
    line("Appearance of four levels", appearance, "The rest of that Final chain", Ok(final_s - appearance));
    let mut measure_s = 0.0;
    let mut theirs = Ok(0.0);
    for level in chain.levels() {
        let trees = || rayon::join(|| Bvh::new(import.asset.rest_surface()), || Bvh::new(level.asset.rest_surface()));
        let measure = |(a, b)| Ok(hausdorff(&a, &b, &task)?);
        measure_s += least(|| Ok(seconds(|| measure(trees()))?.0))?;
        let file = write("level.obj", &level.asset, LevelFormat::Obj)?;
        theirs = theirs.and_then(|sum| Ok(sum + meshlab(&["measure".as_ref(), &peer_input.bare_obj, &file], &[])?));
    }
    line("Certified measure of four levels", measure_s, "MeshLab's Hausdorff filter, both ways", theirs);

    let large = write("large.glb", &generated(1_000_000)?, LevelFormat::Glb)?;
    let [small_s, _] = bake_apart(&small, &[])?;
    let [large_s, peak_mb] = bake_apart(&large, &[])?;
    line("Final chain, 1M generated triangles", large_s, "The same at 100k", Ok(small_s));
    let [planned_s, planned_mb] = bake_apart(&large, &["--planned"])?;
    line("Its default chain", planned_s, "That chain", Ok(large_s));
    println!("\nPeak memory at 1M triangles: {peak_mb:.0} MB, and {planned_mb:.0} MB for the default chain.");
    Ok(())
}

/// Runs [`bake_alone`] in a separate process, so that the peak memory is that bake's. Returns what it prints.
pub(crate) fn bake_apart(mesh: &Path, flags: &[&str]) -> Fallible<[f64; 2]> {
    let printed =
        std::process::Command::new(std::env::current_exe()?).args(flags).arg("--alone").arg(mesh).output()?.stdout;
    let (seconds, peak_mb) = std::str::from_utf8(&printed)?.trim().split_once(' ').ok_or("the bake failed")?;
    Ok([seconds.parse()?, peak_mb.parse()?])
}

/// Prints the seconds that a measured chain takes, and the peak memory in MB, which is NaN except on Linux.
pub(crate) fn bake_alone(mesh: &Path, settings: &BakeSettings, quality: Quality) -> Fallible<()> {
    let import = formats::read(mesh)?;
    let (seconds, _) =
        seconds(|| Ok(lodscope_bake::bake(&Source::new(import)?, settings, quality, &Task::default())?))?;
    println!("{seconds} {}", peak_memory_mb());
    Ok(())
}

/// The peak memory of this process so far. NaN except on Linux.
pub(crate) fn peak_memory_mb() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak_kb =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().trim_end_matches(" kB").parse::<f64>().ok());
    peak_kb.unwrap_or(f64::NAN) * 1024.0 / 1e6
}

/// The seconds from a slider move to the first new level, through the window's session. The first ratio changes each
/// time, so that nothing is cached.
pub(crate) fn slider_latency(path: &Path) -> Fallible<f64> {
    let mut session = Session::new(Arc::new(|| ()));
    session.open(OpenRequest::Files(vec![path.to_owned()]));
    let mut ratio = 0.5;
    let wait = |session: &mut Session, is_done: fn(&lodscope_document::Document) -> bool| {
        while !session.document.as_ref().is_some_and(is_done)
            && session.notices.iter().all(|notice| notice.severity != lodscope_document::Severity::Error)
        {
            session.update(true, false);
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
    };
    let mut slide = |session: &mut Session| -> Fallible<()> {
        let history = &mut session.document.as_mut().ok_or("the mesh did not open")?.history;
        let mut tuning = history.present().clone();
        ratio -= 0.01;
        tuning.bake = four_ratios();
        tuning.bake.levels[0].set_target(Target::Ratio(ratio));
        history.edit(tuning);
        Ok(())
    };
    wait(&mut session, |_| true);
    slide(&mut session)?;
    least(|| {
        wait(&mut session, |document| !document.is_out_of_date(document.baking.measured()));
        slide(&mut session)?;
        let start = Instant::now();
        wait(&mut session, |document| {
            document.baking.latest().early > 0 || !document.is_out_of_date(document.baking.latest())
        });
        Ok(start.elapsed().as_secs_f64())
    })
}
