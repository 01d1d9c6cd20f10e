//! Final quality. Quadrics minimise a mean, but switch distances hang on the maximum, so here every collapse is
//! measured before it is made, and the result is then fitted to the source.
//!
//! Points sampled on the source belong to the level's nearest face, and the level's own faces are probed against the
//! source. Every change is tried on the few faces that it touches, scored on those, and kept or undone. It all runs on
//! one thread, with work capped by count, so the result is the same anywhere.

mod collapse;
mod edit;
mod fit;
mod ground;
mod mesh;
mod quadric;
mod samples;
mod score;

use collapse::Collapser;
pub use ground::Ground;
use mesh::Mesh;

use super::guard::likeliest_hold;
use super::reduced::Reduced;
use super::{Hold, Order, Simplifier, knob};
use crate::cancel::{Cancelled, Task};

pub fn reduce(simplifier: &Simplifier, start: &Reduced, order: &Order, task: &Task) -> Result<(Reduced, Option<Hold>), Cancelled> {
    let t = std::time::Instant::now();
    let trace = std::env::var("TRACE").is_ok();
    let say = |what: &str, mesh: &Mesh| if trace { eprintln!("{:>6.0} ms {what:12} {} worst {:.3e}", t.elapsed().as_secs_f64() * 1e3, mesh.drawn, mesh.worst()) };
    let ground = crate::cancel::once(&simplifier.ground, || Ground::new(simplifier));
    let mut mesh = Mesh::new(simplifier, ground, start, order);
    if mesh.drawn <= order.wanted {
        return Ok((start.clone(), None));
    }
    let mut collapser = Collapser::new(&mut mesh, order);
    say("setup", &mesh);
    // Fitting on the way lets the last and dearest collapses be judged on a mesh that is already well placed.
    for share in [knob("S1", 1.4), knob("S2", 1.12), 1.0] {
        if share < 1.0 { continue; }
        collapser.collapse_to(&mut mesh, (order.wanted as f32 * share) as usize, task)?;
        mesh.probe_all();
        say("collapse", &mesh);
        mesh.fit(knob("FP", 2.0) as usize, knob("FF", 0.4), task)?;
        collapser.relax();
        say("fit", &mesh);
    }
    let mut best = (f32::INFINITY, Reduced::default());
    let rounds = knob("ROUNDS", 4.0) as usize;
    for round in 0..=rounds {
        mesh.sample_where_far(task)?;
        say("certify", &mesh);
        mesh.fit(knob("RP", 4.0) as usize, knob("RF", 0.6), task)?;
        say("fit", &mesh);
        if mesh.worst() < best.0 {
            best = (mesh.worst(), mesh.reduced());
        }
        if round == rounds || mesh.drawn > order.wanted {
            break;
        }
        // Triangles go from where they are least needed to where the error is worst.
        let added = mesh.split_worst();
        collapser.add_points(&mesh, &added);
        collapser.relax();
        collapser.collapse_to(&mut mesh, order.wanted, task)?;
        say("moved", &mesh);
        if mesh.drawn > order.wanted {
            break;
        }
    }
    let homes = best.1.points.iter().map(|point| point.home);
    let held_by = (best.1.drawn(&simplifier.marks) > order.wanted).then(|| likeliest_hold(&simplifier.marks, order.guards, homes));
    Ok((best.1, held_by))
}
