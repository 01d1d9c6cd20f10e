//! Fewer triangles, at two qualities, with seams, creases, borders and every vertex stream looked after.

mod attributes;
mod blend;
mod budget;
mod cards;
mod charts;
mod constraint;
mod contrast;
mod crown;
mod crown_shares;
pub mod descent;
mod exposure;
mod features;
mod layers;
mod motion;
mod options;
mod prepared;
mod preview;
mod projection;
mod protection;
mod rebuild;
mod request;
mod rung;
mod samples;
mod separate;
mod shading;
mod sift;
mod simplified_mesh;
mod simplifier;
mod solve;
mod tighten;
mod wedge_mesh;

pub(crate) use blend::Mix;
pub use blend::limit_influences;
pub use budget::{Budget, LadderSpan};
pub use options::{BorderLock, NodeOptions, Quality, SimplifyOptions, StopReason};
use prepared::PreparedMesh;
pub use preview::vertex_data;
pub use protection::{ColorChannel, Dab, Mask};
use request::ReduceRequest;
pub use rung::{Ladder, Rung};
pub use simplifier::{Look, Reduction, Simplifier};
pub use wedge_mesh::wedge_faces;

/// Changes whenever the same settings could give other levels.
pub const VERSION: &str = "meshoptimizer 1.3, method 14";
