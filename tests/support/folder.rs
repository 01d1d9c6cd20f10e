use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use crate::{asset, lump, obj};

fn repository() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
}

/// The path of the real program. `cargo test` builds it, but the window's tests alone do not, so a stale one is
/// refused.
pub fn program() -> &'static str {
    static PATH: std::sync::LazyLock<String> = std::sync::LazyLock::new(|| {
        let tests = std::env::current_exe().unwrap();
        let path = tests.ancestors().nth(2).unwrap().join(format!("lodscope{}", std::env::consts::EXE_SUFFIX));
        let modified = |path: &Path| path.metadata().and_then(|found| found.modified()).ok();
        let sources = walkdir::WalkDir::new(repository().join("src")).into_iter().flatten();
        let newest =
            sources.filter(|entry| entry.file_type().is_file()).filter_map(|entry| modified(entry.path())).max();
        assert!(modified(&path) >= newest, "{} is older than its source: run `cargo build`", path.display());
        path.to_string_lossy().into_owned()
    });
    &PATH
}

/// The flags of a bake whose levels do not matter.
pub const QUICK: &str = "--quality preview --ratios 0.5";

/// The flags of a bake whose levels are the same for any asset.
pub const FOUR: &str = "--ratios 0.5,0.25,0.1,0.03";

/// A scratch folder, with the real program to run in it.
pub struct Folder(tempfile::TempDir);

pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

pub fn png(color: [u8; 3]) -> Vec<u8> {
    let image = image::RgbImage::from_pixel(4, 4, image::Rgb(color));
    lodscope_asset::images::encode(&image.into(), image::ImageFormat::Png).unwrap()
}

impl Folder {
    #[expect(clippy::new_without_default, reason = "it makes a folder on disk")]
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// A folder with `hero.obj`, its material library and its texture.
    pub fn with_hero() -> Self {
        let folder = Self::new();
        folder
            .write("hero.obj", format!("mtllib hero.mtl\n{}", obj(&asset(lump().with_grid_uvs().material(0).build()))));
        folder.write("hero.mtl", "newmtl first\nKs 0.25 0.25 0.25\nmap_Kd maps/skin.png\n");
        folder.write("maps/skin.png", png([200, 40, 40]));
        folder
    }

    /// `STEM.obj` with its material library, and a plain texture at a path from there.
    pub fn add_prop(&self, stem: &str, texture: &str, color: [u8; 3]) {
        let (folder, name) = stem.rsplit_once('/').unwrap_or((".", stem));
        let mesh = obj(&asset(lump().with_grid_uvs().material(0).build()));
        self.write(&format!("{stem}.obj"), format!("mtllib {name}.mtl\n{mesh}"));
        self.write(&format!("{stem}.mtl"), format!("newmtl first\nmap_Kd {texture}\n"));
        self.write(&format!("{folder}/{texture}"), png(color));
    }

    pub fn at(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.at(name).parent().unwrap()).unwrap();
        fs::write(self.at(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.at(name)).unwrap()
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_slice(&self.read(name)).unwrap()
    }

    pub fn edit_json(&self, name: &str, edit: impl FnOnce(&mut Value)) {
        let mut value = self.json(name);
        edit(&mut value);
        self.write(name, value.to_string());
    }

    /// Every file below a subfolder, with its hash.
    pub fn contents(&self, below: &str) -> BTreeMap<String, String> {
        let entries =
            walkdir::WalkDir::new(self.at(below)).into_iter().flatten().filter(|entry| entry.file_type().is_file());
        let entry = |path: &Path| {
            (
                lodscope_base::files::relative(&self.at(below), path),
                lodscope_base::files::hash(&fs::read(path).unwrap()),
            )
        };
        entries.map(|found| entry(found.path())).collect()
    }

    /// A command that runs in the folder, with no display.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY");
        command
    }

    pub fn run_with(&self, arguments: &[&str]) -> Run {
        Self::finish(self.command(program()).args(arguments))
    }

    /// Runs a shell script in the folder, with the program on the `PATH`.
    #[cfg(unix)]
    pub fn shell(&self, script: &str) -> Run {
        let path = format!("{}:{}", Path::new(program()).parent().unwrap().display(), std::env::var("PATH").unwrap());
        Self::finish(self.command("bash").args(["-ec", script]).env("PATH", path))
    }

    fn finish(command: &mut Command) -> Run {
        let output = command.output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Run { code: output.status.code(), stdout, stderr }
    }

    /// Runs the program, with `line` split at spaces.
    pub fn run(&self, line: &str) -> Run {
        self.run_with(&line.split_whitespace().collect::<Vec<_>>())
    }

    /// Starts the program without waiting for it.
    pub fn start(&self, line: &str) -> Child {
        self.command(program())
            .args(line.split_whitespace())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    }

    /// The kinds of fault that `check` reports. It must exit with 1 and change no file.
    #[track_caller]
    pub fn fault_kinds(&self, arguments: &str) -> Vec<String> {
        let before = self.contents("");
        let run = self.run(&format!("check {arguments} --json"));
        assert_eq!(run.code, Some(1), "{arguments}: {}{}", run.stdout, run.stderr);
        assert_eq!(self.contents(""), before);
        let report: Value = serde_json::from_str(&run.stdout).unwrap();
        let faults = report["assets"].as_array().unwrap().iter().flat_map(|asset| asset["faults"].as_array().unwrap());
        faults.map(|fault| fault["kind"].as_str().unwrap().to_owned()).collect()
    }

    #[track_caller]
    pub fn succeed(&self, line: &str) -> Run {
        let run = self.run(line);
        assert_eq!(run.code, Some(0), "{line}: {}", run.stderr);
        run
    }

    #[track_caller]
    pub fn report(&self, line: &str) -> Value {
        serde_json::from_str(&self.succeed(&format!("{line} --json")).stdout).unwrap()
    }

    /// The command must exit with 2, say all of `words`, and change no file.
    #[track_caller]
    pub fn refuse(&self, line: &str, words: &[&str]) {
        let before = self.contents("");
        let run = self.run(line);
        assert_eq!(run.code, Some(2), "{line}: {}", run.stderr);
        assert!(words.iter().all(|word| run.stderr.contains(word)), "{line}: {words:?} not in {}", run.stderr);
        assert_eq!(self.contents(""), before, "{line}");
    }
}

/// One triangle, whose buffer is a file of its own.
pub fn triangle_gltf(buffer_uri: &str) -> String {
    let document = serde_json::json!({
        "asset": { "version": "2.0" }, "nodes": [{ "mesh": 0 }],
        "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0 } }] }],
        "accessors": [{ "bufferView": 0, "componentType": 5126, "type": "VEC3", "count": 3 }],
        "bufferViews": [{ "buffer": 0, "byteLength": 36 }], "buffers": [{ "uri": buffer_uri, "byteLength": 36 }],
    });
    document.to_string()
}

pub fn triangle_buffer(size: f32) -> Vec<u8> {
    [0.0, 0.0, 0.0, size, 0.0, 0.0, 0.0, size, 0.0].map(f32::to_le_bytes).concat()
}

/// The JSON chunk of a GLB.
pub fn gltf_json(glb: &[u8]) -> Value {
    let length = u32::from_le_bytes(glb[12..16].try_into().unwrap()) as usize;
    serde_json::from_slice(&glb[20..20 + length]).unwrap()
}

/// A JSON pointer to every value in a document.
pub fn pointers(value: &Value, path: &str) -> Vec<String> {
    let fields = value.as_object().into_iter().flatten().map(|(key, value)| (key.clone(), value));
    let items = value.as_array().into_iter().flatten().enumerate().map(|(index, value)| (index.to_string(), value));
    fields
        .chain(items)
        .flat_map(|(step, value)| pointers(value, &format!("{path}/{step}")))
        .chain([path.to_owned()])
        .collect()
}

/// A file of `tests/fixtures`.
pub fn fixture(name: &str) -> Vec<u8> {
    fs::read(repository().join("tests/fixtures").join(name)).unwrap()
}
