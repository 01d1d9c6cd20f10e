"""Objects out to a GLB, and a level's GLB back in, through Blender's own glTF add-on."""

import json
import struct
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import bpy
from bpy.types import Context, Material, Mesh, Object
from mathutils import Matrix

# Blender would add `.001` to a name that is taken, so what is imported is known by its index.
MARK = "lodscope#"


def armatures(objects: Sequence[Object]) -> set[Object]:
    deforming = [own.object for mesh in objects for own in mesh.modifiers if own.type == "ARMATURE"]
    return {own for own in [*deforming, *(mesh.parent for mesh in objects)] if own and own.type == "ARMATURE"}


@contextmanager
def selection_kept(context: Context) -> Iterator[None]:
    layer = context.view_layer
    selected, active = list(layer.objects.selected), layer.objects.active
    try:
        yield
    finally:
        layer.update()
        for own in layer.objects:
            own.select_set(own in selected)
        layer.objects.active = active


@contextmanager
def alone_at_rest(context: Context, objects: Sequence[Object], rigs: set[Object]) -> Iterator[None]:
    """Just these are selected, whether or not they are hidden, and their rigs are at rest."""
    everything, scene_collection = [*objects, *rigs], context.scene.collection
    linked = [own for own in everything if own.name not in scene_collection.objects]
    with selection_kept(context):
        for own in linked:
            scene_collection.objects.link(own)
        context.view_layer.update()
        hidden = [(own, own.hide_get(), own.hide_viewport, own.hide_select) for own in everything]
        posed = {rig.data: rig.data.pose_position for rig in rigs}
        try:
            for own in everything:
                own.hide_viewport = own.hide_select = False
                own.hide_set(False)
            for rig in posed:
                rig.pose_position = "REST"
            context.view_layer.update()
            for own in context.view_layer.objects:
                own.select_set(own in everything)
            yield
        finally:
            for rig, position in posed.items():
                rig.pose_position = position
            for own, is_hidden, is_disabled, is_locked in hidden:
                own.hide_set(is_hidden)
                own.hide_viewport, own.hide_select = is_disabled, is_locked
            for own in linked:
                scene_collection.objects.unlink(own)


def export(context: Context, objects: Sequence[Object], rigs: set[Object], path: Path) -> dict[str, Matrix]:
    """Returns where each object is at rest, by its name."""
    with alone_at_rest(context, objects, rigs):
        places = {own.name: own.matrix_world.copy() for own in objects}
        # Its clips show how far a rig bends, which the levels must allow for.
        for rig in rigs:
            rig.data.pose_position = "POSE"
        bpy.ops.export_scene.gltf(
            filepath=str(path),
            export_format="GLB",
            use_selection=True,
            use_active_scene=True,
            export_apply=True,
            export_current_frame=True,
            export_all_influences=True,
            # Sampling every frame of every clip would hold Blender up. Only constraints need it, and a few poses do.
            export_force_sampling=any(bone.constraints for rig in rigs for bone in rig.pose.bones),
            export_frame_step=8,
        )
    return places


def without_rest(path: Path, own_materials: Mapping[str, Material]) -> tuple[Path, list[str], list[str]]:
    """A copy with no clips, and no maps for the materials that Blender has. Also its nodes' and materials' names."""
    data = path.read_bytes()
    end = 20 + struct.unpack_from("<I", data, 12)[0]
    document = json.loads(data[20:end])
    document.pop("animations", None)
    nodes, materials = ([own.get("name", "") for own in document.get(key, [])] for key in ("nodes", "materials"))
    joints = {joint for skin in document.get("skins", []) for joint in skin["joints"]}
    for index, node in enumerate(document["nodes"]):
        if index not in joints:
            node["name"] = f"{MARK}{index}"
    for index, name in enumerate(materials):
        kept = {} if name in own_materials else document["materials"][index]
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


def import_level(context: Context, path: Path, own_materials: Mapping[str, Material]) -> list[tuple[str, Object]]:
    """Each mesh with its node's name, as an object with no parent and no modifier that is in no collection."""
    copy, node_names, material_names = without_rest(path, own_materials)
    kinds = ("objects", "meshes", "materials", "armatures", "collections")
    before = {kind: set(getattr(bpy.data, kind)) for kind in kinds}
    with selection_kept(context):
        bpy.ops.import_scene.gltf(filepath=str(copy), merge_vertices=True, import_pack_images=True)
        context.view_layer.update()
    new = {kind: set(getattr(bpy.data, kind)) - before[kind] for kind in kinds}
    drawn = [own for own in new["objects"] if own.type == "MESH" and own.name.startswith(MARK) and own.data.polygons]
    parts = []
    for imported in sorted(drawn, key=lambda own: own.name):
        # Two nodes may share a mesh, and each is moved into its own source's space.
        mesh: Mesh = imported.data.copy()
        for slot, material in enumerate(mesh.materials):
            mesh.materials[slot] = material and own_materials.get(marked_name(material.name, material_names), material)
        part = bpy.data.objects.new("Level", mesh)
        part.matrix_basis = imported.matrix_world
        parts.append((marked_name(imported.name, node_names), part))
    used = {material for _, part in parts for material in part.data.materials}
    for material in new["materials"] & used:
        material.name = marked_name(material.name, material_names) or path.stem
    bpy.data.batch_remove(set().union(*new.values()) - used)
    return parts
