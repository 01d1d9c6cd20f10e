"""What a .blend keeps of a chain, and how an edit by hand is noticed."""

import hashlib
from collections.abc import Iterable

import bpy
import numpy as np
from bpy.props import BoolProperty, CollectionProperty, IntProperty, PointerProperty, StringProperty
from bpy.types import Collection, Context, Object, PropertyGroup

# For each kind of attribute that a level can have: its field's name, and the numbers per element.
FIELDS = {
    "FLOAT_VECTOR": ("vector", 3),
    "FLOAT2": ("vector", 2),
    "FLOAT_COLOR": ("color", 4),
    "BYTE_COLOR": ("color", 4),
}


class Source(PropertyGroup):
    object: PointerProperty(type=Object)


def show_level(chain: "Chain", context: Context) -> None:
    in_view = set(context.view_layer.objects)
    for source in in_view.intersection(sources(chain.id_data)):
        source.hide_set(chain.shown_level != 0)
    for level in in_view.intersection(levels(chain.id_data)):
        level.hide_set(level.lodscope.number != chain.shown_level or level.lodscope.number == 0)


class Chain(PropertyGroup):
    """A chain's properties, stored on the collection that holds its levels."""

    uid: StringProperty()
    stem: StringProperty()
    sources: CollectionProperty(type=Source)
    settings: StringProperty(description="What the artist has chosen, as in a manifest")
    manifest_hash: StringProperty()
    is_static: BoolProperty(name="Static", description="The game never moves, hides or recolours its parts")
    is_waiting: BoolProperty(description="lodscope has saved levels that would replace edited ones")
    shown_level: IntProperty(name="Show level", min=0, max=13, update=show_level)


class Level(PropertyGroup):
    """The properties stored on each object that was made for a chain."""

    uid: StringProperty(description="That of its chain")
    number: IntProperty(description="-1 for the empty that groups one part's levels")
    request: IntProperty(description="Its entry of the chain's levels")
    part: StringProperty()
    caption: StringProperty()
    fingerprint: StringProperty()
    hand_made_file: StringProperty()


def uid_of(block: Object | Collection) -> str:
    """The id of an object's or a collection's chain, or "". Reading an unset `lodscope` would add it to the data."""
    return str(block.lodscope.uid) if block.is_property_set("lodscope") else ""


def chains() -> list[Collection]:
    return [collection for collection in bpy.data.collections if uid_of(collection) and not collection.library]


def chain_of(objects: Iterable[Object]) -> Collection | None:
    wanted = set(objects)
    return next((chain for chain in chains() if not wanted.isdisjoint([*sources(chain), *chain.objects])), None)


def sources(chain: Collection) -> list[Object]:
    return [source.object for source in chain.lodscope.sources if source.object and source.object.users_scene]


def members(chain: Collection) -> list[Object]:
    return [member for member in chain.objects if uid_of(member) == uid_of(chain)]


def levels(chain: Collection) -> list[Object]:
    return [member for member in members(chain) if member.type == "MESH"]


def fingerprint(level: Object) -> str:
    """A hash of a level's object, which changes with any edit that replacing the object would lose."""
    mesh, digest = level.data, hashlib.sha256()

    def add(items: bpy.types.bpy_prop_collection, field: str, width: int, kind: type = np.float32) -> None:
        values: np.ndarray = np.empty(len(items) * width, kind)
        items.foreach_get(field, values)
        digest.update(values.tobytes())

    add(mesh.loops, "vertex_index", 1, np.int32)
    add(mesh.polygons, "material_index", 1, np.int32)
    add(mesh.polygons, "use_smooth", 1, bool)
    add(mesh.edges, "use_edge_sharp", 1, bool)
    add(mesh.edges, "use_seam", 1, bool)
    for attribute in sorted(mesh.attributes, key=lambda attribute: attribute.name):
        if attribute.data_type in FIELDS:
            add(attribute.data, *FIELDS[attribute.data_type])
        elif attribute.name == "custom_normal":
            add(attribute.data, "value", 2, np.int32)
    for key in mesh.shape_keys.key_blocks if mesh.shape_keys else ():
        add(key.data, "co", 3)
    weights = [
        [(entry.group, entry.weight) for entry in vertex.groups] for vertex in mesh.vertices if level.vertex_groups
    ]
    digest.update(
        repr(
            (
                weights,
                [modifier.type for modifier in level.modifiers],
                level.matrix_basis,
                [slot.name for slot in level.material_slots],
            )
        ).encode()
    )
    return digest.hexdigest()


def edited_levels(chain: Collection) -> list[int]:
    """The numbers of the levels edited by hand, except those already sent back, which are never replaced."""
    made = [level for level in levels(chain) if level.lodscope.number > 0 and not level.lodscope.hand_made_file]
    # A duplicate that the artist has made has the marks of its original, and counts as an edit.
    marks = [(obj.lodscope.number, obj.lodscope.caption, obj.lodscope.part, obj.lodscope.fingerprint) for obj in made]
    is_edited = [marks.count(mark) > 1 or fingerprint(level) != mark[3] for level, mark in zip(made, marks)]
    return sorted({level.lodscope.number for level, edited in zip(made, is_edited) if edited})
