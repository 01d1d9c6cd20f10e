//! The settings that assets inherit from the project files in and above their folder. A nearer file wins.

mod file;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use file::ProjectFile;
pub use file::project_schema;
use lodscope_bake::settings::{LibraryBudget, Limit, Platform, Profile, Tuning};
use lodscope_base::error::{FileError, InFile, Invalid, invalid};
use lodscope_base::{files, human, json};
use serde_json::json;

use crate::manifest::choices;

pub const PROJECT_FILE: &str = "lodscope.project.json";
/// The folder of platform builds, beside a project file. Scans and engines' importers skip it for its leading dot.
const BUILDS_FOLDER: &str = ".lodscope";

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Project {
    /// The project files, farthest first.
    pub files: Vec<PathBuf>,
    /// The defaults, with what the files set.
    pub tuning: Tuning,
    /// For each setting that a project file sets, the file whose value wins.
    pub origins: BTreeMap<String, PathBuf>,
    pub limits: Vec<Limit>,
    pub budget: LibraryBudget,
    platforms: Vec<KnownPlatform>,
}

#[derive(Debug, Clone, PartialEq)]
struct KnownPlatform {
    platform: Platform,
    /// The platform's build folder. It mirrors the subfolders of `top`.
    out: PathBuf,
    top: PathBuf,
}

/// Every path where a project file would apply to a folder, nearest first.
pub fn project_places(folder: &Path) -> Vec<PathBuf> {
    files::absolute(folder).ancestors().map(|folder| folder.join(PROJECT_FILE)).collect()
}

impl Project {
    pub fn of_mesh(mesh: &Path) -> Result<Self, FileError> {
        Self::of_folder(files::folder_of(mesh))
    }

    pub fn of_folder(folder: &Path) -> Result<Self, FileError> {
        let mut project = Self::default();
        // `symlink_metadata` finds a broken link too, which must be an error and not a folder with no settings.
        for path in project_places(folder).into_iter().rev().filter(|path| path.symlink_metadata().is_ok()) {
            ProjectFile::parse(&files::read(&path)?).and_then(|file| project.add(&path, file)).in_file(&path)?;
        }
        Ok(project)
    }

    fn add(&mut self, path: &Path, file: ProjectFile) -> Result<(), Invalid> {
        self.tuning = choices::with_values(&self.tuning, file.values.iter().map(|(key, value)| (key, Some(value))))?;
        self.origins.extend(file.values.into_keys().map(|key| (key, path.to_owned())));
        self.limits = Limit::merged(&self.limits, &file.limits);
        self.budget = Some(file.budget).filter(|budget| !budget.is_empty()).unwrap_or(self.budget);
        let folder = files::folder_of(path);
        for (name, keys) in file.platforms {
            let place = self.platforms.iter().position(|known| known.platform.is_named(&name)).unwrap_or_else(|| {
                let (out, top) = (folder.join(BUILDS_FOLDER).join(name.trim()), folder.to_owned());
                self.platforms.push(KnownPlatform { platform: Platform { name, ..Platform::default() }, out, top });
                self.platforms.len() - 1
            });
            let known = &mut self.platforms[place];
            let mut merged = json!(known.platform);
            for (key, value) in keys.as_object().into_iter().flatten().filter(|(key, _)| *key != "name") {
                merged[key] = value.clone();
            }
            let merged: Platform = json::read(merged)?;
            known.platform = Platform { limits: Limit::merged(&known.platform.limits, &merged.limits), ..merged };
            if let Some(out) = keys["out"].as_str() {
                (known.out, known.top) = (files::absolute(&files::resolve(folder, out)), folder.to_owned());
            }
        }
        self.files.push(path.to_owned());
        Ok(())
    }

    /// `tuning`, with the project's value for each setting that is not among `own_keys`.
    pub fn under(&self, tuning: &Tuning, own_keys: &BTreeSet<String>) -> Result<Tuning, Invalid> {
        choices::over(tuning, own_keys, &self.tuning)
    }

    pub fn platforms(&self) -> impl Iterator<Item = &Platform> {
        self.platforms.iter().map(|known| &known.platform)
    }

    /// The project's platforms, followed by those of an asset's or a scene's `profiles` that have other names.
    pub fn platforms_with(&self, profiles: &[Profile]) -> Vec<Platform> {
        let others = profiles.iter().filter(|profile| !self.platforms().any(|known| known.is_named(&profile.name)));
        self.platforms().cloned().chain(others.map(Platform::from)).collect()
    }

    /// Finds a platform by name among [`Self::platforms_with`].
    pub fn platform(&self, name: &str, profiles: &[Profile]) -> Result<Platform, Invalid> {
        let all = self.platforms_with(profiles);
        let names = Vec::from_iter(all.iter().map(|platform| format!("\"{}\"", platform.name)));
        all.into_iter().find(|platform| platform.is_named(name)).ok_or_else(|| match names.is_empty() {
            true => invalid!(
                "there is no platform \"{name}\": add it to the platforms of a {PROJECT_FILE} in or above its folder"
            ),
            false => invalid!("there is no platform \"{name}\", only {}", human::listed(&names)),
        })
    }

    /// Where a platform's chains are baked to when no folder is named.
    pub fn builds_of(&self, name: &str) -> Result<&Path, Invalid> {
        Ok(&self.known(name)?.out)
    }

    fn known(&self, name: &str) -> Result<&KnownPlatform, Invalid> {
        let known = self.platforms.iter().find(|known| known.platform.is_named(name));
        known.ok_or_else(|| {
            self.platform(name, &[]).err().unwrap_or_else(|| invalid!("there is no platform \"{name}\""))
        })
    }
}

/// Returns the folder that a platform's build mirrors, the build folder, and the path from either to `input`'s folder.
/// `input` is a folder, a mesh or a manifest.
pub(crate) fn platform_place(input: &Path, name: &str) -> Result<(PathBuf, PathBuf, PathBuf), FileError> {
    let folder = files::absolute(if input.is_dir() { input } else { files::folder_of(input) });
    let KnownPlatform { out, top, .. } = Project::of_folder(&folder)?.known(name).in_file(input)?.clone();
    let below = folder.strip_prefix(&out).or(folder.strip_prefix(&top)).unwrap_or(Path::new("")).to_owned();
    Ok((top, out, below))
}
