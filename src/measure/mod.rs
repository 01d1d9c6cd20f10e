//! How far apart two surfaces are, and how unlike they look.

mod appearance;
mod clip;
mod cover;
mod directed;
#[cfg(any(test, feature = "benchmark"))]
pub(crate) mod fidelity;
mod gauge;
mod hausdorff;
mod polygon;
pub(crate) mod pop;
pub(crate) mod raster;
mod search;
pub mod select;
mod statistics;
mod ties;
mod uv_slide;
mod visibility;

pub(crate) use appearance::{Likeness, ReferenceImages, Renderable, Thumbnails, Windows, appearance_error};
pub(crate) use clip::{ConnectedSurface, uncovered};
pub(crate) use directed::{Directed, SubTriangle, directed};
pub(crate) use gauge::Gauge;
pub(crate) use hausdorff::{Faces, ROUNDING, good_enough, hausdorff, hausdorff_above, stray_faces};
pub(crate) use search::Hausdorff;
pub(crate) use statistics::{Statistics, even_weights, statistics};
pub(crate) use ties::Ties;
pub(crate) use uv_slide::UnseenUvSets;
pub(crate) use visibility::{Exposure, Occluders, Occlusion, Visibility};

/// Work is cut into chunks of a fixed size, so that no result depends on the number of threads.
const CHUNK: usize = 1024;
