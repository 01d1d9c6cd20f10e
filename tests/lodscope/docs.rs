//! The manual's commands run, and its links lead somewhere.

use std::path::{Path, PathBuf};

use lodscope_test_support::*;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn pages() -> impl Iterator<Item = (PathBuf, String)> {
    let docs = std::fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    docs.chain([root().join("README.md")]).map(|path| (path.clone(), std::fs::read_to_string(path).unwrap()))
}

#[test]
#[cfg(unix)]
#[ignore = "bakes every sample at Final quality"]
fn every_command_of_the_manual_runs_on_the_samples() {
    let folder = Folder::new();
    let mut count = 0;
    folder.succeed("samples demo");
    for (path, text) in pages() {
        let blocks = text.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap());
        // Commands that build lodscope or open its window are left to `.ci/run` and the window's tests.
        let is_headless = |line: &&str| !line.starts_with("cargo") && !line.contains("window");
        for line in blocks.flat_map(str::lines).filter(is_headless) {
            let run = folder.shell(line);
            assert_eq!(run.code, Some(0), "{path:?}: {line}: {}{}", run.stdout, run.stderr);
            count += 1;
        }
    }
    assert!(count >= 15, "{count}");
}

#[test]
fn every_link_of_the_manual_leads_somewhere() {
    for (path, text) in pages() {
        for link in
            text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap()).filter(|link| !link.contains(':'))
        {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let slug = |line: &str| {
                line.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-").replace(['`', '.', ','], "")
            };
            let has_anchor = || {
                std::fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && slug(line) == anchor)
            };
            assert!(target.exists() && (anchor.is_empty() || has_anchor()), "{path:?}: {link}");
        }
    }
}

#[test]
fn every_command_has_an_example_and_a_completion() {
    let folder = Folder::new();
    for command in [
        "inspect",
        "bake",
        "check",
        "audit",
        "export",
        "measure",
        "review",
        "scene",
        "hlod",
        "tiles",
        "cluster",
        "samples",
        "completions",
    ] {
        let help = folder.succeed(&format!("{command} --help")).stdout;
        assert!(
            help.split_once("Example").is_some_and(|(_, rest)| rest.contains(&format!("lodscope {command} "))),
            "{help}"
        );
    }
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert!(folder.succeed(&format!("completions {shell}")).stdout.contains("seam-penalty"));
    }
}
