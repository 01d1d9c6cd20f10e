"""One round trip: a chain's files are written, lodscope works on them, and its levels are put in the scene."""

import hashlib
import json
import os
import shutil
import sys
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Collection, Context, Object
from mathutils import Matrix

from . import chain, exchange
from .lodscope import InputError, Run

SETTINGS = ("bake", "selection", "units", "limits")


def program() -> Path:
    carried = Path(__file__).with_name("bin") / ("lodscope.exe" if sys.platform == "win32" else "lodscope")
    if os.access(carried, os.X_OK):
        return carried
    # Blender unpacks an extension without the right to run its files, and its folder may be read-only.
    copy = Path(bpy.app.tempdir, carried.name)
    if not copy.exists():
        shutil.copyfile(carried, copy)
        copy.chmod(0o700)
    return copy


def selected_meshes(context: Context) -> list[Object]:
    """An armature or an empty stands for the meshes below it."""
    tops = sorted(context.selected_objects, key=lambda own: own != context.active_object)
    found = [own for top in tops for own in ([top] if top.type == "MESH" else top.children_recursive)]
    return [own for own in dict.fromkeys(found) if own.type == "MESH" and not chain.uid_of(own)]


def selected_chain(context: Context) -> Collection | None:
    return chain.chain_of([*context.selected_objects, *selected_meshes(context)])


class Job:
    """It holds no Blender data, since an undo may replace all of that while lodscope works."""

    def __init__(self, context: Context, edited: str) -> None:
        """`edited` says what becomes of the levels that were edited by hand: KEEP, REPLACE, or ASK to refuse."""
        known = selected_chain(context)
        sources = list(dict.fromkeys([*(chain.sources(known) if known else []), *selected_meshes(context)]))
        if not sources:
            raise InputError("Select a mesh.")
        numbers = chain.edited_levels(known) if known else []
        if numbers and edited == "ASK":
            raise InputError(f"LOD {numbers[0]} has been edited. Say whether to keep it or to replace it.")
        self.uid: str = known.lodscope.uid if known else uuid.uuid4().hex
        rig = next(iter(exchange.armatures(sources)), None)
        self.stem: str = known.lodscope.stem if known else (rig or sources[0]).name
        self.folder = Path(bpy.app.tempdir, "lodscope_chains", self.uid)
        self.folder.mkdir(parents=True, exist_ok=True)
        source = self.folder / f"{bpy.path.clean_name(self.stem)}.glb"
        self.manifest = source.with_suffix(".lod.json")
        rigs = exchange.armatures(sources)
        self.places = exchange.export(context, sources, rigs, source)
        self.source_ids = {own.name: own.session_uid for own in sources}

        settings = json.loads(known.lodscope.settings) if known else {"bake": {}}
        settings["bake"]["static"] = known.lodscope.is_static if known else context.scene.lodscope_is_static
        levels = chain.levels(known) if known else []
        replaced = [own for own in levels if edited == "REPLACE" and own.lodscope.number in numbers]
        self.replaceable = {chain.fingerprint(own) for own in replaced}
        # By level number, the files of those that are sent back.
        self.sent: dict[int, str] = {}
        by_hand = [own for own in levels if own.lodscope.hand_made_file or own.lodscope.number in numbers]
        for own in by_hand:
            if own not in replaced and own.lodscope.number not in self.sent:
                file = own.lodscope.hand_made_file or f"hand_made_{uuid.uuid4().hex[:8]}.glb"
                parts = [part for part in by_hand if part.lodscope.number == own.lodscope.number]
                exchange.export(context, parts, rigs, self.folder / file)
                settings["bake"]["levels"][own.lodscope.request] = {"file": file}
                self.sent[own.lodscope.number] = file
        # The artist may have deleted one since it was sent.
        for request, entry in enumerate(settings["bake"].get("levels", [])):
            if entry.get("file", "").startswith("hand_made_") and entry["file"] not in self.sent.values():
                settings["bake"]["levels"][request] = {"planned": request + 1}
        baked = json.loads(self.manifest.read_bytes()) if self.manifest.exists() else {"source": source.name}
        self.manifest.write_text(json.dumps({**baked, **settings}), encoding="utf-8")

    def bake(self) -> Run:
        return Run("bake", [self.manifest], {"overwrite": True}, program())

    def chain(self) -> Collection | None:
        return next((own for own in chain.chains() if own.lodscope.uid == self.uid), None)

    def apply(self, context: Context) -> bool:
        """Puts the saved levels in the scene. It does not, and returns False, if that would lose an edit."""
        text = self.manifest.read_bytes()
        manifest, collection = json.loads(text), self.chain()
        by_id = {own.session_uid: own for own in context.scene.objects}
        sources = {name: by_id[uid] for name, uid in self.source_ids.items() if uid in by_id}
        if len(sources) < len(self.source_ids):
            raise InputError("An object of the chain has been deleted meanwhile.")
        old = chain.members(collection) if collection else []
        edited = set(chain.edited_levels(collection) if collection else []) - self.sent.keys()
        changed = [own for own in old if own.type == "MESH" and own.lodscope.number in edited]
        if any(chain.fingerprint(own) not in self.replaceable for own in changed):
            assert collection
            collection.lodscope.is_waiting = True
            collection.lodscope.settings = settings_of(manifest)
            collection.lodscope.is_static = manifest["bake"].get("static", False)
            return False
        materials = {
            slot.material.name: slot.material
            for own in sources.values()
            for slot in own.material_slots
            if slot.material
        }
        levels = [own for own in manifest["levels"][1:] if own.get("origin") != "impostor"]
        parts = [
            []
            if own["file"] in self.sent.values()
            else exchange.import_level(context, self.folder / own["file"], materials)
            for own in levels
        ]

        if not collection:
            collection = bpy.data.collections.new(f"{self.stem} LODs")
            context.scene.collection.children.link(collection)
        for own in old:
            own.lodscope.hand_made_file = self.sent.get(own.lodscope.number, "")
        by_hand = [own for own in old if own.lodscope.hand_made_file]
        remove([own for own in old if own not in by_hand])
        builder = Builder(collection, self.uid, sources)
        for own in by_hand:
            builder.release(own)
        for source in sources.values():
            builder.add(source.copy(), source, 0, manifest["levels"][0])
        for number, (level, meshes) in enumerate(zip(levels, parts), 1):
            for name, part in meshes:
                name = name if name in sources else next(iter(sources))
                move_into(part, self.places[name], sources[name])
                builder.add(part, sources[name], number, level)
            for own in by_hand:
                if own.lodscope.hand_made_file == level["file"]:
                    builder.add(own, sources.get(own.lodscope.part, next(iter(sources.values()))), number, level)
            builder.fill(number, level)
        files = [level["file"] for level in levels]
        self.sent = {files.index(file) + 1: file for file in self.sent.values() if file in files}

        kept = collection.lodscope
        kept.uid, kept.stem, kept.settings, kept.is_waiting = self.uid, self.stem, settings_of(manifest), False
        kept.manifest_hash, kept.is_static = hashlib.sha256(text).hexdigest(), manifest["bake"].get("static", False)
        kept.sources.clear()
        for source in sources.values():
            kept.sources.add().object = source
        context.view_layer.update()
        kept.shown_level = min(kept.shown_level, len(levels))
        return True


def settings_of(manifest: dict[str, Any]) -> str:
    return json.dumps({key: manifest[key] for key in SETTINGS if key in manifest})


def remove(objects: Sequence[Object]) -> None:
    """With the meshes, and the baked materials and images, that nothing else uses."""
    meshes = {own.data for own in objects if own.data}
    materials = {material for mesh in meshes for material in mesh.materials if material and material.node_tree}
    images = {getattr(node, "image", None) for material in materials for node in material.node_tree.nodes}
    bpy.data.batch_remove(objects)
    for group in (meshes, materials, images):
        bpy.data.batch_remove([own for own in group if own and own.users == 0])


def move_into(part: Object, world_from_source: Matrix, source: Object) -> None:
    """Puts an imported part in its source's own space, on its armature, with its shape keys' values."""
    part.data.transform(world_from_source.inverted_safe() @ part.matrix_basis, shape_keys=True)
    part.matrix_basis = Matrix()
    for theirs in source.modifiers:
        if theirs.type == "ARMATURE" and part.vertex_groups:
            own = part.modifiers.new(theirs.name, "ARMATURE")
            own.object, own.use_deform_preserve_volume = theirs.object, theirs.use_deform_preserve_volume
    for own, theirs in zip(part.data.uv_layers, source.data.uv_layers):
        own.name = theirs.name
    keys = source.data.shape_keys
    for own in part.data.shape_keys.key_blocks[1:] if keys and part.data.shape_keys else ():
        if own.name in keys.key_blocks:
            driver = own.driver_add("value").driver
            driver.type = "SUM"
            target = driver.variables.new().targets[0]
            target.id_type, target.id, target.data_path = "KEY", keys, keys.key_blocks[own.name].path_from_id("value")


class Builder:
    """Unity goes by names that end in `_LOD1`. Unreal goes by an FBX LOD group, which Blender writes for an empty."""

    def __init__(self, collection: Collection, uid: str, sources: dict[str, Object]) -> None:
        self.collection, self.uid, self.groups = collection, uid, {}
        for source in sources.values():
            group = self.groups[source] = bpy.data.objects.new(f"{source.name}_LODGroup", None)
            group["fbx_type"], group.parent, group.empty_display_size = "LodGroup", source, 0.0
            group.lodscope.uid, group.lodscope.number = uid, -1
            collection.objects.link(group)

    def fill(self, number: int, level: dict[str, Any]) -> None:
        """A part that is dropped or merged gets an empty mesh, or Unreal would go on drawing its last level."""
        present = {own.parent for own in self.collection.objects if chain.uid_of(own) and own.lodscope.number == number}
        for source, group in self.groups.items():
            if group not in present:
                self.add(bpy.data.objects.new("Level", bpy.data.meshes.new("Level")), source, number, level)

    def release(self, level: Object) -> None:
        """A hand-made level that the chain no longer has stays, as an ordinary object."""
        level.name, level.lodscope.uid = f"{level.lodscope.part}_hand_made", ""

    def add(self, part: Object, source: Object, number: int, level: dict[str, Any]) -> None:
        part.name, part.parent, part.parent_type = f"{source.name}_LOD{number}", self.groups[source], "OBJECT"
        part.matrix_parent_inverse, part.hide_render = Matrix(), True
        marks = part.lodscope
        if number == 0:
            # It shares its source's mesh, and follows it as its child.
            part.animation_data_clear()
            part.constraints.clear()
            part.matrix_basis = Matrix()
        else:
            part.data.name, marks.fingerprint = part.name, chain.fingerprint(part)
        marks.uid, marks.number, marks.request, marks.part = (
            self.uid,
            number,
            level.get("request", 0),
            source.name,
        )
        marks.caption = f"{level['triangles']:,} tris, {level['refine_distance']:.3g} m"
        if part.name not in self.collection.objects:
            self.collection.objects.link(part)
