//! How far apart two surfaces are, and how unlike they look.

mod appearance;
mod clip;
mod cover;
mod directed;
mod display_image;
pub mod features;
pub mod fidelity;
mod flip;
mod gauge;
mod hausdorff;
mod limits;
mod polygon;
pub mod pop;
pub mod raster;
mod search;
pub mod select;
mod statistics;
mod ties;
mod uv_slide;
mod views;
mod visibility;

pub use appearance::{
    Appearance, LEAST_JUDGED_PX, LEAVES_ARE_NOISE_PX, Likeness, Windows, appearance, error_in_windows,
};
pub use clip::{ConnectedSurface, uncovered};
pub use directed::{Directed, SubTriangle, directed};
pub use flip::flip_errors;
pub use gauge::Gauge;
pub use hausdorff::{Faces, ROUNDING, faces_beyond, good_enough, hausdorff, hausdorff_above};
pub use search::Hausdorff;
pub use statistics::{Statistics, even_weights, statistics};
pub use ties::Ties;
pub use uv_slide::UnseenUvSets;
pub use views::{ReferenceImages, Renderable, Thumbnails, covered_area};
pub use visibility::{Exposure, Movable, Occluders, Occlusion, Visibility};

/// Work is cut into chunks of a fixed size, so that no result depends on the number of threads.
const CHUNK: usize = 1024;
