//! One test program, since each further one would link the whole window again.

mod appearance;
mod artist_levels;
mod bad_input;
mod batch;
mod command_line;
mod corpus;
mod export;
mod final_quality;
mod formats;
mod hard_cases;
mod health;
mod hierarchies;
#[cfg(feature = "gui")]
mod interface;
#[cfg(feature = "gui")]
mod library;
mod measuring;
mod more_formats;
mod motion;
mod overrides;
mod parts;
#[cfg(feature = "gui")]
mod pieces_window;
mod presets;
mod protection;
#[cfg(all(feature = "gui", target_os = "linux"))]
mod real_window;
mod replay;
mod review;
#[cfg(feature = "gui")]
mod review_window;
mod samples;
mod saving;
mod selection;
mod sliders;
mod support;
#[cfg(feature = "gui")]
mod tools;
mod vegetation;
