"""Objects out to a GLB, and a level's GLB back in, through Blender's own glTF add-on."""

import json
import struct
import subprocess
import sys
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import bpy
from bpy.types import Context, Material, Mesh, Object
from mathutils import Matrix

from . import gltf_export

# Imported data gets this prefix and its index as a name, since Blender would add `.001` to a name that is taken.
MARK = "lodscope#"


def armatures(objects: Sequence[Object]) -> set[Object]:
    deforming = [modifier.object for mesh in objects for modifier in mesh.modifiers if modifier.type == "ARMATURE"]
    return {obj for obj in [*deforming, *(mesh.parent for mesh in objects)] if obj and obj.type == "ARMATURE"}


@contextmanager
def selection_kept(context: Context) -> Iterator[None]:
    layer = context.view_layer
    selected, active = list(layer.objects.selected), layer.objects.active
    try:
        yield
    finally:
        layer.update()
        for obj in layer.objects:
            obj.select_set(obj in selected)
        layer.objects.active = active


@contextmanager
def alone_at_rest(context: Context, objects: Sequence[Object], rigs: set[Object]) -> Iterator[None]:
    """Temporarily selects only these objects and rigs, even hidden ones, and puts the rigs at rest."""
    everything, scene_collection = [*objects, *rigs], context.scene.collection
    linked = [obj for obj in everything if obj.name not in scene_collection.objects]
    with selection_kept(context):
        for obj in linked:
            scene_collection.objects.link(obj)
        context.view_layer.update()
        hidden = [(obj, obj.hide_get(), obj.hide_viewport, obj.hide_select) for obj in everything]
        posed = {rig.data: rig.data.pose_position for rig in rigs}
        try:
            for obj in everything:
                obj.hide_viewport = obj.hide_select = False
                obj.hide_set(False)
            for rig in posed:
                rig.pose_position = "REST"
            context.view_layer.update()
            for obj in context.view_layer.objects:
                obj.select_set(obj in everything)
            yield
        finally:
            for rig, position in posed.items():
                rig.pose_position = position
            for obj, is_hidden, is_disabled, is_locked in hidden:
                obj.hide_set(is_hidden)
                obj.hide_viewport, obj.hide_select = is_disabled, is_locked
            for obj in linked:
                scene_collection.objects.unlink(obj)


class Export:
    """The writing of some objects to a GLB.

    Blender takes about a tenth of a second over each clip, so a second Blender exports an animated rig.
    """

    def __init__(self, context: Context, objects: Sequence[Object], rigs: set[Object], path: Path) -> None:
        self.process: subprocess.Popen[bytes] | None = None
        self.log = path.with_name(f".{path.stem}.log")
        self.copy = path.with_name(f".{uuid.uuid4().hex}.blend")
        everything = [*objects, *rigs]
        # A copy would lack linked objects, and paint that has not been saved.
        can_copy = not any(obj.library for obj in everything) and not any(image.is_dirty for image in bpy.data.images)
        with alone_at_rest(context, objects, rigs):
            # Each object's world matrix at rest, by name.
            self.places: dict[str, Matrix] = {obj.name: obj.matrix_world.copy() for obj in objects}
            # Export the rigs posed: their clips show how far they bend, which the levels must allow for.
            for rig in rigs:
                rig.data.pose_position = "POSE"
            if rigs and bpy.data.actions and can_copy:
                self.start(context, everything, path)
            else:
                gltf_export.write_selection(rigs, str(path))

    def start(self, context: Context, objects: Sequence[Object], path: Path) -> None:
        scene = context.scene
        bpy.data.libraries.write(str(self.copy), {*objects, *bpy.data.actions}, path_remap="ABSOLUTE")
        order = {
            "copy": str(self.copy),
            "objects": [obj.name for obj in objects],
            "fps": [scene.render.fps, scene.render.fps_base],
            "frame": scene.frame_current,
            "path": str(path),
        }
        # Blender as a Python module has no program of its own.
        blender = [bpy.app.binary_path, "--background", "--factory-startup", "--python"]
        command = [*(blender if bpy.app.binary_path else [sys.executable]), gltf_export.__file__, "--"]
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                [*command, json.dumps(order)], stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def is_done(self) -> bool:
        return not self.process or self.process.poll() is not None

    def wait(self) -> None:
        if self.process:
            self.process.wait()
        # The second Blender deletes the copy last. Its exit code will not do, since 4.2 may crash as it closes.
        if self.copy.exists():
            raise RuntimeError(f"Blender could not export the objects. {self.log} says why.")

    def cancel(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()


def stripped_copy(path: Path, existing: Mapping[str, Material]) -> tuple[Path, list[str], list[str]]:
    """Copies a GLB without its clips or the materials that Blender has. Returns it, and node and material names."""
    data = path.read_bytes()
    end = 20 + struct.unpack_from("<I", data, 12)[0]
    document = json.loads(data[20:end])
    document.pop("animations", None)
    nodes, materials = ([entry.get("name", "") for entry in document.get(key, [])] for key in ("nodes", "materials"))
    joints = {joint for skin in document.get("skins", []) for joint in skin["joints"]}
    for index, node in enumerate(document["nodes"]):
        if index not in joints:
            node["name"] = f"{MARK}{index}"
    for index, name in enumerate(materials):
        kept = {} if name in existing else document["materials"][index]
        document["materials"][index] = {**kept, "name": f"{MARK}{index}"}
    text = json.dumps(document).encode()
    text += b" " * (-len(text) % 4)
    header = struct.pack("<4sIII4s", b"glTF", 2, 20 + len(text) + len(data) - end, len(text), b"JSON")
    copy = path.with_name(".level.glb")
    copy.write_bytes(header + text + data[end:])
    return copy, nodes, materials


def marked_name(name: str, names: Sequence[str]) -> str:
    index = name.removeprefix(MARK).split(".")[0]
    return names[int(index)] if name.startswith(MARK) else ""


def import_level(context: Context, path: Path, existing: Mapping[str, Material]) -> list[tuple[str, Object]]:
    """Imports each mesh of a level, with its node's name, as an object with no parent, modifier or collection."""
    copy, node_names, material_names = stripped_copy(path, existing)
    kinds = ("objects", "meshes", "materials", "armatures", "collections")
    before = {kind: set(getattr(bpy.data, kind)) for kind in kinds}
    with selection_kept(context):
        bpy.ops.import_scene.gltf(filepath=str(copy), merge_vertices=True, import_pack_images=True)
        context.view_layer.update()
    new = {kind: set(getattr(bpy.data, kind)) - before[kind] for kind in kinds}
    drawn = [obj for obj in new["objects"] if obj.type == "MESH" and obj.name.startswith(MARK) and obj.data.polygons]
    parts = []
    for imported in sorted(drawn, key=lambda obj: obj.name):
        # Two nodes may share a mesh, and each is moved into its own source's space.
        mesh: Mesh = imported.data.copy()
        for slot, material in enumerate(mesh.materials):
            mesh.materials[slot] = material and existing.get(marked_name(material.name, material_names), material)
        part = bpy.data.objects.new("Level", mesh)
        part.matrix_basis = imported.matrix_world
        parts.append((marked_name(imported.name, node_names), part))
    used = {material for _, part in parts for material in part.data.materials}
    for material in new["materials"] & used:
        material.name = marked_name(material.name, material_names) or path.stem
    bpy.data.batch_remove(set().union(*new.values()) - used)
    return parts
