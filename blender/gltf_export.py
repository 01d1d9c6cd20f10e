"""Writes objects to a GLB. Run as a script, it does so in a second Blender, from a copy of those objects."""

import json
import os
import sys
from collections.abc import Iterable
from typing import Any

import bpy
from bpy.types import Object


def write_selection(rigs: Iterable[Object], path: str) -> None:
    bpy.ops.export_scene.gltf(
        filepath=path,
        export_format="GLB",
        use_selection=True,
        use_active_scene=True,
        export_apply=True,
        export_current_frame=True,
        export_all_influences=True,
        # Only constraints need their clips sampled, and a few poses suffice.
        export_force_sampling=any(bone.constraints for rig in rigs for bone in rig.pose.bones),
        export_frame_step=8,
    )


def write_copy(order: dict[str, Any]) -> None:
    """`order` has the copy's file, the names of the objects to export, the scene's time, and the GLB's path."""
    bpy.ops.wm.read_factory_settings(use_empty=True)
    with bpy.data.libraries.load(order["copy"]) as (stored, loaded):
        loaded.objects, loaded.actions = stored.objects, stored.actions
    scene = bpy.context.scene
    for obj in loaded.objects:
        scene.collection.objects.link(obj)
    scene.render.fps, scene.render.fps_base = order["fps"]
    scene.frame_set(order["frame"])
    chosen = [obj for obj in loaded.objects if obj.name in order["objects"]]
    for obj in loaded.objects:
        obj.select_set(obj in chosen)
    # An open lodscope window must never see half of the file.
    unfinished = order["copy"] + ".glb"
    write_selection([obj for obj in chosen if obj.type == "ARMATURE"], unfinished)
    os.replace(unfinished, order["path"])
    os.remove(order["copy"])


if __name__ == "__main__":
    write_copy(json.loads(sys.argv[-1]))
