//! The tests of whole features. They are compiled into the library, whose insides are not public.

mod appearance;
mod artist_levels;
mod bad_input;
mod batch;
mod borders;
mod card_clouds;
mod characters;
mod command_line;
mod corpus;
mod damaged_gltf;
mod docs;
mod durability;
mod engines;
mod export;
mod fbx_export;
mod final_quality;
#[cfg(feature = "gui")]
mod first_minute;
mod folders;
mod formats;
mod freshness;
mod fuzz;
mod hard_cases;
mod health;
mod hidden;
mod hierarchies;
mod hlod;
mod impostors;
#[cfg(feature = "gui")]
mod interface;
#[cfg(feature = "gui")]
mod library;
mod look;
mod meaning;
mod measuring;
mod more_formats;
mod motion;
mod ordinary_files;
mod overrides;
mod ownership;
mod parts;
#[cfg(feature = "gui")]
mod pieces_window;
mod planning;
#[cfg(feature = "gui")]
mod planning_window;
mod presets;
mod properties;
mod protection;
#[cfg(all(feature = "gui", target_os = "linux"))]
mod real_window;
mod rebaking;
#[cfg(feature = "gui")]
mod recovery;
mod references;
mod replay;
mod review;
#[cfg(feature = "gui")]
mod review_window;
mod samples;
mod saving;
#[cfg(feature = "gui")]
mod saving_window;
mod selection;
mod sliders;
mod stored;
pub(crate) mod support;
#[cfg(feature = "gui")]
mod tools;
mod typed_scene;
mod vegetation;
mod vertex_data;
mod visibility;
