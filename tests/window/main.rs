//! The tests of the window.

mod first_minute;
mod interface;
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
