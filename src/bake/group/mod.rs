//! One proxy for a group of objects: a rebaked mesh of what is solid, and cards for the plants.
//!
//! After Erikson, Manocha and Baxter, "HLODs for faster display of large static and dynamic environments" (2001).

mod copies;
mod glass;
mod proxy;
mod source;

pub use copies::{RoughPlants, in_place_of_cards};
pub use proxy::{GroupProxy, proxy};
pub use source::{GroupSource, Member, NODE};
