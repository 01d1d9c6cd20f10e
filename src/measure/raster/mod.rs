//! Pictures drawn on the CPU. A number that comes from an image must be the same on every machine, and a GPU's is not.

mod camera;
mod footprint;
mod fragment;
mod grid;
mod impostor;
mod lighting;
mod material;
mod material_sample;
mod opacity;
mod picture;
mod samples;
mod shader;
mod silhouette;
mod texture;

pub use camera::RasterCamera;
pub use footprint::Footprint;
pub use fragment::Fragment;
use glam::DVec3;
pub(crate) use grid::floor_to_uint;
pub(crate) use impostor::DrawnImpostor;
pub use lighting::Daylight;
pub use material::{BoundMaterial, MaterialValues};
pub use material_sample::MaterialSample;
pub use opacity::Opacity;
pub use picture::picture;
pub(crate) use picture::{Picture, shadow};
use rayon::prelude::*;
pub use shader::Shader;
pub use silhouette::{Silhouette, cut_px_per_unit};

/// View directions spread evenly over the sphere. They avoid every axis, so that no wall is seen exactly edge on.
pub fn directions(count: usize) -> impl IndexedParallelIterator<Item = DVec3> {
    (0..count).into_par_iter().map(move |index| {
        let y = 1.0 - (2 * index + 1) as f64 / count as f64;
        let turn = 0.5 + index as f64 * 2.399_963_229_728_653;
        DVec3::new(turn.cos(), 0.0, turn.sin()) * (1.0 - y * y).sqrt() + DVec3::Y * y
    })
}
