"""Imports each FBX that lodscope exported to this folder, and sets its screen sizes. Run it in the Unreal editor."""

import json
from pathlib import Path

import unreal

DESTINATION = "/Game/lodscope"
# Unreal cross-fades in the material. This turns that on for the imported materials.
DITHER = True


def imported(file, is_skeletal):
    options = unreal.FbxImportUI()
    options.automated_import_should_detect_type = False
    options.import_as_skeletal = options.import_animations = is_skeletal
    kinds = unreal.FBXImportType
    options.mesh_type_to_import = kinds.FBXIT_SKELETAL_MESH if is_skeletal else kinds.FBXIT_STATIC_MESH
    options.static_mesh_import_data.set_editor_property("import_mesh_lods", True)
    options.skeletal_mesh_import_data.set_editor_property("import_mesh_lods", True)
    options.skeletal_mesh_import_data.set_editor_property("import_morph_targets", True)
    task = unreal.AssetImportTask()
    task.filename, task.destination_path, task.options = str(file), DESTINATION, options
    task.automated = task.replace_existing = True
    unreal.AssetToolsHelpers.get_asset_tools().import_asset_tasks([task])
    return [unreal.load_asset(path) for path in task.imported_object_paths]


for path in sorted(Path(__file__).parent.glob("*.unreal.export.json")):
    record = json.loads(path.read_text(encoding="utf-8"))
    sizes = [level["screen_size"] for level in record["levels"]]
    for asset in imported(path.parent / record["file"], record["skeletal"]):
        if isinstance(asset, unreal.StaticMesh):
            # This also turns off the automatic sizes.
            unreal.get_editor_subsystem(unreal.StaticMeshEditorSubsystem).set_lod_screen_sizes(asset, sizes)
        elif isinstance(asset, unreal.SkeletalMesh):
            infos = list(asset.get_editor_property("lod_info"))
            for info, size in zip(infos, sizes):
                info.set_editor_property("screen_size", unreal.PerPlatformFloat(size))
            asset.set_editor_property("lod_info", infos)
        elif isinstance(asset, unreal.Material):
            asset.set_editor_property("dithered_lod_transition", DITHER)
        # A cull distance belongs to a component, so it is left on the asset for tools to read.
        unreal.EditorAssetLibrary.set_metadata_tag(asset, "MaxDrawDistance", str(record["max_draw_distance_cm"]))
        unreal.EditorAssetLibrary.save_loaded_asset(asset)
