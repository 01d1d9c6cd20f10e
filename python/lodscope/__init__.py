"""Mesh level of detail, through the lodscope program.

Each function runs the command of its name. A keyword is one of that command's flags, with `_` for `-`:
`bake("rock.glb", ratios=[0.5, 0.1], static=True)`. `progress` is called on the caller's own thread.
"""

from __future__ import annotations

from typing import Any, cast

from .errors import Cancelled, InputError, InternalError, LodscopeError
from .process import OnProgress, Option, PathLike, Progress, Run, program
from .results import Audit, Bake, Check, Export, Inspection, Review, reader

__all__ = [
    "Audit", "Bake", "Cancelled", "Check", "Export", "InputError", "Inspection", "InternalError", "LodscopeError",
    "Progress", "Review", "Run", "audit", "bake", "check", "export", "inspect", "program", "review",
]  # fmt: skip


def bake(*inputs: PathLike, progress: OnProgress | None = None, **options: Option) -> Bake:
    """Writes the levels and the manifest of each mesh, manifest or folder."""
    return cast(Bake, Run("bake", inputs, options).wait(progress, reader(Bake)))


def check(*inputs: PathLike, progress: OnProgress | None = None, **options: Option) -> Check:
    """Finds the chains that are stale or over their limits."""
    return cast(Check, Run("check", inputs, options).wait(progress, reader(Check)))


def export(
    *inputs: PathLike, target: str, out: PathLike, progress: OnProgress | None = None, **options: Option
) -> Export:
    """Writes baked chains, or a scene, for an engine."""

    def read(document: dict[str, Any]) -> Any:
        return reader(Export)(document if "exports" in document else {"exports": [document]})

    return cast(Export, Run("export", inputs, {"target": target, "out": out, **options}).wait(progress, read))


def audit(folder: PathLike, *, progress: OnProgress | None = None, **options: Option) -> Audit:
    """Lists a folder's assets with their look and their cost."""
    return cast(Audit, Run("audit", [folder], options).wait(progress, reader(Audit)))


def review(scene: PathLike, *, progress: OnProgress | None = None, **options: Option) -> Review:
    """Replays a scene's camera paths."""
    return cast(Review, Run("review", [scene], options).wait(progress, reader(Review)))


def inspect(mesh: PathLike, *, progress: OnProgress | None = None) -> Inspection:
    """A mesh's counts, bounds, materials and health."""
    return cast(Inspection, Run("inspect", [mesh], {}).wait(progress, reader(Inspection)))
