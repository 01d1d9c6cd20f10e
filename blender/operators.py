"""Make LODs, and Tune in lodscope."""

import hashlib
import subprocess

import bpy
from bpy.props import EnumProperty
from bpy.types import Context, Event, Operator

from . import chain
from .job import Bake, Job, program, selected_chain, selected_meshes
from .lodscope import LodscopeError

POLL_S = 0.1
WATCH_S = 0.5
EDITED = (
    ("KEEP", "Keep as hand-made", "Send them to lodscope, which measures them and never replaces them"),
    ("REPLACE", "Replace", "Lose the edits"),
    ("ASK", "Do nothing", "Leave the chain as it is"),
)
WAITING = "A level has been edited, so the new levels are waiting. Press Make LODs."

# The running bakes and the open windows, by chain id.
bakes: dict[str, Bake] = {}
windows: dict[str, "Window"] = {}


class AsksAboutEdits(Operator):
    edited: EnumProperty(name="Edited levels", items=EDITED, default="ASK", options={"SKIP_SAVE"})

    @classmethod
    def poll(cls, context: Context) -> bool:
        has_subject = bool(selected_meshes(context) or selected_chain(context))
        return context.mode == "OBJECT" and has_subject and not bakes

    def invoke(self, context: Context, _: Event) -> set[str]:
        known = selected_chain(context)
        if not known or self.edited != "ASK" or not chain.edited_levels(known):
            return self.execute(context)
        self.edited = "KEEP"
        return set(context.window_manager.invoke_props_dialog(self))

    def draw(self, context: Context) -> None:
        known = selected_chain(context)
        numbers = chain.edited_levels(known) if known else []
        self.layout.label(text=f"You have edited LOD {', '.join(map(str, numbers))}.")
        self.layout.column().prop(self, "edited", expand=True)

    def execute(self, context: Context) -> set[str]:
        try:
            return self.start(context, Job(context, self.edited))
        except (LodscopeError, OSError, RuntimeError) as error:
            return self.fail(error)

    def start(self, context: Context, job: Job) -> set[str]:
        raise NotImplementedError

    def fail(self, error: Exception) -> set[str]:
        self.report({"ERROR"}, error.cause if isinstance(error, LodscopeError) else str(error))
        return {"CANCELLED"}


class MakeLods(AsksAboutEdits):
    """Make a chain of levels for the selected objects"""

    bl_idname = "lodscope.make_lods"
    bl_label = "Make LODs"
    bl_options = {"UNDO"}  # noqa: RUF012 -- Blender reads it from the class.

    def start(self, context: Context, job: Job) -> set[str]:
        self.job, self.run = job, job.bake()
        if bpy.app.background:
            return self.finish(context)
        bakes[job.uid] = self.run
        self.timer = context.window_manager.event_timer_add(POLL_S, window=context.window)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Context, event: Event) -> set[str]:
        if event.type == "ESC" or self.job.uid not in bakes:
            self.cancel(context)
            return {"CANCELLED"}
        if event.type != "TIMER":
            return {"PASS_THROUGH"}
        # Wait until the artist is not editing or moving anything before swapping the levels.
        is_free = context.mode == "OBJECT" and len(context.window.modal_operators) <= 1
        if self.run.is_done() and is_free:
            self.stop_waiting(context)
            return self.finish(context)
        context.workspace.status_text_set(f"lodscope: {self.run.progress.stage}. Esc cancels")
        redraw(context)
        return {"PASS_THROUGH"}

    def cancel(self, context: Context) -> None:
        self.run.cancel()
        self.stop_waiting(context)

    def stop_waiting(self, context: Context) -> None:
        bakes.pop(self.job.uid, None)
        context.window_manager.event_timer_remove(self.timer)
        if context.workspace:
            context.workspace.status_text_set(None)
        redraw(context)

    def finish(self, context: Context) -> set[str]:
        try:
            warnings = self.run.wait()["assets"][0]["warnings"]
            is_applied = self.job.apply(context)
        except (LodscopeError, OSError, RuntimeError) as error:
            return self.fail(error)
        for warning in warnings if is_applied else [WAITING]:
            self.report({"WARNING"}, warning)
        if self.job.uid in windows:
            windows[self.job.uid].job = self.job
        return {"FINISHED"}


class Cancel(Operator):
    """Stop making levels, and leave the scene as it is"""

    bl_idname = "lodscope.cancel"
    bl_label = "Cancel"

    def execute(self, _: Context) -> set[str]:
        stop_bakes()
        return {"FINISHED"}


class Window:
    """An open lodscope window, whose saves are put in the scene."""

    def __init__(self, job: Job) -> None:
        self.job, self.seen = job, job.manifest.read_bytes()
        self.process: subprocess.Popen[bytes] | None = None
        self.fault = ""
        self.open_when_exported()

    def open_when_exported(self) -> None:
        if self.job.is_exported():
            self.job.wait_for_exports()
            self.process = self.process or subprocess.Popen([program(), self.job.manifest], stdin=subprocess.DEVNULL)

    def has_closed(self) -> bool:
        return self.process is not None and self.process.poll() is not None

    def follow(self, context: Context) -> None:
        self.open_when_exported()
        text, known = self.job.manifest.read_bytes(), self.job.chain()
        if text == self.seen or self.job.uid in bakes:
            return
        self.seen = text
        if not known or known.lodscope.manifest_hash != hashlib.sha256(text).hexdigest():
            self.job.apply(context)
            bpy.ops.ed.undo_push(message="Levels from lodscope")


def follow_windows() -> float | None:
    context = bpy.context
    screens = context.window_manager.windows
    if context.mode != "OBJECT" or any(screen.modal_operators for screen in screens):
        return WATCH_S
    for uid, window in list(windows.items()):
        has_closed = window.has_closed()
        try:
            # A timer has no window, and the importer needs one.
            with context.temp_override(window=screens[0]):
                window.follow(context)
        except (LodscopeError, OSError, RuntimeError) as error:
            window.fault = str(error)
        if has_closed:
            del windows[uid]
    redraw(context)
    return WATCH_S if windows else None


class Tune(AsksAboutEdits):
    """Open the selected objects in lodscope. Each save there updates their levels here"""

    bl_idname = "lodscope.tune"
    bl_label = "Tune in lodscope"

    def start(self, context: Context, job: Job) -> set[str]:
        known = windows.get(job.uid)
        if known and not known.has_closed():
            # The open window reloads the new export by itself.
            known.job, known.seen = job, job.manifest.read_bytes()
        else:
            windows[job.uid] = Window(job)
        if not bpy.app.timers.is_registered(follow_windows):
            bpy.app.timers.register(follow_windows, first_interval=WATCH_S)
        return {"FINISHED"}


def redraw(context: Context) -> None:
    for window in context.window_manager.windows:
        for area in window.screen.areas:
            for region in area.regions:
                if area.type == "VIEW_3D" and region.type == "UI":
                    region.tag_redraw()


def stop_bakes() -> None:
    while bakes:
        bakes.popitem()[1].cancel()
