"""Runs the import script against a stand-in for Unreal that knows only the names in a stub which the editor generated.

Arguments: the stub, and the script. It prints what the script logged, its imports of textures, and its faults.
"""

import ast
import json
import re
import runpy
import sys
import types
from pathlib import Path

STUB = Path(sys.argv[1]).read_text(encoding="utf-8")
SOURCES = {match[1]: match[0] for match in re.finditer(r"^class (\w+)\b.*\n(?:(?:[ \t].*)?\n)*", STUB, re.MULTILINE)}
FUNCTIONS = set(re.findall(r"^def (\w+)", STUB, re.MULTILINE))
# What the last import dialog might have left behind, and what a large texture might arrive with.
LEFT_OVER = {"build_nanite": True, "import_uniform_scale": 100.0, "virtual_texture_streaming": True}
report = {"log": [], "textures": 0, "faults": []}
classes, assets, level_counts = {}, {}, {}


class Known(type):
    def __getattr__(cls, name):
        if name in cls.constants:
            return f"{cls.__name__}.{name}"
        return method(cls, None, name)


class Object(metaclass=Known):
    properties, attributes, settable, methods, constants = {}, frozenset(), frozenset(), {}, frozenset()

    def __init__(self, *arguments):
        self.__dict__["values"] = {name: value for name, value in LEFT_OVER.items() if name in self.properties}
        if arguments:
            check_call(type(self), "__init__", arguments)

    def get_editor_property(self, name):
        if name not in self.properties:
            raise AttributeError(f"{type(self).__name__} has no editor property {name}")
        if name not in self.values and self.properties[name] in SOURCES:
            self.values[name] = find(self.properties[name])()
        return self.values.get(name)

    def set_editor_property(self, name, value):
        self.get_editor_property(name)
        self.values[name] = value

    def set_editor_properties(self, values):
        check_call(type(self), "set_editor_properties", [values])
        for name, value in values.items():
            self.set_editor_property(name, value)

    def __getattr__(self, name):
        return self.get_editor_property(name) if name in self.attributes else method(type(self), self, name)

    def __setattr__(self, name, value):
        if name not in self.settable:
            raise AttributeError(f"{type(self).__name__}.{name} cannot be set")
        self.values[name] = value


def find(name):
    if name in classes:
        return classes[name]
    tree = ast.parse(SOURCES[name]).body[0]
    parent = next((find(base.id) for base in tree.bases if getattr(base, "id", None) in SOURCES), Object)
    functions = [node for node in tree.body if isinstance(node, ast.FunctionDef)]

    def marked(mark):
        return {node.name for node in functions if any(ast.unparse(each).endswith(mark) for each in node.decorator_list)}

    members = {
        "properties": parent.properties | dict(re.findall(r"- ``(\w+)`` \(([^)]*)\)", ast.get_docstring(tree) or "")),
        "attributes": parent.attributes | marked("property"),
        "settable": parent.settable | marked(".setter"),
        "methods": parent.methods | {node.name: node.args for node in functions},
        "constants": {node.target.id for node in tree.body if isinstance(node, ast.AnnAssign)},
    }
    return classes.setdefault(name, Known(name, (parent,), members))


def check_call(kind, name, arguments):
    if name not in kind.methods:
        raise AttributeError(f"{kind.__name__} has no {name}")
    most = len(kind.methods[name].args) - 1
    if not most - len(kind.methods[name].defaults) <= len(arguments) <= most:
        raise TypeError(f"{kind.__name__}.{name} does not take {len(arguments)} arguments")


def method(kind, instance, name):
    if name not in kind.methods:
        raise AttributeError(f"{kind.__name__} has no {name}")

    def call(*arguments):
        check_call(kind, name, arguments)
        return EFFECTS[name](*arguments) if name in EFFECTS else "Asset" if instance else 0

    return call


def import_tasks(tasks):
    for task in tasks:
        file, options = Path(task.values["filename"]), task.values["options"]
        assert file.is_file(), file
        asset = import_mesh(file, options) if options else find("Texture2D")()
        report["textures"] += not options
        task.values["imported_object_paths"] = [f"{task.values['destination_path']}/{file.stem}"]
        assets[task.values["imported_object_paths"][0]] = asset


def import_mesh(file, options):
    record = json.loads(file.with_suffix(".unreal.export.json").read_text(encoding="utf-8"))
    is_skeletal = options.values["import_as_skeletal"]
    data = options.values["skeletal_mesh_import_data" if is_skeletal else "static_mesh_import_data"].values
    report["faults"] += [name for name, value in LEFT_OVER.items() if data.get(name) == value]
    mesh = find("SkeletalMesh" if is_skeletal else "StaticMesh")()
    level_counts[mesh] = len(record["levels"]) if data.get("import_mesh_lods") or data.get("import_mesh_lo_ds") else 1
    slots = [find("SkeletalMaterial" if is_skeletal else "StaticMaterial")() for _ in record["materials"]]
    for slot, look in zip(slots, record["materials"]):
        slot.set_editor_property("material_slot_name", look["name"])
    mesh.set_editor_property("materials" if is_skeletal else "static_materials", slots)
    return mesh


EFFECTS = {
    "get_asset_tools": lambda: find("AssetTools")(),
    "import_asset_tasks": import_tasks,
    "create_asset": lambda _name, _folder, kind, _factory: kind(),
    "create_material_expression": lambda _material, kind: kind(),
    "get_lod_count": level_counts.get,
    "load_asset": assets.get,
    "get_editor_subsystem": lambda kind: kind(),
    "log": report["log"].append,
    "log_error": report["faults"].append,
}


def in_module(name):
    if name in SOURCES:
        return find(name)
    if name in FUNCTIONS:
        return EFFECTS[name]
    raise AttributeError(f"unreal has no {name}")


sys.modules["unreal"] = types.ModuleType("unreal")
sys.modules["unreal"].__getattr__ = in_module
runpy.run_path(sys.argv[2])
report["faults"] += [path for path, asset in assets.items() if asset.values.get("virtual_texture_streaming")]
print(json.dumps(report))
