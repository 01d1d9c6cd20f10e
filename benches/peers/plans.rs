//! The times of planned chains: of a library of props, and of the window's sliders.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use lodscope_bake::settings::{BakeSettings, Target};
use lodscope_document::{Document, OpenRequest, Session, Severity};
use lodscope_formats as formats;
use lodscope_reduce::simplify::Quality;

use super::Fallible;
use super::interfaces::command_seconds;
use super::simplifiers::PeerInput;
use super::speed::{decimate, least, line, seconds};

const PROP_TRIANGLES: std::ops::RangeInclusive<usize> = 2000..=60_000;

pub(crate) fn library(folder: &Path, scratch: &Path) -> Fallible<()> {
    let files = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    let (mut sums, mut props) = ([0.0; 4], 0);
    for file in files.filter(|file| formats::is_mesh(file.path())) {
        let import = formats::read(file.path())?;
        if PROP_TRIANGLES.contains(&import.asset.counts().triangles) {
            props += 1;
            let mesh = std::path::absolute(file.path())?;
            for (sum, flag) in sums.iter_mut().zip([None, Some("--static")]) {
                let out = tempfile::tempdir_in(scratch)?;
                let words = ["bake", "--out", "."].into_iter().chain(flag).map(OsStr::new);
                *sum += command_seconds(out.path(), words.chain([mesh.as_os_str()]))?;
            }
            let peer_input = PeerInput::new(&import.asset, scratch)?;
            let (whole_s, filters_s) = seconds(|| decimate(&peer_input, scratch)).unwrap_or((f64::NAN, f64::NAN));
            sums[2] += whole_s;
            sums[3] += filters_s;
        }
    }
    let peers = [("MeshLab's four decimations of each, as one command", sums[2]), ("Its filters alone", sums[3])];
    let chains = [format!("`bake` of {props} models of 2,000 to 60,000 triangles"), "The same with `--static`".into()];
    for (what, lodscope_s) in chains.iter().zip(sums) {
        for (peer, peer_s) in peers {
            line(what, lodscope_s, peer, Ok(peer_s));
        }
    }
    Ok(())
}

/// The session that the window uses.
struct Sliders(Session);

impl Sliders {
    fn wait(&mut self, is_dragging: bool, is_done: impl Fn(&Document) -> bool) -> Fallible<()> {
        while !self.0.document.as_ref().is_some_and(&is_done) {
            if let Some(fault) = self.0.notices.iter().find(|notice| notice.severity == Severity::Error) {
                return Err(fault.text.clone().into());
            }
            self.0.update(is_dragging, false);
            std::thread::sleep(Duration::from_micros(500));
        }
        Ok(())
    }

    fn let_go(&mut self) -> Fallible<()> {
        self.wait(false, |document| {
            !document.is_out_of_date(document.baking.measured())
                && document.baking.measured().chain.quality == Quality::Final
        })
    }

    fn rest(&mut self) -> Fallible<()> {
        self.let_go()?;
        self.wait(false, |document| !document.baking.is_working_ahead())
    }

    /// Applies a change as a slider drag, and returns the seconds until every level is ready to draw.
    fn drag(&mut self, change: impl FnOnce(&mut BakeSettings)) -> Fallible<f64> {
        let history = &mut self.0.document.as_mut().ok_or("the mesh did not open")?.history;
        let mut tuning = history.present().clone();
        change(&mut tuning.bake);
        history.edit(tuning);
        Ok(seconds(|| self.wait(true, |document| !document.is_out_of_date(document.baking.latest())))?.0)
    }
}

/// Times slider drags. Each goes to a new value, so that no level is in the cache.
pub(crate) fn sliders(path: &Path, scratch: &Path) -> Fallible<()> {
    let peer_input = PeerInput::new(&formats::read(path)?.asset, scratch)?;
    let peer_s = least(|| Ok(seconds(|| peer_input.meshopt(peer_input.triangles / 4))?.0))?;
    let report = |what: &str, lodscope_s: f64| line(what, lodscope_s, "One `meshopt::simplify`", Ok(peer_s));
    let mut sliders = Sliders(Session::new(Arc::new(|| ())));
    sliders.0.open(OpenRequest::Files(vec![path.to_owned()]));
    sliders.let_go()?;
    let second =
        sliders.0.document.as_ref().and_then(|document| document.baking.latest().chain.entries.get(1)?.planned_px);
    let planned_px = second.ok_or("it has no second level")?;
    let mut dragged_s = None;
    // Some sizes give a level that is already finished, and releasing the slider there takes no time.
    for share in [0.8, 0.7, 0.6] {
        let taken_s = sliders.drag(|bake| bake.levels[1].set_target(Target::Screen((planned_px * share) as u32)))?;
        if sliders.0.document.as_ref().is_some_and(|document| !document.baking.latest().chain.is_measured()) {
            dragged_s = Some(taken_s);
            break;
        }
    }
    report("Dragging the second level's size, to its geometry", dragged_s.ok_or("no size gave a new level")?);
    report("Letting go of that, to Final's figures", seconds(|| sliders.let_go())?.0);
    report("Dragging Ratio, to every level's geometry", sliders.drag(|bake| bake.planned_ratio = 0.6)?);
    report("Dragging Feature angle, likewise", sliders.drag(|bake| bake.feature_angle_deg = 30.0)?);
    sliders.let_go()?;
    report("Working ahead, once the window is idle", seconds(|| sliders.rest())?.0);
    let dragged_s = sliders.drag(|bake| bake.levels[1].set_target(Target::Screen(planned_px as u32)))?;
    report("After that, a level's size, to Final's figures", dragged_s + seconds(|| sliders.let_go())?.0);
    let dragged_s = sliders.drag(|bake| bake.planned_ratio = 0.85)?;
    report("After that, Ratio, to Final's figures for every level", dragged_s + seconds(|| sliders.let_go())?.0);
    Ok(())
}
