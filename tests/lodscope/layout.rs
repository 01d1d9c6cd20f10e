//! Rules of the architecture that the compiler does not check: files form no cycle, a type's methods are in its file,
//! and no test stands where it would never run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use syn::visit::Visit;
use syn::{Item, UseTree, visit};

type ModulePath = Vec<String>;

/// What one file declares and mentions.
#[derive(Default)]
struct File {
    defined: BTreeSet<String>,
    /// The imported paths, by their local names.
    imported: BTreeMap<String, ModulePath>,
    /// Every path in the file, except those that it only re-exports with `pub use`.
    used: BTreeSet<ModulePath>,
    /// The types that the file has inherent `impl` blocks for.
    implemented: BTreeSet<String>,
}

fn segments(path: &syn::Path) -> ModulePath {
    path.segments.iter().map(|segment| segment.ident.to_string()).collect()
}

fn leaves(tree: &UseTree, prefix: &[String]) -> Vec<(String, ModulePath)> {
    let with = |name: &syn::Ident| [prefix, &[name.to_string()][..usize::from(name != "self")]].concat();
    match tree {
        UseTree::Path(step) => leaves(&step.tree, &with(&step.ident)),
        UseTree::Name(leaf) => Vec::from_iter(with(&leaf.ident).pop().map(|name| (name, with(&leaf.ident)))),
        UseTree::Rename(leaf) => vec![(leaf.rename.to_string(), with(&leaf.ident))],
        UseTree::Group(group) => group.items.iter().flat_map(|item| leaves(item, prefix)).collect(),
        UseTree::Glob(_) => Vec::new(),
    }
}

impl Visit<'_> for File {
    fn visit_item(&mut self, item: &Item) {
        let name = match item {
            Item::Mod(_) => return,
            Item::Use(import) => {
                for (name, path) in leaves(&import.tree, &[]) {
                    if matches!(import.vis, syn::Visibility::Inherited) {
                        self.used.insert(path.clone());
                    }
                    self.imported.insert(name, path);
                }
                return;
            }
            Item::Impl(block) => {
                if let (None, syn::Type::Path(self_type)) = (&block.trait_, &*block.self_ty) {
                    self.implemented.extend(segments(&self_type.path).pop());
                }
                None
            }
            Item::Const(item) => Some(&item.ident),
            Item::Enum(item) => Some(&item.ident),
            Item::Fn(item) => Some(&item.sig.ident),
            Item::Macro(item) => item.ident.as_ref(),
            Item::Struct(item) => Some(&item.ident),
            Item::Trait(item) => Some(&item.ident),
            Item::Type(item) => Some(&item.ident),
            _ => None,
        };
        self.defined.extend(name.map(ToString::to_string));
        visit::visit_item(self, item);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.used.insert(segments(path));
        visit::visit_path(self, path);
    }
}

fn source_files() -> impl Iterator<Item = PathBuf> {
    let entries = walkdir::WalkDir::new(source_folder()).into_iter().map(|entry| entry.unwrap().into_path());
    entries.filter(|path| path.extension().is_some_and(|extension| extension == "rs"))
}

fn source_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

/// The modules of all crates. A crate's path is that of its folder below `src`.
struct Workspace(BTreeMap<ModulePath, File>);

impl Workspace {
    fn read() -> Self {
        let mut files = BTreeMap::new();
        for path in source_files().filter(|path| !path.ends_with("main.rs")) {
            let mut file = File::default();
            file.visit_file(&syn::parse_file(&std::fs::read_to_string(&path).unwrap()).unwrap());
            let relative = path.strip_prefix(source_folder()).unwrap().with_extension("");
            let steps = relative.iter().map(|step| step.display().to_string());
            files.insert(steps.filter(|step| step != "mod" && step != "lib").collect(), file);
        }
        Self(files)
    }

    fn crate_of(module: &[String]) -> &[String] {
        let has_manifest = |name: &String| source_folder().join(name).join("Cargo.toml").is_file();
        &module[..usize::from(module.first().is_some_and(has_manifest))]
    }

    /// The file that defines the item at a path, as it is written in `module`. None for an item of another crate.
    fn home(&self, module: &[String], path: &[String]) -> Option<ModulePath> {
        let (first, rest) = path.split_first()?;
        let file = &self.0[module];
        let child = [module, &path[..1]].concat();
        match first.as_str() {
            "crate" => self.home(Self::crate_of(module), rest),
            "super" => self.home(module.split_last()?.1, rest),
            _ if !rest.is_empty() && self.0.contains_key(&child) => self.home(&child, rest),
            _ if file.defined.contains(first) => Some(module.to_vec()),
            _ => {
                let import =
                    file.imported.get(first).filter(|import| import[0] != *first || self.0.contains_key(&child))?;
                self.home(module, &[import, rest].concat())
            }
        }
    }

    /// The other files whose items a file uses.
    fn uses(&self, module: &ModulePath) -> BTreeSet<ModulePath> {
        // A lone name is a variable, or has been counted with its import.
        let paths = self.0[module].used.iter().filter(|path| path.len() > 1);
        paths.filter_map(|path| self.home(module, path)).filter(|home| home != module).collect()
    }
}

/// The crates have no test programs of their own, which would compile each of them a second time.
#[test]
fn no_test_stands_beside_the_code() {
    let has_tests = |path: &PathBuf| std::fs::read_to_string(path).unwrap().contains("#[test]");
    assert_eq!(
        Vec::from_iter(source_files().filter(has_tests)),
        [] as [PathBuf; 0],
        "move them to tests/lodscope/unit"
    );
}

#[test]
fn files_form_no_cycle() {
    let code = Workspace::read();
    let uses: BTreeMap<_, _> = code.0.keys().map(|module| (module, code.uses(module))).collect();
    let count: usize = uses.values().map(BTreeSet::len).sum();
    assert!(count > 1000, "only {count} uses were understood");
    let mut cycles = BTreeSet::new();
    for &start in uses.keys() {
        // Breadth first, so that the shortest cycle is reported.
        let mut chains = std::collections::VecDeque::from([vec![start]]);
        let mut seen = BTreeSet::new();
        while let Some(mut chain) = chains.pop_front() {
            let next = &uses[chain[chain.len() - 1]];
            if next.contains(start) {
                let least = (0..chain.len()).min_by_key(|&place| chain[place]).unwrap();
                chain.rotate_left(least);
                cycles.insert(chain.iter().map(|module| module.join("::")).collect::<Vec<_>>().join(" -> "));
                break;
            }
            chains.extend(
                next.iter().filter(|module| seen.insert(*module)).map(|module| [&chain[..], &[module]].concat()),
            );
        }
    }
    assert!(cycles.is_empty(), "{cycles:#?}");
}

#[test]
fn a_types_methods_are_in_the_file_that_defines_it() {
    let code = Workspace::read();
    let mut scattered = Vec::new();
    for (module, file) in &code.0 {
        scattered
            .extend(file.implemented.difference(&file.defined).map(|name| format!("{name} in {}", module.join("::"))));
    }
    assert!(scattered.is_empty(), "{scattered:#?}");
}
