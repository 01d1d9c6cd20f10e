"""lodscope in Blender's sidebar."""

import bpy
from bpy.props import BoolProperty, PointerProperty
from bpy.types import Context, Panel

from . import chain, operators
from .job import selected_chain


class Sidebar(Panel):
    bl_idname = "LODSCOPE_PT_sidebar"
    bl_label = "Levels of detail"
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "lodscope"

    def draw(self, context: Context) -> None:
        layout = self.layout
        for run in operators.bakes.values():
            layout.progress(factor=run.progress.fraction, text=run.progress.stage)
            layout.operator(operators.Cancel.bl_idname)
            return
        # Showing a level hides its source, which is then no longer selected.
        known = selected_chain(context) or chain.chain_of([context.view_layer.objects.active])
        layout.prop(*((known.lodscope, "is_static") if known else (context.scene, "lodscope_is_static")))
        layout.operator(operators.MakeLods.bl_idname)
        layout.operator(operators.Tune.bl_idname)
        for window in operators.windows.values():
            if window.fault:
                layout.label(text=window.fault, icon="ERROR")
        if not known:
            return
        if known.lodscope.is_waiting:
            layout.label(text="New levels wait for Make LODs", icon="ERROR")
        layout.prop(known.lodscope, "shown_level")
        column = layout.column(align=True)
        for number, marks in sorted({level.lodscope.number: level.lodscope for level in chain.levels(known)}.items()):
            column.label(text=f"LOD {number}: {marks.caption}", icon="GREASEPENCIL" if marks.hand_made_file else "NONE")


CLASSES = (chain.Source, chain.Chain, chain.Level, operators.MakeLods, operators.Cancel, operators.Tune, Sidebar)


def register() -> None:
    for cls in CLASSES:
        bpy.utils.register_class(cls)
    bpy.types.Collection.lodscope = PointerProperty(type=chain.Chain)
    bpy.types.Object.lodscope = PointerProperty(type=chain.Level)
    bpy.types.Scene.lodscope_is_static = BoolProperty(
        name="Static", description="The game never moves, hides or recolours its parts"
    )


def unregister() -> None:
    operators.stop_bakes()
    if bpy.app.timers.is_registered(operators.follow_windows):
        bpy.app.timers.unregister(operators.follow_windows)
    del bpy.types.Collection.lodscope, bpy.types.Object.lodscope, bpy.types.Scene.lodscope_is_static
    for cls in reversed(CLASSES):
        bpy.utils.unregister_class(cls)
