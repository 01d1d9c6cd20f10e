//! Single algorithms on tiny inputs. They are tested here, so that no optimised crate is compiled a second time.

mod arrangement;
mod descent;
mod distances;
mod features;
mod files;
mod flip;
mod geometry;
mod human;
mod impostor;
mod jobs;
mod mtl;
mod names;
mod pictures;
mod plan;
mod polygon;
mod quantity;
mod transaction;
