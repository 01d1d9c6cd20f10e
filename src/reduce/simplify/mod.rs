//! Fewer triangles, at two qualities, with seams, creases, borders and every vertex stream looked after.

mod attributes;
mod blend;
mod cards;
mod charts;
mod constraint;
mod contrast;
mod crown;
mod descent;
mod exposure;
mod layers;
mod motion;
mod options;
mod prepared;
mod preview;
mod projection;
mod protection;
mod rebuild;
mod request;
mod samples;
mod shading;
mod simplified_mesh;
mod simplifier;
mod solve;
mod tighten;
mod wedge_mesh;

pub(crate) use blend::{Mix, limit_influences};
pub use options::Quality;
pub(crate) use options::{BorderLock, NodeOptions, SimplifyOptions, StopReason};
use prepared::PreparedMesh;
pub(crate) use preview::vertex_data;
pub(crate) use protection::{ColorChannel, Dab, Mask};
use request::ReduceRequest;
pub(crate) use simplifier::{Budget, Look, Reduction, Simplifier};
pub(crate) use wedge_mesh::wedge_faces;

/// Changes whenever the same settings could give other levels.
pub(crate) const VERSION: &str = "meshoptimizer 1.3, method 5";
