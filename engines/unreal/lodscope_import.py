"""Imports each FBX that lodscope exported below this folder, with its levels and materials. Run it in the editor."""

import json
import os
import re
from pathlib import Path
from typing import Any

import unreal

DESTINATION = "/Game/lodscope"
TOP = Path(os.path.abspath(__file__)).parent
# Interchange ignores the import's options, and so would drop the levels.
INTERCHANGE = "Interchange.FeatureFlags.Import.FBX"

Record = dict[str, Any]
Pin = tuple[Any, str]
tools = unreal.AssetToolsHelpers.get_asset_tools()
graph = unreal.MaterialEditingLibrary
textures: dict[tuple[Path, str], Any] = {}


def plain(name: str) -> str:
    """Replaces the characters that Unreal does not allow in a name."""
    return re.sub(r"\W", "_", name)


def import_file(file: Path, folder: str, options: Any = None) -> list[Any]:
    task = unreal.AssetImportTask()
    task.filename, task.destination_path, task.options = str(file), folder, options
    task.automated = task.replace_existing = task.replace_existing_settings = True
    tools.import_asset_tasks([task])
    return [unreal.load_asset(path) for path in task.imported_object_paths]


def found_or_made(name: str, folder: str, kind: Any, factory: Any) -> Any:
    path = f"{folder}/{name}"
    if unreal.EditorAssetLibrary.does_asset_exist(path):
        return unreal.load_asset(path)
    return tools.create_asset(name, folder, kind, factory)


def import_mesh(file: Path, folder: str, is_skeletal: bool) -> Any:
    options = unreal.FbxImportUI()
    # The options start as whatever was last chosen in the import dialog.
    options.reset_to_default()
    kinds = unreal.FBXImportType
    options.set_editor_properties(
        {
            "automated_import_should_detect_type": False,
            "mesh_type_to_import": kinds.FBXIT_SKELETAL_MESH if is_skeletal else kinds.FBXIT_STATIC_MESH,
            "import_mesh": True,
            "import_as_skeletal": is_skeletal,
            "import_animations": is_skeletal,
            "import_materials": False,
            "import_textures": False,
            "skeleton": None,
            "lod_number": 0,
            "minimum_lod_number": 0,
        }
    )
    static, skeletal = options.static_mesh_import_data, options.skeletal_mesh_import_data
    # Nanite and an LOD group would each replace the levels with their own.
    static.set_editor_properties({"build_nanite": False, "static_mesh_lod_group": "None", "combine_meshes": False})
    skeletal.set_editor_properties({"import_morph_targets": True, "use_t0_as_ref_pose": False})
    for data in (static, skeletal):
        data.set_editor_properties(
            {
                "import_translation": unreal.Vector(),
                "import_rotation": unreal.Rotator(),
                "import_uniform_scale": 1.0,
                "convert_scene": True,
                "force_front_x_axis": False,
                "transform_vertex_to_absolute": True,
                "bake_pivot_in_vertex": False,
                "normal_import_method": unreal.FBXNormalImportMethod.FBXNIM_IMPORT_NORMALS,
                "vertex_color_import_option": unreal.VertexColorImportOption.REPLACE,
            }
        )
        try:
            data.set_editor_property("import_mesh_lods", True)
        except Exception:  # noqa: BLE001 - Unreal raises nothing narrower.
            # The property's name up to Unreal 5.5.
            data.set_editor_property("import_mesh_lo_ds", True)
    assets = import_file(file, folder, options)
    meshes = [asset for asset in assets if isinstance(asset, (unreal.StaticMesh, unreal.SkeletalMesh))]
    if len(meshes) != 1:
        raise RuntimeError(f"{len(meshes)} meshes arrived, in place of one")
    return meshes[0]


def set_levels(mesh: Any, folder: str, levels: list[Record]) -> None:
    is_static = isinstance(mesh, unreal.StaticMesh)
    editor = unreal.get_editor_subsystem(
        unreal.StaticMeshEditorSubsystem if is_static else unreal.SkeletalMeshEditorSubsystem
    )
    arrived = editor.get_lod_count(mesh)
    if arrived != len(levels):
        raise RuntimeError(f"{arrived} of its {len(levels)} levels arrived")
    if is_static:
        # Setting the screen sizes also turns off the automatic ones.
        editor.set_lod_screen_sizes(mesh, [level["screen_size"] for level in levels])
        return
    groups = []
    for level in levels:
        group = unreal.SkeletalMeshLODGroupSettings()
        group.set_editor_property("screen_size", unreal.PerPlatformFloat(level["screen_size"]))
        group.set_editor_property("lod_hysteresis", level["lod_hysteresis"])
        # Unreal must not reduce a level again.
        reduction = group.get_editor_property("reduction_settings")
        reduction.set_editor_property("num_of_triangles_percentage", 1.0)
        reduction.set_editor_property("num_of_vert_percentage", 1.0)
        group.set_editor_property("reduction_settings", reduction)
        groups.append(group)
    settings = found_or_made(f"{mesh.get_name()}_LODSettings", folder, unreal.SkeletalMeshLODSettings, None)
    settings.set_editor_property("lod_groups", groups)
    mesh.lod_settings = settings


def content_folder(folder: Path) -> str:
    return "/".join([DESTINATION, *map(plain, folder.relative_to(TOP).parts)])


def import_texture(beside: Path, texture_map: Record) -> Any:
    """Assets that use one file in the same way share one texture."""
    file = Path(os.path.normpath(beside / texture_map["file"]))
    filtering = "nearest" if texture_map["nearest"] else "smooth"
    use = "_".join([texture_map["role"], texture_map["wrap_u"], texture_map["wrap_v"], filtering])
    if (file, use) not in textures:
        (textures[file, use],) = import_file(file, f"{content_folder(file.parent)}/{use}")
        set_up_texture(textures[file, use], texture_map)
        unreal.EditorAssetLibrary.save_loaded_asset(textures[file, use])
    return textures[file, use]


def set_up_texture(texture: Any, texture_map: Record) -> None:
    # A large texture may be imported as a virtual texture, which the material's samplers cannot read.
    texture.set_editor_property("virtual_texture_streaming", False)
    formats = unreal.TextureCompressionSettings
    is_color, is_normal = texture_map["role"] in ("color", "emissive"), texture_map["role"] == "normal"
    compression = formats.TC_DEFAULT if is_color else formats.TC_NORMALMAP if is_normal else formats.TC_MASKS
    texture.set_editor_property("compression_settings", compression)
    texture.set_editor_property("srgb", is_color)
    # The file's green points up, and Unreal's points down.
    texture.set_editor_property("flip_green_channel", is_normal)
    modes = unreal.TextureAddress
    wraps = {"repeat": modes.TA_WRAP, "clamp": modes.TA_CLAMP, "mirror": modes.TA_MIRROR}
    texture.set_editor_property("address_x", wraps[texture_map["wrap_u"]])
    texture.set_editor_property("address_y", wraps[texture_map["wrap_v"]])
    if texture_map["nearest"]:
        texture.set_editor_property("filter", unreal.TextureFilter.TF_NEAREST)


def build_material(beside: Path, folder: str, look: Record, record: Record) -> Any:
    material = found_or_made(f"M_{plain(look['name'])}", folder, unreal.Material, unreal.MaterialFactoryNew())
    graph.delete_all_material_expressions(material)

    def node(kind: Any, **properties: Any) -> Any:
        expression = graph.create_material_expression(material, kind)
        expression.set_editor_properties(properties)
        return expression

    samplers = unreal.MaterialSamplerType
    kinds = {"normal": samplers.SAMPLERTYPE_NORMAL, "color": samplers.SAMPLERTYPE_COLOR}
    kinds["emissive"] = samplers.SAMPLERTYPE_COLOR
    maps = {
        texture_map["role"]: node(
            unreal.MaterialExpressionTextureSample,
            texture=import_texture(beside, texture_map),
            sampler_type=kinds.get(texture_map["role"], samplers.SAMPLERTYPE_MASKS),
            const_coordinate=texture_map["uv_set"],
        )
        for texture_map in look["maps"]
    }
    if look["has_vertex_colors"]:
        maps["vertex"] = node(unreal.MaterialExpressionVertexColor)

    def connect(target: Any, factor: list[float], *pins: tuple[str, str]) -> None:
        """Connects `target` to `factor` times each (role, channel) in `pins` whose map the material has."""
        color = unreal.LinearColor(*(factor * 3)[:3])
        result: Pin = (node(unreal.MaterialExpressionConstant3Vector, constant=color), "")
        for role, channel in pins:
            if role in maps:
                product = node(unreal.MaterialExpressionMultiply)
                graph.connect_material_expressions(*result, product, "A")
                graph.connect_material_expressions(maps[role], channel, product, "B")
                result = (product, "")
        graph.connect_material_property(*result, target)

    inputs = unreal.MaterialProperty
    connect(inputs.MP_BASE_COLOR, look["color"][:3], ("color", "RGB"), ("vertex", ""))
    connect(inputs.MP_ROUGHNESS, [look["roughness"]], ("surface", "G"))
    connect(inputs.MP_METALLIC, [look["metallic"]], ("surface", "B"))
    connect(inputs.MP_EMISSIVE_COLOR, look["emissive"], ("emissive", "RGB"))
    if "occlusion" in maps:
        connect(inputs.MP_AMBIENT_OCCLUSION, [1.0], ("occlusion", "R"))
    if "normal" in maps:
        connect(inputs.MP_NORMAL, [look["normal_scale"], look["normal_scale"], 1.0], ("normal", "RGB"))
    blends = unreal.BlendMode
    blend, opacity = {
        "opaque": (blends.BLEND_OPAQUE, None),
        "mask": (blends.BLEND_MASKED, inputs.MP_OPACITY_MASK),
        "blend": (blends.BLEND_TRANSLUCENT, inputs.MP_OPACITY),
    }[look["alpha_mode"]]
    if opacity is not None:
        connect(opacity, look["color"][3:], ("color", "A"))
    material.set_editor_properties(
        {
            "blend_mode": blend,
            "opacity_mask_clip_value": look["cutoff"],
            "two_sided": look["double_sided"],
            "dithered_lod_transition": record.get("fade_s", 0) > 0,
            "used_with_skeletal_mesh": record["skeletal"],
            "used_with_morph_targets": record["skeletal"],
        }
    )
    graph.layout_material_expressions(material)
    graph.recompile_material(material)
    return material


def import_export(path: Path, folder: str) -> None:
    record = json.loads(path.read_text(encoding="utf-8"))
    is_skeletal = record["skeletal"]
    mesh = import_mesh(path.parent / record["file"], folder, is_skeletal)
    set_levels(mesh, folder, record["levels"])
    looks = {plain(look["name"]): look for look in record["materials"]}
    key = "materials" if is_skeletal else "static_materials"
    slots = list(mesh.get_editor_property(key))
    for slot in slots:
        name = plain(str(slot.get_editor_property("material_slot_name")))
        if name in looks:
            slot.set_editor_property("material_interface", build_material(path.parent, folder, looks[name], record))
    mesh.set_editor_property(key, slots)
    # A cull distance belongs to a component, so it is left on the asset for tools to read.
    unreal.EditorAssetLibrary.set_metadata_tag(mesh, "MaxDrawDistance", str(record["max_draw_distance_cm"]))
    unreal.EditorAssetLibrary.save_directory(folder)


def main() -> None:
    ending = ".unreal.export.json"
    paths = [path for path in sorted(TOP.rglob(f"*{ending}")) if not path.name.endswith(f".scene{ending}")]
    interchange = unreal.SystemLibrary.get_console_variable_int_value(INTERCHANGE)
    unreal.SystemLibrary.execute_console_command(None, f"{INTERCHANGE} 0")
    failed = 0
    for path in paths:
        try:
            import_export(path, content_folder(path.with_name(path.name.removesuffix(ending))))
        except Exception as error:  # noqa: BLE001 - Unreal raises nothing narrower.
            failed += 1
            unreal.log_error(f"{path} was not imported: {error}")
    unreal.SystemLibrary.execute_console_command(None, f"{INTERCHANGE} {interchange}")
    unreal.log(f"lodscope imported {len(paths) - failed} of {len(paths)} assets.")


main()
