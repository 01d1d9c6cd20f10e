//! Which of an open asset's settings are its own, and which follow its project file.

use std::collections::BTreeSet;
use std::path::Path;

use lodscope_bake::settings::Tuning;
use lodscope_store::Project;
use lodscope_store::manifest::{Manifest, choices};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ValueOrigin<'a> {
    Default,
    Project(&'a Path),
    /// Set by the asset. Holds the project file whose value it overrides, if any.
    Own(Option<&'a Path>),
}

/// A mesh's defaults, with its project's settings applied. An artist's levels take precedence over the project's.
pub(crate) fn defaults_under(project: &Project, defaults: &Tuning) -> Tuning {
    project.under(defaults, &choices::differing(defaults, &Tuning::default())).unwrap_or_else(|_| defaults.clone())
}

pub struct Inheritance<'a> {
    pub(crate) project: &'a Project,
    /// The asset's manifest on disk.
    pub(crate) saved: Option<&'a Manifest>,
}

impl<'a> Inheritance<'a> {
    /// The keys that are listed as the asset's own, even where the project has the same value.
    fn listed_keys(&self, tuning: &Tuning) -> BTreeSet<String> {
        tuning.own_keys.clone().or_else(|| self.saved.map(Manifest::own_keys)).unwrap_or_default()
    }

    pub(crate) fn own_keys(&self, tuning: &Tuning) -> BTreeSet<String> {
        &self.listed_keys(tuning) | &choices::differing(tuning, &self.project.tuning)
    }

    /// The origin of each setting that can be inherited, with its key.
    pub fn origins(&self, tuning: &Tuning) -> Vec<(&'static str, ValueOrigin<'a>)> {
        let own_keys = self.own_keys(tuning);
        let origin = |key: &'static String| match self.project.origins.get(key).map(|path| path.as_path()) {
            file if own_keys.contains(key) => (key.as_str(), ValueOrigin::Own(file)),
            file => (key.as_str(), file.map_or(ValueOrigin::Default, ValueOrigin::Project)),
        };
        choices::keys().iter().map(origin).collect()
    }

    /// A setting that is put back to the project's value follows the project again.
    pub(crate) fn edited(&self, before: &Tuning, mut tuning: Tuning) -> Tuning {
        let listed = self.listed_keys(&tuning);
        let put_back = &choices::differing(before, &tuning) - &choices::differing(&tuning, &self.project.tuning);
        if !listed.is_disjoint(&put_back) {
            tuning.own_keys = Some(&listed - &put_back);
        }
        tuning
    }

    /// `tuning`, with the setting `key` following the project again.
    pub fn following_project(&self, tuning: &Tuning, key: &str) -> Tuning {
        let mut own_keys = self.own_keys(tuning);
        own_keys.remove(key);
        let tuning = self.project.under(tuning, &own_keys).unwrap_or_else(|_| tuning.clone());
        Tuning { own_keys: Some(own_keys), ..tuning }
    }

    /// `tuning`, with another project's values for the settings that the asset inherits.
    pub(crate) fn moved_to(&self, project: &Project, tuning: &Tuning) -> Tuning {
        project.under(tuning, &self.own_keys(tuning)).unwrap_or_else(|_| tuning.clone())
    }
}
