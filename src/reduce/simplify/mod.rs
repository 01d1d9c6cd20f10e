//! Fewer triangles, at two qualities, with seams, creases, borders and every vertex stream looked after.

mod attributes;
mod blend;
mod cards;
mod fine;
mod guard;
mod marks;
mod motion;
mod options;
mod order;
mod prepared;
mod preview;
mod protection;
mod rebuild;
mod reduced;
mod shading;
mod simplifier;

pub use blend::limit_influences;
pub use marks::wedge_faces;
pub use options::{NodeOptions, Quality, SimplifyOptions, StopReason};
use order::ReduceRequest;
use prepared::PreparedMesh;
pub use preview::vertex_data;
pub use protection::{ColorChannel, Dab, Mask};
pub use simplifier::{Method, Reduction, Simplifier};

/// Changes whenever the same settings could give other levels.
pub const VERSION: &str = "meshoptimizer 1.3, method 2";
