"""blender ... -- SOURCE.obj FOLDER COUNT...: writes FOLDER/COUNT.obj with the Decimate modifier."""

import sys

import bpy

source, folder, *counts = sys.argv[sys.argv.index("--") + 1 :]
bpy.ops.wm.read_factory_settings(use_empty=True)
bpy.ops.wm.obj_import(filepath=source)
(mesh_object,) = bpy.context.scene.objects
decimate = mesh_object.modifiers.new("decimate", "DECIMATE")
for count in counts:
    decimate.ratio = int(count) / len(mesh_object.data.polygons)
    bpy.ops.wm.obj_export(filepath=f"{folder}/{count}.obj", export_materials=False, export_triangulated_mesh=True)
