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
from .lodscope import InputError, LodscopeError, Progress, Run

SETTINGS = ("bake", "selection", "units", "limits")


def program() -> Path:
    carried = Path(__file__).with_name("bin") / ("lodscope.exe" if sys.platform == "win32" else "lodscope")
    if os.access(carried, os.X_OK):
        return carried
    # Blender unpacks an extension without execute permission, and its folder may be read-only, so run a copy.
    copy = Path(bpy.app.tempdir, carried.name)
    if not copy.exists():
        shutil.copyfile(carried, copy)
        copy.chmod(0o700)
    return copy


def selected_meshes(context: Context) -> list[Object]:
    """The selected source meshes. An armature or an empty stands for the meshes below it."""
    tops = sorted(context.selected_objects, key=lambda obj: obj != context.active_object)
    found = [obj for top in tops for obj in ([top] if top.type == "MESH" else top.children_recursive)]
    return [obj for obj in dict.fromkeys(found) if obj.type == "MESH" and not chain.uid_of(obj)]


def selected_chain(context: Context) -> Collection | None:
    return chain.chain_of([*context.selected_objects, *selected_meshes(context)])


class Job:
    """One chain's round trip. It holds no Blender data, which an undo may replace while lodscope works."""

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
        self.exports = [exchange.Export(context, sources, rigs, source)]
        self.places = self.exports[0].places
        self.source_ids = {source.name: source.session_uid for source in sources}

        settings = json.loads(known.lodscope.settings) if known else {"bake": {}}
        settings["bake"]["static"] = known.lodscope.is_static if known else context.scene.lodscope_is_static
        levels = chain.levels(known) if known else []
        replaced = [level for level in levels if edited == "REPLACE" and level.lodscope.number in numbers]
        self.replaceable = {chain.fingerprint(level) for level in replaced}
        # The files of the hand-made levels that are sent back to lodscope, by level number.
        self.sent: dict[int, str] = {}
        by_hand = [level for level in levels if level.lodscope.hand_made_file or level.lodscope.number in numbers]
        for level in by_hand:
            if level not in replaced and level.lodscope.number not in self.sent:
                file = level.lodscope.hand_made_file or f"hand_made_{uuid.uuid4().hex[:8]}.glb"
                parts = [part for part in by_hand if part.lodscope.number == level.lodscope.number]
                self.exports.append(exchange.Export(context, parts, rigs, self.folder / file))
                settings["bake"]["levels"][level.lodscope.request] = {"file": file}
                self.sent[level.lodscope.number] = file
        # Let lodscope make a level again if the artist has deleted the hand-made one since it was sent.
        for request, entry in enumerate(settings["bake"].get("levels", [])):
            if entry.get("file", "").startswith("hand_made_") and entry["file"] not in self.sent.values():
                settings["bake"]["levels"][request] = {"planned": request + 1}
        baked = json.loads(self.manifest.read_bytes()) if self.manifest.exists() else {"source": source.name}
        self.manifest.write_text(json.dumps({**baked, **settings}), encoding="utf-8")

    def is_exported(self) -> bool:
        return all(export.is_done() for export in self.exports)

    def wait_for_exports(self) -> None:
        for export in self.exports:
            export.wait()

    def bake(self) -> "Bake":
        return Bake(self)

    def chain(self) -> Collection | None:
        return next((known for known in chain.chains() if known.lodscope.uid == self.uid), None)

    def apply(self, context: Context) -> bool:
        """Puts the saved levels in the scene, unless that would lose an edit. Returns whether it did."""
        text = self.manifest.read_bytes()
        manifest, collection = json.loads(text), self.chain()
        by_id = {obj.session_uid: obj for obj in context.scene.objects}
        sources = {name: by_id[uid] for name, uid in self.source_ids.items() if uid in by_id}
        if len(sources) < len(self.source_ids):
            raise InputError("An object of the chain has been deleted meanwhile.")
        old = chain.members(collection) if collection else []
        edited = set(chain.edited_levels(collection) if collection else []) - self.sent.keys()
        changed = [obj for obj in old if obj.type == "MESH" and obj.lodscope.number in edited]
        if any(chain.fingerprint(obj) not in self.replaceable for obj in changed):
            assert collection
            collection.lodscope.is_waiting = True
            collection.lodscope.settings = settings_of(manifest)
            collection.lodscope.is_static = manifest["bake"].get("static", False)
            return False
        materials = {
            slot.material.name: slot.material
            for source in sources.values()
            for slot in source.material_slots
            if slot.material
        }
        levels = [level for level in manifest["levels"][1:] if level.get("origin") != "impostor"]
        parts = [
            []
            if level["file"] in self.sent.values()
            else exchange.import_level(context, self.folder / level["file"], materials)
            for level in levels
        ]

        if not collection:
            collection = bpy.data.collections.new(f"{self.stem} LODs")
            context.scene.collection.children.link(collection)
        for obj in old:
            obj.lodscope.hand_made_file = self.sent.get(obj.lodscope.number, "")
        by_hand = [obj for obj in old if obj.lodscope.hand_made_file]
        remove([obj for obj in old if obj not in by_hand])
        builder = Builder(collection, self.uid, sources)
        for obj in by_hand:
            builder.release(obj)
        for source in sources.values():
            builder.add(source.copy(), source, 0, manifest["levels"][0])
        for number, (level, meshes) in enumerate(zip(levels, parts), 1):
            for name, part in meshes:
                name = name if name in sources else next(iter(sources))
                move_into(part, self.places[name], sources[name])
                builder.add(part, sources[name], number, level)
            for obj in by_hand:
                if obj.lodscope.hand_made_file == level["file"]:
                    builder.add(obj, sources.get(obj.lodscope.part, next(iter(sources.values()))), number, level)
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


class Bake:
    """A job's bake, which starts once its objects have been exported."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.run: Run | None = None
        if job.is_exported():
            self.started()

    def started(self) -> Run:
        if not self.run:
            self.job.wait_for_exports()
            self.run = Run("bake", [self.job.manifest], {"overwrite": True}, program())
        return self.run

    @property
    def progress(self) -> Progress:
        return self.run.progress if self.run else Progress(0.0, "Exporting the clips")

    def is_done(self) -> bool:
        try:
            return self.job.is_exported() and self.started().is_done()
        except (LodscopeError, OSError, RuntimeError):
            # `wait` raises the same error again, for the operator to report.
            return True

    def wait(self) -> Any:
        return self.started().wait()

    def cancel(self) -> None:
        for export in self.job.exports:
            export.cancel()
        if self.run:
            self.run.cancel()


def settings_of(manifest: dict[str, Any]) -> str:
    return json.dumps({key: manifest[key] for key in SETTINGS if key in manifest})


def remove(objects: Sequence[Object]) -> None:
    """Removes objects, with the meshes, baked materials and images that nothing else uses."""
    meshes = {obj.data for obj in objects if obj.data}
    materials = {material for mesh in meshes for material in mesh.materials if material and material.node_tree}
    images = {getattr(node, "image", None) for material in materials for node in material.node_tree.nodes}
    bpy.data.batch_remove(objects)
    for group in (meshes, materials, images):
        bpy.data.batch_remove([block for block in group if block and block.users == 0])


def move_into(part: Object, world_from_source: Matrix, source: Object) -> None:
    """Puts an imported part in its source's own space, on its armature, with its shape keys' values."""
    part.data.transform(world_from_source.inverted_safe() @ part.matrix_basis, shape_keys=True)
    part.matrix_basis = Matrix()
    for theirs in source.modifiers:
        if theirs.type == "ARMATURE" and part.vertex_groups:
            modifier = part.modifiers.new(theirs.name, "ARMATURE")
            modifier.object, modifier.use_deform_preserve_volume = theirs.object, theirs.use_deform_preserve_volume
    for uv_layer, theirs in zip(part.data.uv_layers, source.data.uv_layers):
        uv_layer.name = theirs.name
    keys = source.data.shape_keys
    for key in part.data.shape_keys.key_blocks[1:] if keys and part.data.shape_keys else ():
        if key.name in keys.key_blocks:
            driver = key.driver_add("value").driver
            driver.type = "SUM"
            target = driver.variables.new().targets[0]
            target.id_type, target.id, target.data_path = "KEY", keys, keys.key_blocks[key.name].path_from_id("value")


class Builder:
    """Arranges levels for FBX export: names that end in `_LOD1` for Unity, under a LOD group empty for Unreal."""

    def __init__(self, collection: Collection, uid: str, sources: dict[str, Object]) -> None:
        self.collection, self.uid, self.groups = collection, uid, {}
        for source in sources.values():
            group = self.groups[source] = bpy.data.objects.new(f"{source.name}_LODGroup", None)
            group["fbx_type"], group.parent, group.empty_display_size = "LodGroup", source, 0.0
            group.lodscope.uid, group.lodscope.number = uid, -1
            collection.objects.link(group)

    def fill(self, number: int, level: dict[str, Any]) -> None:
        """Gives a dropped or merged part an empty mesh, or Unreal would go on drawing its last level."""
        present = {obj.parent for obj in self.collection.objects if chain.uid_of(obj) and obj.lodscope.number == number}
        for source, group in self.groups.items():
            if group not in present:
                self.add(bpy.data.objects.new("Level", bpy.data.meshes.new("Level")), source, number, level)

    def release(self, level: Object) -> None:
        """Makes a hand-made level an ordinary object, so that it stays if the chain no longer has it."""
        level.name, level.lodscope.uid = f"{level.lodscope.part}_hand_made", ""

    def add(self, part: Object, source: Object, number: int, level: dict[str, Any]) -> None:
        part.name, part.parent, part.parent_type = f"{source.name}_LOD{number}", self.groups[source], "OBJECT"
        part.matrix_parent_inverse, part.hide_render = Matrix(), True
        marks = part.lodscope
        if number == 0:
            # Level 0 shares its source's mesh, and follows the source as its child.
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
