//! The tests of the window.

mod controls;
mod driver;
mod first_minute;
mod hints;
mod interface;
mod layout;
mod library;
mod pieces;
mod planning;
#[cfg(target_os = "linux")]
mod real_window;
mod recovery;
mod review;
mod saving;
mod static_assets;
mod tools;
