"""What a .blend keeps of a chain, and how an edit by hand is noticed."""

import hashlib
from collections.abc import Iterable

import bpy
import numpy as np
from bpy.props import BoolProperty, CollectionProperty, IntProperty, PointerProperty, StringProperty
from bpy.types import Collection, Context, Object, PropertyGroup

# For each kind of attribute that a level can have: its field, and how many numbers that is.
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
    for own in in_view.intersection(sources(chain.id_data)):
        own.hide_set(chain.shown_level != 0)
    for own in in_view.intersection(levels(chain.id_data)):
        own.hide_set(own.lodscope.number != chain.shown_level or own.lodscope.number == 0)


class Chain(PropertyGroup):
    """On the collection that holds the levels."""

    uid: StringProperty()
    stem: StringProperty()
    sources: CollectionProperty(type=Source)
    settings: StringProperty(description="What the artist has chosen, as in a manifest")
    manifest_hash: StringProperty()
    is_static: BoolProperty(name="Static", description="The game never moves, hides or recolours its parts")
    is_waiting: BoolProperty(description="lodscope has saved levels that would replace edited ones")
    shown_level: IntProperty(name="Show level", min=0, max=13, update=show_level)


class Level(PropertyGroup):
    """On each object that was made for a chain."""

    uid: StringProperty(description="That of its chain")
    number: IntProperty(description="-1 for the empty that groups one part's levels")
    request: IntProperty(description="Its entry of the chain's levels")
    part: StringProperty()
    caption: StringProperty()
    fingerprint: StringProperty()
    hand_made_file: StringProperty()


def uid_of(own: Object | Collection) -> str:
    """That of the chain that it is, or belongs to. Even reading `lodscope` would add it to the artist's own data."""
    return str(own.lodscope.uid) if own.is_property_set("lodscope") else ""


def chains() -> list[Collection]:
    return [own for own in bpy.data.collections if uid_of(own) and not own.library]


def chain_of(objects: Iterable[Object]) -> Collection | None:
    wanted = set(objects)
    return next((own for own in chains() if not wanted.isdisjoint([*sources(own), *own.objects])), None)


def sources(chain: Collection) -> list[Object]:
    return [own.object for own in chain.lodscope.sources if own.object and own.object.users_scene]


def members(chain: Collection) -> list[Object]:
    return [own for own in chain.objects if uid_of(own) == uid_of(chain)]


def levels(chain: Collection) -> list[Object]:
    return [own for own in members(chain) if own.type == "MESH"]


def fingerprint(level: Object) -> str:
    """It differs after any edit that replacing the object would lose."""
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
    for attribute in sorted(mesh.attributes, key=lambda own: own.name):
        if attribute.data_type in FIELDS:
            add(attribute.data, *FIELDS[attribute.data_type])
        elif attribute.name == "custom_normal":
            add(attribute.data, "value", 2, np.int32)
    for key in mesh.shape_keys.key_blocks if mesh.shape_keys else ():
        add(key.data, "co", 3)
    weights = [[(own.group, own.weight) for own in vertex.groups] for vertex in mesh.vertices if level.vertex_groups]
    digest.update(
        repr(
            (
                weights,
                [own.type for own in level.modifiers],
                level.matrix_basis,
                [own.name for own in level.material_slots],
            )
        ).encode()
    )
    return digest.hexdigest()


def edited_levels(chain: Collection) -> list[int]:
    """Their numbers. One that has been sent back is the artist's already, and is never replaced."""
    made = [own for own in levels(chain) if own.lodscope.number > 0 and not own.lodscope.hand_made_file]
    # A copy that the artist has made has the marks of its original.
    marks = [(own.lodscope.number, own.lodscope.caption, own.lodscope.part, own.lodscope.fingerprint) for own in made]
    is_edited = [marks.count(mark) > 1 or fingerprint(own) != mark[3] for own, mark in zip(made, marks)]
    return sorted({own.lodscope.number for own, edited in zip(made, is_edited) if edited})
