"""blender --background --python blender.py -- REPORT.json LEVEL.glb...: what Blender finds in each level."""

import json
import sys

import bpy
import numpy

# Blender 3.4's importer still uses a name that numpy has dropped.
numpy.bool = bool

report, *levels = sys.argv[sys.argv.index("--") + 1 :]
found = []
for level in levels:
    bpy.ops.wm.read_factory_settings(use_empty=True)
    (bpy.ops.import_scene.fbx if level.endswith(".fbx") else bpy.ops.import_scene.gltf)(filepath=level)
    meshes = [thing.data for thing in bpy.context.scene.objects if thing.type == "MESH"]
    found.append(
        {
            "triangles": sum(len(mesh.polygons) for mesh in meshes),
            "materials": len({material.name for mesh in meshes for material in mesh.materials if material}),
            "missing_images": sum(1 for image in bpy.data.images if image.size[0] == 0),
            "bones": sum(len(armature.bones) for armature in bpy.data.armatures),
            "shape_keys": max((len(mesh.shape_keys.key_blocks) - 1 for mesh in meshes if mesh.shape_keys), default=0),
            "actions": len(bpy.data.actions),
        }
    )
with open(report, "w", encoding="utf-8") as file:
    json.dump(found, file)
