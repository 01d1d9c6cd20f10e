//! How far apart two surfaces are, and how unlike they look.

mod appearance;
mod clip;
mod cover;
mod directed;
mod fidelity;
mod hausdorff;
mod polygon;
pub(crate) mod pop;
pub(crate) mod raster;
mod search;
pub mod select;
mod statistics;
mod uv_slide;

pub(crate) use appearance::{ReferenceImages, Renderable, appearance_error};
pub(crate) use clip::ConnectedSurface;
pub(crate) use cover::uncovered;
pub(crate) use directed::{Directed, SubTriangle, directed};
pub(crate) use fidelity::{AttributeImages, Fidelity, fidelity};
pub(crate) use hausdorff::{ROUNDING, at_vertices, far_points, hausdorff, hausdorff_above};
pub(crate) use search::Hausdorff;
pub(crate) use statistics::{Statistics, statistics};

/// Work is cut into chunks of a fixed size, so that no result depends on the number of threads.
const CHUNK: usize = 1024;
pub(crate) use uv_slide::UnseenUvSets;
