//! The other simplifiers, each at its default settings but for its error cap.

use std::path::{Path, PathBuf};
use std::process::Command;

use foldhash::HashMap;
use glam::Vec3;
use lodscope_asset::{Array, Asset, AssetBuilder, Primitive, Semantic, Stream, Topology};
use lodscope_formats as formats;
use lodscope_formats::{LevelFormat, Links};

use super::Fallible;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Peer {
    Meshopt,
    Gltfpack,
    Blender,
    MeshLab,
}

/// An asset's rest pose, in the forms that the peers read.
pub(crate) struct PeerInput {
    pub triangles: usize,
    /// Positions only, welded.
    pub bare: Primitive,
    /// An OBJ with UVs, normals and materials, in which touching faces share their vertices.
    textured_obj: PathBuf,
    pub bare_obj: PathBuf,
}

pub(crate) fn bare_asset(primitive: Primitive) -> Fallible<Asset> {
    let mut builder = AssetBuilder::default();
    builder.add_object("mesh", glam::DVec3::ZERO, vec![primitive]);
    Ok(builder.finish()?)
}

impl PeerInput {
    pub(crate) fn new(asset: &Asset, scratch: &Path) -> Fallible<Self> {
        let surface = asset.rest_surface();
        let mut points = Vec::new();
        let mut known = HashMap::default();
        let weld = |&point: &u32| {
            let position = (surface.points[point as usize].as_vec3() + 0.0).to_array();
            *known.entry(position.map(f32::to_bits)).or_insert_with(|| {
                points.push(position);
                points.len() as u32 - 1
            })
        };
        let indices = surface.faces.as_flattened().iter().map(weld).collect();
        let bare = Primitive::new(
            Topology::Triangles,
            indices,
            vec![Stream::new(Semantic::Position, Array::from_rows(points))],
            None,
        )?;

        let textured_obj = scratch.join("dressed.obj");
        let bare_obj = scratch.join("bare.obj");
        let entries = Links { material_library: "dressed.mtl".to_owned(), ..Links::default() };
        let text = String::from_utf8(LevelFormat::Obj.write(asset, &entries)?)?;
        // Write one object, so that every peer may share the triangles out as it likes. Textures play no part.
        std::fs::write(&textured_obj, text.replace("\no ", "\n# "))?;
        let library = String::from_utf8(LevelFormat::Obj.material_library(asset, &entries).unwrap_or_default())?;
        std::fs::write(scratch.join(&entries.material_library), library)?;
        std::fs::write(&bare_obj, LevelFormat::Obj.write(&bare_asset(bare.clone())?, &Links::default())?)?;
        Ok(Self { triangles: surface.faces.len(), bare, textured_obj, bare_obj })
    }

    pub(crate) fn meshopt(&self, triangles: usize) -> Fallible<Vec<u32>> {
        let positions =
            meshopt::VertexDataAdapter::new(bytemuck::cast_slice(self.bare.positions()), size_of::<Vec3>(), 0)?;
        Ok(meshopt::simplify(
            self.bare.indices(),
            &positions,
            triangles * 3,
            f32::MAX,
            meshopt::SimplifyOptions::None,
            None,
        ))
    }
}

/// What a program printed, if it succeeded.
pub(crate) fn run(command: &mut Command) -> Fallible<String> {
    let output = command.output().map_err(|error| format!("{}: {error}", command.get_program().display()))?;
    if output.status.success() {
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    } else {
        Err(String::from_utf8_lossy(&output.stderr).lines().last().unwrap_or("it failed").into())
    }
}

/// The seconds that MeshLab took, not counting reading and writing.
pub(crate) fn meshlab(arguments: &[&Path], counts: &[usize]) -> Fallible<f64> {
    let printed = run(Command::new("python3")
        .args(["-c", include_str!("meshlab.py")])
        .args(arguments)
        .args(counts.iter().map(usize::to_string)))?;
    Ok(printed.lines().last().unwrap_or_default().parse()?)
}

impl Peer {
    pub(crate) const ALL: [Self; 4] = [Self::Meshopt, Self::Gltfpack, Self::Blender, Self::MeshLab];

    pub(crate) fn keeps_uvs(self) -> bool {
        matches!(self, Self::Gltfpack | Self::Blender)
    }

    /// A level for each count, each made from the source.
    pub(crate) fn simplify(self, peer_input: &PeerInput, counts: &[usize], scratch: &Path) -> Fallible<Vec<Asset>> {
        let file =
            |count: &usize| scratch.join(format!("{count}.{}", if self == Self::Gltfpack { "glb" } else { "obj" }));
        match self {
            Self::Meshopt => {
                let all: Vec<_> = (0..peer_input.bare.vertex_count() as u32).collect();
                return counts
                    .iter()
                    .map(|&count| bare_asset(peer_input.bare.gather(&all, peer_input.meshopt(count)?).compacted()))
                    .collect();
            }
            Self::Gltfpack => {
                for count in counts {
                    let ratio = (*count as f64 / peer_input.triangles as f64).to_string();
                    run(Command::new("gltfpack")
                        .args(["-si", &ratio, "-se", "1", "-noq", "-i"])
                        .arg(&peer_input.textured_obj)
                        .arg("-o")
                        .arg(file(count)))?;
                }
            }
            Self::Blender => {
                let mut command = Command::new("blender");
                // Debian's Blender takes the first Python on the PATH for its own.
                command.env("PATH", format!("/usr/bin:{}", std::env::var("PATH")?));
                command.args([
                    "--background",
                    "--factory-startup",
                    "--python-exit-code",
                    "1",
                    "--python-expr",
                    include_str!("blender.py"),
                    "--",
                ]);
                run(command.arg(&peer_input.textured_obj).arg(scratch).args(counts.iter().map(usize::to_string)))?;
            }
            Self::MeshLab => _ = meshlab(&["decimate".as_ref(), &peer_input.bare_obj, scratch], counts)?,
        }
        counts.iter().map(|count| Ok(formats::read(&file(count))?.asset)).collect()
    }
}
