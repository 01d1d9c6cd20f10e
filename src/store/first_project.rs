//! The project file that the Library workspace starts a folder with.

use std::path::Path;

use lodscope_base::cancel::Task;
use lodscope_base::error::FileError;

use super::project::PROJECT_FILE;
use super::whole_files::write_atomically;

/// Writes a first project file, with a PC and a phone for the user to adapt. It changes no tuned chain.
pub fn start_project(folder: &Path, task: &Task) -> Result<(), FileError> {
    const STARTER: &str = r#"{
  "platforms": {
    "pc": { "resolution": [2560, 1440] },
    "phone": { "resolution": [1600, 720], "max_triangles": 10000, "max_texture_px": 512 }
  }
}
"#;
    let path = folder.join(PROJECT_FILE);
    match path.symlink_metadata() {
        Ok(_) => Err(FileError::new(&path, "it is there already: add the platforms to it")),
        Err(_) => write_atomically(&path, STARTER.into(), task),
    }
}
