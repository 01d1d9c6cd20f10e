//! A manifest on disk, and the files that it names.

use std::path::{Path, PathBuf};

use lodscope_bake::settings::Tuning;
use lodscope_base::error::{FileError, InFile};
use lodscope_base::files;
use lodscope_formats as formats;
use lodscope_formats::Import;

use super::names;
use super::project::{Project, project_places};
use crate::manifest::{LevelRecord, Manifest, OutputOf, WrittenFile, broken_limits};

/// A manifest and the place that it was read from.
#[derive(Debug, Clone, PartialEq)]
pub struct Stored {
    pub path: PathBuf,
    pub manifest: Manifest,
    pub warnings: Vec<String>,
}

impl Stored {
    pub fn read(path: &Path) -> Result<Self, FileError> {
        let (manifest, warnings) = Manifest::parse(&files::read(path)?).in_file(path)?;
        let warnings = warnings.iter().map(|warning| format!("{}: {warning}", files::name(path))).collect();
        Ok(Self { path: path.to_owned(), manifest, warnings })
    }

    /// None if there is no such file.
    pub fn read_if_present(path: &Path) -> Result<Option<Self>, FileError> {
        path.exists().then(|| Self::read(path)).transpose()
    }

    pub(crate) fn folder(&self) -> &Path {
        files::folder_of(&self.path)
    }

    /// Resolves a path that the manifest holds.
    pub(crate) fn resolve(&self, reference: &str) -> PathBuf {
        files::resolve(self.folder(), reference)
    }

    pub fn source_path(&self) -> PathBuf {
        self.resolve(&self.manifest.source)
    }

    /// The chain's settings, with the paths of hand-made levels made absolute.
    pub fn tuning(&self) -> Tuning {
        let absolute = |file: &Path| files::resolve(&files::real(self.folder()), &file.to_string_lossy());
        self.manifest.tuning().with_files(|file| files::absolute(&absolute(file)))
    }

    pub fn is_for(&self, mesh: &Path) -> bool {
        files::named(&self.source_path()) == files::named(mesh)
    }

    pub(crate) fn is_beside_source(&self) -> bool {
        files::real(files::folder_of(&self.source_path())) == files::real(self.folder())
    }

    pub fn is_at(&self, path: &Path) -> bool {
        self.path == path || files::named(&self.path) == files::named(path)
    }

    /// Reads a level's file. From a source with several props, it takes only this chain's prop.
    pub fn read_level(&self, level: &LevelRecord) -> Result<Import, FileError> {
        formats::read(&self.resolve(&level.file))?
            .only(self.manifest.node.as_deref().filter(|_| level.origin.is_none()))
    }

    /// The source and the hand-made levels, each with the side files that the last bake found for it.
    pub fn input_files(&self) -> Vec<PathBuf> {
        let built = self.manifest.built_from.as_ref();
        let source = self.source_path();
        let mut inputs = vec![source.clone()];
        inputs.extend(built.iter().flat_map(|built| &built.side_files).filter_map(|lookup| lookup.found_path(&source)));
        inputs.extend(self.hand_made_files());
        inputs
    }

    /// The files that a build needs in order to ship the chain.
    pub fn shipped_files(&self) -> Vec<PathBuf> {
        let manifest = &self.manifest;
        let levels = manifest.levels.iter().skip(1).map(|level| &level.file);
        let mut all = Vec::from_iter(levels.chain(&manifest.textures).map(|file| self.resolve(file)));
        if manifest.first_shipped() == 0 {
            let source = self.source_path();
            let side_files = manifest.built_from.iter().flat_map(|built| &built.side_files);
            all.extend(side_files.filter_map(|lookup| lookup.found_path(&source)));
            all.push(source);
        }
        all
    }

    /// The hand-made levels, with their side files.
    pub fn hand_made_files(&self) -> Vec<PathBuf> {
        let mut all: Vec<_> = self.tuning().bake.hand_made_files().collect();
        for level in self.manifest.built_from.iter().flat_map(|built| &built.hand_made) {
            let mesh = self.resolve(&level.file);
            all.extend(level.fingerprint.side_files.iter().filter_map(|lookup| lookup.found_path(&mesh)));
        }
        all
    }

    /// Every place where a change could make the chain stale.
    pub fn watched_files(&self) -> Vec<PathBuf> {
        let manifest = &self.manifest;
        let source = self.source_path();
        let levels = manifest.levels.iter().map(|level| &level.file);
        let side_files = manifest
            .side_files
            .iter()
            .chain(&manifest.borrowed_files)
            .chain(&manifest.unclaimed_files)
            .map(|side| &side.file);
        let original = self.output_of().map(|output_of| &output_of.manifest);
        let mut all: Vec<_> = levels.chain(side_files).chain(original).map(|file| self.resolve(file)).collect();
        all.extend(
            manifest.built_from.iter().flat_map(|built| &built.side_files).map(|lookup| lookup.expected_path(&source)),
        );
        all.extend(self.hand_made_files());
        all.extend(project_places(files::folder_of(&source)));
        all.push(source);
        all
    }

    /// Whether the levels are named after another manifest, as they are once this one has been copied or renamed.
    pub(crate) fn is_renamed(&self) -> bool {
        let family = names::family(&self.path);
        self.manifest.written_levels().any(|(number, level)| {
            let extension = files::extension(level.file.as_ref());
            let own_names = ["", names::BAKED_MARK].map(|mark| names::level_file(&family, number, mark, &extension));
            !own_names.iter().any(|name| files::is_same(self.folder(), name, &level.file))
        })
    }

    /// The files that lodscope wrote for this manifest, with their hashes. A manifest that was copied here to reuse its
    /// settings lists files too, but does not own them.
    pub(crate) fn written_files(&self) -> Vec<WrittenFile> {
        if self.is_renamed() {
            return Vec::new();
        }
        let mut written: Vec<_> = self.manifest.written_levels().map(|(_, level)| level).collect();
        // Version 0.1.0, which has no `files_hash`, also listed copies that it had found and not written.
        let is_list_true = self.manifest.built_from.as_ref().is_some_and(|built| !built.files_hash.is_empty());
        let was_baked_here = is_list_true && written.iter().any(|level| self.resolve(&level.file).exists());
        let family = names::family(&self.path);
        let is_named_after_it = |file: &str| {
            file.starts_with(&names::texture_folder(&family))
                || file.starts_with(&names::library_prefix(&family)) && file.ends_with(".mtl")
        };
        let side_files = self.manifest.side_files.iter().filter(|side| files::stays_inside(&side.file));
        written.extend(side_files.filter(|side| was_baked_here || is_named_after_it(&side.file)).cloned());
        written
    }

    /// The chain's origin, if it is in an output folder. None for an output's manifest copied elsewhere to reuse its
    /// settings.
    pub(crate) fn output_of(&self) -> Option<&OutputOf> {
        let recorded = self.manifest.output_of.as_ref()?;
        let original = self.resolve(&recorded.manifest);
        let is_copy =
            self.is_beside_source() || self.is_at(&original) || names::stem(&original) != names::stem(&self.path);
        (!is_copy).then_some(recorded)
    }

    /// A hash of all that a bake into an output folder takes from this manifest. None if it takes nothing.
    pub(crate) fn settings_hash(&self) -> Option<String> {
        let manifest = &self.manifest;
        let hash = |more| {
            let tuning = Tuning { own_keys: more, ..manifest.own_tuning() };
            files::hash(serde_json::json!((tuning, &manifest.limits, &manifest.unknown)).to_string().as_bytes())
        };
        let has_any = manifest.has_settings() || manifest.chosen.as_ref().is_none_or(|chosen| !chosen.is_empty());
        has_any.then(|| hash(manifest.chosen.clone()))
    }

    /// A message for each limit that the chain breaks: its own, its project's or its platform's.
    pub fn broken_limits(&self) -> Vec<String> {
        // An unreadable project file is ignored here, since it already makes the chain stale.
        let project = Project::of_mesh(&self.source_path()).unwrap_or_default();
        let platform = self.manifest.platform().and_then(|baked_for| project.platform(&baked_for.name, &[]).ok());
        broken_limits(&self.manifest, &project.limits, &platform.unwrap_or_default().limits)
    }
}
