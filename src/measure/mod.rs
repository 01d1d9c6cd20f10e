//! How far apart two surfaces are, and how unlike they look.

mod appearance;
mod clip;
mod cover;
mod directed;
mod fidelity;
mod hausdorff;
mod polygon;
pub mod pop;
pub mod raster;
mod search;
pub mod select;
mod statistics;

pub use appearance::{ReferenceImages, Renderable, appearance_error};
pub use clip::ConnectedSurface;
pub use cover::uncovered;
pub use directed::{Directed, SubTriangle, directed};
pub use fidelity::{AttributeImages, Fidelity, fidelity};
pub use hausdorff::{ROUNDING, at_vertices, far_points, hausdorff, hausdorff_above};
pub use search::Hausdorff;
pub use statistics::{Statistics, statistics};

/// Work is cut into chunks of a fixed size, so that no result depends on the number of threads.
const CHUNK: usize = 1024;
