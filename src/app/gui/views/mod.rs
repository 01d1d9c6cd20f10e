//! What fills the middle of the window.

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
mod viewpoint;

pub use brush::Brush;
pub use compare::{Compare, ViewOptions};
pub use field_view::FieldView;
pub use flight::{FLIGHT_KEYS, fly};
pub use navigator::Navigator;
pub use pieces_view::PiecesView;
pub use pop_view::PopView;
