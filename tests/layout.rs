//! The architecture holds: modules use only earlier ones, files form no cycle, and a type's methods are in its file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use syn::visit::Visit;
use syn::{Item, UseTree, visit};

/// Each may use only those before it.
const MODULES: [&str; 9] = ["base", "asset", "formats", "measure", "reduce", "bake", "store", "scene", "app"];

type ModulePath = Vec<String>;

/// What one file declares and mentions, without its tests.
#[derive(Default)]
struct File {
    defined: BTreeSet<String>,
    /// By the name that each has here.
    imported: BTreeMap<String, ModulePath>,
    /// Every path in it, but for those that it only passes on with `pub use`.
    used: BTreeSet<ModulePath>,
    /// The types that it has inherent `impl` blocks for.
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
                if let (None, syn::Type::Path(own)) = (&block.trait_, &*block.self_ty) {
                    self.implemented.extend(segments(&own.path).pop());
                }
                None
            }
            Item::Const(own) => Some(&own.ident),
            Item::Enum(own) => Some(&own.ident),
            Item::Fn(own) => Some(&own.sig.ident),
            Item::Macro(own) => own.ident.as_ref(),
            Item::Struct(own) => Some(&own.ident),
            Item::Trait(own) => Some(&own.ident),
            Item::Type(own) => Some(&own.ident),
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

struct Crate(BTreeMap<ModulePath, File>);

impl Crate {
    fn read() -> Self {
        let root = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("src");
        let mut files = BTreeMap::new();
        for entry in walkdir::WalkDir::new(&root).into_iter().map(Result::unwrap) {
            let relative = entry.path().strip_prefix(&root).unwrap();
            let is_library = relative != Path::new("main.rs") && !relative.ends_with("tests.rs");
            if relative.extension().is_some_and(|own| own == "rs") && is_library {
                let mut file = File::default();
                file.visit_file(&syn::parse_file(&std::fs::read_to_string(entry.path()).unwrap()).unwrap());
                let steps: Vec<_> = relative.with_extension("").iter().map(|step| step.display().to_string()).collect();
                files.insert(steps.into_iter().filter(|step| step != "mod" && step != "lib").collect(), file);
            }
        }
        Self(files)
    }

    /// The file that defines the item at a path, as it is written in `module`. None for anything but our own items.
    fn home(&self, module: &[String], path: &[String]) -> Option<ModulePath> {
        let (first, rest) = path.split_first()?;
        let file = &self.0[module];
        let child = [module, &path[..1]].concat();
        match first.as_str() {
            "crate" => self.home(&[], rest),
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

#[test]
fn a_module_uses_only_those_before_it() {
    let code = Crate::read();
    let found: BTreeSet<_> = code.0.keys().filter_map(|module| module.first()).map(String::as_str).collect();
    assert_eq!(found, BTreeSet::from(MODULES));
    let rank = |module: &ModulePath| MODULES.iter().position(|name| module.first().is_some_and(|own| own == name));
    let mut count = 0;
    let mut wrong = Vec::new();
    for module in code.0.keys().filter(|module| !module.is_empty()) {
        for used in code.uses(module) {
            count += 1;
            if rank(&used) > rank(module) {
                wrong.push(format!("{} uses {}", module.join("::"), used.join("::")));
            }
        }
    }
    assert!(count > 1000, "only {count} uses were understood");
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn files_form_no_cycle() {
    let code = Crate::read();
    let uses: BTreeMap<_, _> = code.0.keys().map(|module| (module, code.uses(module))).collect();
    let mut cycles = BTreeSet::new();
    for &start in uses.keys() {
        // Breadth first, so that the shortest way back is the one that is reported.
        let mut ways = std::collections::VecDeque::from([vec![start]]);
        let mut seen = BTreeSet::new();
        while let Some(mut way) = ways.pop_front() {
            let next = &uses[way[way.len() - 1]];
            if next.contains(start) {
                let least = (0..way.len()).min_by_key(|&place| way[place]).unwrap();
                way.rotate_left(least);
                cycles.insert(way.iter().map(|module| module.join("::")).collect::<Vec<_>>().join(" -> "));
                break;
            }
            ways.extend(next.iter().filter(|module| seen.insert(*module)).map(|module| [&way[..], &[module]].concat()));
        }
    }
    assert!(cycles.is_empty(), "{cycles:#?}");
}

#[test]
fn a_types_methods_are_in_the_file_that_defines_it() {
    let code = Crate::read();
    let mut scattered = Vec::new();
    for (module, file) in &code.0 {
        scattered
            .extend(file.implemented.difference(&file.defined).map(|name| format!("{name} in {}", module.join("::"))));
    }
    assert!(scattered.is_empty(), "{scattered:#?}");
}
