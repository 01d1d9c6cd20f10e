"""The built extension, installed in a real Blender. Its argument is the extension's file."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

home = tempfile.TemporaryDirectory()
os.environ["BLENDER_USER_RESOURCES"] = home.name

import bpy
from mathutils import Vector

PACKAGE = "bl_ext.user_default.lodscope"
bpy.ops.extensions.package_install_files(filepath=sys.argv.pop(1), repo="user_default", enable_on_install=True)
extension = sys.modules[PACKAGE]


def select(*objects):
    for obj in bpy.context.view_layer.objects:
        obj.select_set(obj in objects)
    bpy.context.view_layer.objects.active = objects[0]


def prop(name="Rock"):
    bpy.ops.mesh.primitive_uv_sphere_add(segments=48, ring_count=24, location=(3, 1, 2), rotation=(0.3, 0.5, 0))
    rock = bpy.context.object
    rock.name, rock.scale = name, (1, 2, 0.5)
    bpy.ops.object.shade_smooth()
    for material in ("Moss", "Stone"):
        rock.data.materials.append(bpy.data.materials.new(material))
    for face in rock.data.polygons:
        face.material_index = face.center.z < 0
    return rock


def character():
    """A body on two bones, posed away from its rest, with a shape key and a hat on its upper bone."""
    bpy.ops.object.armature_add(location=(0, 4, 0), enter_editmode=True)
    rig = bpy.context.object
    upper = rig.data.edit_bones.new("Upper")
    upper.head, upper.tail, upper.parent = (0, 0, 1), (0, 0, 2), rig.data.edit_bones[0]
    bpy.ops.object.mode_set(mode="OBJECT")
    body, hat = prop("Body"), prop("Hat")
    body.parent, body.location, body.rotation_euler, body.scale = rig, (0, 0, 1), (0, 0, 0), (0.4, 0.4, 1)
    hat.parent, hat.parent_type, hat.parent_bone, hat.location, hat.scale = rig, "BONE", "Upper", (0, 0, 0), (0.3,) * 3
    groups = [body.vertex_groups.new(name=bone.name) for bone in rig.data.bones]
    for vertex in body.data.vertices:
        share = min(max(vertex.co.z * 2 + 0.5, 0), 1)
        for group, weight in zip(groups, (1 - share, share)):
            group.add([vertex.index], weight, "REPLACE")
    body.modifiers.new("Armature", "ARMATURE").object = rig
    body.shape_key_add(name="Basis")
    for point in body.shape_key_add(name="Wide").data:
        point.co.x *= 2
    rig.pose.bones["Upper"].rotation_quaternion = (0.7071, 0.7071, 0, 0)
    return rig, body, hat


def extent(obj):
    """As it is drawn: posed, morphed and in its place."""
    obj.hide_set(False)
    evaluated = obj.evaluated_get(bpy.context.evaluated_depsgraph_get())
    points = [evaluated.matrix_world @ vertex.co for vertex in evaluated.data.vertices]
    return Vector([pick(point[axis] for point in points) for pick in (min, max) for axis in range(3)])


def triangles(obj):
    return sum(len(face.vertices) - 2 for face in obj.data.polygons)


def names():
    return [
        sorted(obj.name for obj in getattr(bpy.data, kind))
        for kind in ("objects", "meshes", "materials", "images", "armatures", "collections")
    ]


class Extension(unittest.TestCase):
    def setUp(self):
        bpy.data.batch_remove([*bpy.data.objects, *bpy.data.collections, *bpy.data.meshes, *bpy.data.materials])
        bpy.context.scene.lodscope_is_static = False

    def assert_in_place(self, name):
        gap = (extent(bpy.data.objects[name]) - extent(bpy.data.objects[f"{name}_LOD1"])).length
        self.assertLess(gap, 0.08, name)

    def test_a_prop_gets_levels_in_its_place_on_its_own_materials(self):
        rock = prop()
        self.assertEqual(bpy.ops.lodscope.make_lods(), {"FINISHED"})
        levels = [obj for obj in bpy.data.collections["Rock LODs"].objects if obj.type == "MESH"]
        self.assertEqual([obj.name for obj in levels], [f"Rock_LOD{number}" for number in range(len(levels))])
        counts = [triangles(obj) for obj in levels]
        self.assertTrue(len(counts) > 3 and counts == sorted(set(counts), reverse=True), counts)
        self.assertTrue(all(set(obj.data.materials) == set(rock.data.materials) for obj in levels))
        self.assertEqual((levels[1].parent["fbx_type"], bpy.context.selected_objects), ("LodGroup", [rock]))
        self.assertFalse(rock.is_property_set("lodscope"))
        self.assert_in_place("Rock")
        before = names()
        bpy.ops.lodscope.make_lods()
        self.assertEqual((names(), before[2]), (before, ["Moss", "Stone"]))

    def test_a_character_stays_on_its_armature(self):
        rig, body, _ = character()
        select(rig)
        bpy.ops.lodscope.make_lods()
        self.assertEqual(bpy.data.objects["Body_LOD1"].modifiers[0].object, rig)
        self.assertLess(triangles(bpy.data.objects["Body_LOD1"]), triangles(body))
        body.data.shape_keys.key_blocks["Wide"].value = 1
        for turn in ((0.7071, 0.7071, 0, 0), (0.7071, 0, 0, -0.7071)):
            rig.pose.bones["Upper"].rotation_quaternion = turn
            self.assert_in_place("Body")
            self.assert_in_place("Hat")

    def test_an_animated_rig_is_exported_by_a_second_blender_to_the_same_file(self):
        rig, body, hat = character()
        bone = rig.pose.bones["Upper"]
        for frame, turn in ((1, (1, 0, 0, 0)), (20, (0.7071, 0.7071, 0, 0))):
            bone.rotation_quaternion = turn
            bone.keyframe_insert("rotation_quaternion", frame=frame)
        bpy.context.scene.frame_set(1)
        select(rig)
        job = extension.job.Job(bpy.context, "ASK")
        bake = job.bake()
        self.assertEqual((bake.is_done(), bake.progress.stage), (False, "Exporting the clips"))
        level = bake.wait()["assets"][0]["levels"][1]
        self.assertGreater(level["posed_error"], 0)

        here = job.folder / "here.glb"
        select(rig, body, hat)
        extension.gltf_export.write_selection([rig], str(here))
        facts = [extension.lodscope.Run("inspect", [path], {}, extension.job.program()).wait() for path in (here, job.manifest)]
        for key in ("triangles", "vertices", "bounds", "joints", "morph_targets", "animations", "materials"):
            self.assertEqual(facts[0][key], facts[1][key], key)
        self.assertTrue(job.apply(bpy.context))
        self.assert_in_place("Body")

        cancelled = extension.job.Job(bpy.context, "ASK").bake()
        cancelled.cancel()
        self.assertTrue(cancelled.job.is_exported() and cancelled.run is None)

    def test_a_static_props_baked_textures_are_packed_and_replaced(self):
        select(prop(), prop("Pebble"))
        bpy.data.objects["Pebble"].location.x += 1
        image = bpy.data.images.new("Grid", 256, 256)
        image.generated_type = "COLOR_GRID"
        for material in bpy.data.materials:
            material.use_nodes = True
            texture = material.node_tree.nodes.new("ShaderNodeTexImage")
            texture.image = image
            material.node_tree.links.new(texture.outputs[0], material.node_tree.nodes["Principled BSDF"].inputs[0])
        bpy.context.scene.lodscope_is_static = True
        bpy.ops.lodscope.make_lods()
        chain = extension.chain.chains()[0]
        settings = json.loads(chain.lodscope.settings)
        settings["bake"]["levels"] = [{"triangles": 300, "technique": "proxy"}]
        chain.lodscope.settings = json.dumps(settings)
        bpy.ops.lodscope.make_lods()
        (proxy,) = [obj for obj in chain.objects if obj.lodscope.number == 1 and obj.data.polygons]
        self.assertLessEqual({"Rock_LOD1", "Pebble_LOD1"}, set(chain.objects.keys()))
        maps = [node.image for node in proxy.data.materials[0].node_tree.nodes if node.type == "TEX_IMAGE"]
        self.assertTrue(maps and all(obj.packed_file and obj != image for obj in maps))
        before = [len(kind) for kind in names()]
        bpy.ops.lodscope.make_lods()
        self.assertEqual([len(kind) for kind in names()], before)

    def test_an_edited_level_is_kept_unless_the_artist_says_otherwise(self):
        rock = prop()
        bpy.ops.lodscope.make_lods()
        level = bpy.data.objects["Rock_LOD2"]
        level.data.vertices[0].co *= 1.02
        edit = level.data.vertices[0].co.copy()
        self.assertRaisesRegex(RuntimeError, "LOD 2 has been edited", bpy.ops.lodscope.make_lods)
        for answer in ("KEEP", "ASK", "REPLACE"):
            bpy.ops.lodscope.make_lods(edited=answer)
            self.assertEqual((level.data.vertices[0].co, level.name[:8]), (edit, "Rock_LOD"))
        entries = json.loads(bpy.data.collections["Rock LODs"].lodscope.settings)["bake"]["levels"]
        self.assertEqual([obj["file"] for obj in entries if "file" in obj], [level.lodscope.hand_made_file])
        self.assertIn(f"{triangles(level)} tris", level.lodscope.caption)

        bpy.data.objects["Rock_LOD1"].data.vertices[0].co.z = 50
        select(rock)
        bpy.ops.lodscope.make_lods(edited="REPLACE")
        self.assert_in_place("Rock")

    def test_a_new_material_is_an_edit_and_a_look_in_edit_mode_is_none(self):
        prop()
        bpy.ops.lodscope.make_lods()
        chain, level = bpy.data.collections["Rock LODs"], bpy.data.objects["Rock_LOD1"]
        chain.lodscope.shown_level = 1
        select(level)
        for mode in ("EDIT", "OBJECT"):
            bpy.ops.object.mode_set(mode=mode)
        self.assertEqual(extension.chain.edited_levels(chain), [])
        level.data.materials[0] = bpy.data.materials.new("Gold")
        self.assertEqual(extension.chain.edited_levels(chain), [1])

    def test_a_save_in_the_window_updates_blender_and_is_kept_with_the_blend(self):
        prop()
        with mock.patch.object(extension.operators.subprocess, "Popen") as start:
            start.return_value.poll.return_value = None
            bpy.ops.lodscope.tune()
        program, manifest = start.call_args.args[0]

        def save(ratios):
            # The window saves by the same code as this command.
            subprocess.run([program, "bake", manifest, "--ratios", ratios], check=True, capture_output=True)
            extension.operators.follow_windows()

        save("0.25")
        self.assertEqual(triangles(bpy.data.objects["Rock_LOD1"]), 552)
        bpy.data.objects["Rock_LOD1"].data.vertices[0].co.z += 0.01
        save("0.5")
        self.assertTrue(bpy.data.collections["Rock LODs"].lodscope.is_waiting)
        self.assertEqual(triangles(bpy.data.objects["Rock_LOD1"]), 552)
        extension.operators.windows.clear()

        blend = str(Path(home.name, "rock.blend"))
        bpy.ops.wm.save_as_mainfile(filepath=blend)
        manifest.unlink()
        bpy.ops.wm.open_mainfile(filepath=blend)
        bpy.ops.lodscope.make_lods(edited="REPLACE")
        self.assertEqual(triangles(bpy.data.objects["Rock_LOD1"]), 1104)

    def test_one_undo_takes_it_back(self):
        prop()
        bpy.ops.ed.undo_push()
        before = names()
        bpy.ops.lodscope.make_lods("EXEC_DEFAULT", True)
        self.assertNotEqual(names(), before)
        bpy.ops.ed.undo()
        self.assertEqual(names(), before)

    def test_a_bake_runs_in_the_background_and_a_cancelled_one_leaves_nothing(self):
        prop()
        before = names()
        run = extension.operators.bakes["any"] = extension.job.Job(bpy.context, "ASK").bake()
        self.assertFalse(run.is_done())
        bpy.ops.lodscope.cancel()
        self.assertRaises(extension.lodscope.Cancelled, run.wait)
        self.assertEqual(names(), before)


passed = unittest.main(exit=False).result.wasSuccessful()
home.cleanup()
# Blender as a module can crash while Python shuts down.
os._exit(0 if passed else 1)
