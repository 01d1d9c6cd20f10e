//! The real program, when it is killed, runs out of disk or memory, or is handed paths that lead elsewhere.

use lodscope_test_support::*;

const FIRST: &str = "bake hero.obj --quality preview --ratios 0.6,0.3,0.15";
const SECOND: &str = "bake hero.obj --quality preview --ratios 0.5,0.2";

/// A folder's contents as users see them, without the hidden folder that a save is staged in.
fn visible(folder: &Folder) -> Vec<(String, String)> {
    folder.contents("").into_iter().filter(|(name, _)| !name.starts_with('.')).collect()
}

/// A folder that has the first bake, and what it holds after the second.
fn before_and_after() -> (Folder, Vec<(String, String)>) {
    let folder = Folder::with_hero();
    folder.succeed(SECOND);
    let after = visible(&folder);
    folder.succeed(FIRST);
    (folder, after)
}

#[test]
#[ignore = "slow"]
fn a_killed_bake_leaves_no_mix_that_passes_and_the_next_run_recovers() {
    let (folder, after) = before_and_after();
    let mut caught = 0;
    let before = visible(&folder);
    let staging = folder.at(".hero.lod.json.saving");
    // Each staged file marks a later moment of the save. The last case waits for `0` to go, as files are moved into
    // place.
    for (sign, goes) in [("", false), ("0", false), ("1", false), ("journal.json", false), ("0", true)].repeat(2) {
        let mut bake =
            folder.command(program()).args(SECOND.split(' ')).stdout(std::process::Stdio::null()).spawn().unwrap();
        for is_there in [true, !goes] {
            while staging.join(sign).exists() != is_there && bake.try_wait().unwrap().is_none() {}
        }
        bake.kill().and_then(|()| bake.wait()).unwrap();
        caught += usize::from(staging.exists());
        let left = visible(&folder);
        assert!(left == before || left == after || folder.run("check hero.lod.json --quality preview").code == Some(1));
        folder.succeed(SECOND);
        assert!(visible(&folder) == after && !staging.exists());
        folder.succeed(FIRST);
    }
    assert!(caught > 0, "no bake was killed while it saved");
}

#[test]
#[cfg(unix)]
fn a_write_that_fails_halfway_changes_nothing() {
    let (folder, after) = before_and_after();
    let before = folder.contents("");
    // To the program, a limit on the size of files is a disk that fills up.
    let run = folder.shell(&format!("trap '' XFSZ; ulimit -f 8; lodscope {SECOND}"));
    assert!(run.code == Some(2) && run.stderr.contains("hero_LOD1.glb: it cannot be written"), "{}", run.stderr);
    assert_eq!(folder.contents(""), before);
    folder.succeed(SECOND);
    assert_eq!(visible(&folder), after);
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "slow"]
fn a_tiny_file_that_claims_to_be_huge_is_refused_within_2_gb() {
    use serde_json::json;
    let zeros = |count: u64, kind: &str| json!({ "componentType": 5126, "type": kind, "count": count });
    let gltf = |nodes: Vec<serde_json::Value>, accessors: [serde_json::Value; 2], more: serde_json::Value| {
        let mut document = json!({
            "asset": { "version": "2.0" }, "nodes": nodes, "accessors": accessors,
            "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0 } }] }],
        });
        document.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
        document.to_string().into_bytes()
    };
    let one = || vec![json!({ "mesh": 0 })];
    let small = || [zeros(3, "VEC3"), zeros(900_000, "VEC3")];
    let instanced =
        json!({ "mesh": 0, "extensions": { "EXT_mesh_gpu_instancing": { "attributes": { "TRANSLATION": 1 } } } });
    let deep = (1..5000).map(|child| json!({ "children": [child] })).chain(one()).collect();
    let channel = json!({ "sampler": 0, "target": { "node": 0, "path": "weights" } });
    let keys =
        json!({ "animations": [{ "samplers": [{ "input": 1, "output": 1 }], "channels": vec![channel; 2000] }] });
    let packed =
        json!({ "buffer": 0, "byteLength": 900_000, "byteStride": 256, "count": 7_000_000, "mode": "ATTRIBUTES" });
    let views = json!([{ "buffer": 0, "byteLength": 4, "extensions": { "EXT_meshopt_compression": packed } }]);
    let mut bmp = lodscope_asset::images::encode(&image::RgbImage::new(2, 2).into(), image::ImageFormat::Bmp).unwrap();
    bmp[18..26].copy_from_slice([60_000u32; 2].map(u32::to_le_bytes).as_flattened());
    let ply = |count: u64, rest: &str| {
        format!("ply\nformat binary_little_endian 1.0\nelement vertex {count}\n{rest}end_header\n").into_bytes()
    };
    let path = json!({ "keys": ([0.0, 1e9].map(|time| json!({ "time": time, "position": [0, 0, 9], "look_at": [0, 0, 0] }))) });
    let cases = [
        ("vertices.gltf", gltf(one(), [zeros(20_000_001, "VEC3"), zeros(1, "VEC3")], json!({})), "claims"),
        (
            "copies.gltf",
            gltf(vec![json!({ "mesh": 0 }); 300], [zeros(900_000, "VEC3"), zeros(1, "VEC3")], json!({})),
            "triangles, and the limit",
        ),
        (
            "within.gltf",
            gltf(vec![json!({ "mesh": 0 }); 150], [zeros(900_000, "VEC3"), zeros(1, "VEC3")], json!({})),
            "of memory",
        ),
        ("instances.gltf", gltf(vec![instanced; 100], small(), json!({})), "instances, and the limit"),
        ("deep.gltf", gltf(deep, small(), json!({})), "one below another"),
        ("keys.gltf", gltf(one(), [zeros(3, "VEC3"), zeros(2_000_000, "SCALAR")], keys), "keys"),
        (
            "buffers.gltf",
            gltf(one(), small(), json!({ "buffers": vec![json!({ "byteLength": 16_000_000 }); 400] })),
            "truncated",
        ),
        (
            "packed.gltf",
            gltf(one(), small(), json!({ "buffers": [{ "byteLength": 900_000 }], "bufferViews": views })),
            "claims",
        ),
        ("texture.gltf", gltf(one(), small(), json!({ "images": [{ "uri": "wide.bmp" }] })), "60000 by 60000"),
        ("rows.ply", ply(4_000_000_000, "property float x\n"), "claims"),
        ("blank.ply", ply(1 << 60, ""), "claims"),
        ("list.ply", [ply(1, "property list uint double x\n"), vec![255; 4]].concat(), "truncated"),
        ("facets.stl", [vec![0; 80], vec![255; 54]].concat(), "truncated"),
        (
            "crowd.scene.json",
            json!({ "scatters": [{ "asset": "a", "count": 1u64 << 40 }] }).to_string().into(),
            "count",
        ),
        ("long.scene.json", json!({ "paths": [path] }).to_string().into(), "line 1: paths[0]"),
    ];
    let folder = Folder::new();
    folder.write("wide.bmp", bmp);
    for (name, bytes, cause) in cases {
        folder.write(name, bytes);
        let command = if name.ends_with(".json") { "review" } else { "bake --jobs 2" };
        let run = folder.shell(&format!("ulimit -v 2000000 -t 20; RAYON_NUM_THREADS=2 lodscope {command} {name}"));
        assert!(
            run.code == Some(2) && run.stderr.contains(name) && run.stderr.contains(cause),
            "{name}: {:?} {}",
            run.code,
            run.stderr
        );
    }

    // Laid out all at once, these copies would not fit.
    folder.write(
        "many.gltf",
        gltf(vec![json!({ "mesh": 0 }); 20], [zeros(900_000, "VEC3"), zeros(1, "VEC3")], json!({})),
    );
    let run = folder.shell("ulimit -v 600000; RAYON_NUM_THREADS=2 lodscope inspect many.gltf");
    assert!(run.code == Some(0) && run.stdout.contains("6,000,000"), "{:?} {}", run.code, run.stderr);

    // What is up to date needs no memory for a bake.
    folder
        .write("done.gltf", gltf(vec![json!({ "mesh": 0 }); 7], [zeros(900_000, "VEC3"), zeros(1, "VEC3")], json!({})));
    let capped =
        || folder.shell("ulimit -v 400000; MALLOC_ARENA_MAX=1 RAYON_NUM_THREADS=1 lodscope bake --jobs 1 done.gltf");
    assert!(capped().stderr.contains("of memory"));
    folder.succeed("bake done.gltf");
    let run = capped();
    assert_eq!(run.code, Some(0), "{}", run.stderr);
}

#[test]
fn a_path_in_an_asset_writes_nothing_outside_and_copies_only_images() {
    let folder = Folder::new();
    let secrets = [
        "BMW's contract",
        "P1 is the first priority",
        "DDS notes",
        "\0\0\x02\0\0\0\0\0\0\0\0\0\x70\x70\x70\x70\x18\0 private",
    ];
    for (index, text) in secrets.iter().enumerate() {
        folder.write(&format!("{index}.png"), format!("{text}{}", " secret".repeat(20)));
    }
    folder.write("above.png", png([1, 2, 3]));
    let maps = [
        "../0.png",
        "../1.png",
        "../2.png",
        "../3.png",
        "../above.png",
        "..\\art\\..\\above.png",
        "gone/../../../x.png",
    ];
    folder.write(
        "art/a.mtl",
        String::from_iter(maps.iter().enumerate().map(|(index, map)| format!("newmtl m{index}\nmap_Kd {map}\n"))),
    );
    let uses =
        String::from_iter((0..maps.len()).map(|index| format!("usemtl m{index}\nf 1/1 2/2 {0}/{0}\n", 60 + index)));
    folder.write("art/a.obj", format!("mtllib a.mtl\n{}{uses}", obj(&asset(lump().with_grid_uvs().build()))));
    let before = folder.contents("");
    for format in ["glb", "obj"] {
        folder.succeed(&format!(
            "bake art/a.obj --out out/deep/{format} --format {format} --quality preview --ratios 0.5"
        ));
        folder.succeed(&format!(
            "export out/deep/{format}/a.lod.json --quality preview --target three --out out/deep/three_{format}"
        ));
    }
    folder.succeed("tiles art/a.obj --out out/deep/tiles");
    for name in folder.contents("").into_keys().filter(|name| !before.contains_key(name)) {
        assert!(name.matches('/').count() >= 3 && name.starts_with("out/deep/"), "{name}");
        assert!(!folder.read(&name).windows(6).any(|word| word == b"secret"), "{name}");
    }
    assert_eq!(
        folder.read(&format!("out/deep/glb/textures/above_{}.png", &lodscope_base::files::hash(&png([1, 2, 3]))[..8])),
        png([1, 2, 3])
    );
}

#[test]
#[cfg(any(windows, target_os = "macos"))]
fn a_name_that_is_typed_in_another_case_is_the_same_asset() {
    let folder = Folder::with_hero();
    folder.succeed("bake HERO.OBJ --quality preview --ratios 0.6,0.3,0.15");
    let (_, after) = before_and_after();
    folder.succeed("bake Hero.LOD.json --quality preview --ratios 0.5,0.2");
    assert_eq!(visible(&folder), after);
    assert_eq!(folder.report("bake hero.obj --quality preview")["assets"][0]["up_to_date"], true);

    // A copy of a texture is not cleared away as an old file, when its name has only changed in case.
    folder.succeed("export hero.lod.json --quality preview --target three --out web");
    std::fs::rename(folder.at("maps/skin.png"), folder.at("maps/Skin.png")).unwrap();
    folder.succeed("bake hero.obj --quality preview");
    let files = folder.contents("web").len();
    folder.succeed("export hero.lod.json --quality preview --target three --out web");
    assert_eq!(folder.contents("web").len(), files);
}
