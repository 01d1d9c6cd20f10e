//! What fills the middle of the window.

mod atlas_view;
mod brush;
mod compare;
mod display;
mod field_view;
mod flight;
mod navigator;
mod pieces_view;
mod playback;
mod pop_picture;
mod pop_view;
mod true_size;
mod viewpoint;

pub(crate) use atlas_view::AtlasView;
pub(crate) use brush::Brush;
pub(crate) use compare::{Compare, ViewOptions};
pub(crate) use field_view::FieldView;
pub(crate) use flight::{FLIGHT_KEYS, fly};
pub(crate) use navigator::Navigator;
pub(crate) use pieces_view::PiecesView;
pub(crate) use pop_view::PopView;
pub(crate) use true_size::TrueSizeView;
