"""What the commands return. Fields are named as in the JSON, all of which is in each record's `json`."""

import functools
import typing
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Record:
    json: dict[str, Any] = field(repr=False, compare=False)


@functools.cache
def reader(kind: Any) -> Callable[[Any], Any]:
    """A function that converts a JSON value to the type `kind`."""
    if typing.get_origin(kind) is list:
        item = reader(typing.get_args(kind)[0])
        return lambda values: [item(value) for value in values or ()]
    if isinstance(kind, type) and issubclass(kind, Record):
        return record_reader(kind)
    return Path if kind is Path else unchanged


def unchanged(value: Any) -> Any:
    return value


def record_reader(kind: type[Record]) -> Callable[[Any], Any]:
    readers = {name: reader(hint) for name, hint in typing.get_type_hints(kind).items() if name != "json"}
    converted = [(name, read) for name, read in readers.items() if read is not unchanged]

    def read_record(value: dict[str, Any]) -> Record:
        # A frozen class's constructor sets each field by a call, which took most of the time of a large audit.
        record = object.__new__(kind)
        fields = vars(record)
        fields.update(zip(readers, map(value.get, readers)), json=value)
        for name, read in converted:
            fields[name] = read(fields[name])
        return record

    return read_record


@dataclass(frozen=True)
class Level(Record):
    """One level of a chain. Level 0 is the source. `file` is relative to the manifest."""

    file: str
    origin: str | None
    triangles: int
    vertices: int
    draw_calls: int
    bytes: int
    texture_bytes: int | None
    error: float
    refine_distance: float
    coarsen_distance: float
    flip: float | None
    reason: str | None


@dataclass(frozen=True)
class BakedAsset(Record):
    manifest: Path
    up_to_date: bool
    levels: list[Level]
    added_bytes: int
    written: list[str]
    removed: list[str]
    warnings: list[str]


@dataclass(frozen=True)
class Bake(Record):
    assets: list[BakedAsset]


@dataclass(frozen=True)
class Fault(Record):
    kind: str
    message: str


@dataclass(frozen=True)
class CheckedAsset(Record):
    path: Path
    passed: bool
    faults: list[Fault]
    warnings: list[str]


@dataclass(frozen=True)
class Verdict(Record):
    """A result that is true only if it passed, so that `assert lodscope.check(folder)` can fail."""

    passed: bool

    def __bool__(self) -> bool:
        return self.passed


@dataclass(frozen=True)
class Check(Verdict):
    assets: list[CheckedAsset]


@dataclass(frozen=True)
class ExportedAsset(Record):
    record: Path
    written: list[str]
    warnings: list[str]


@dataclass(frozen=True)
class Export(Record):
    exports: list[ExportedAsset]


@dataclass(frozen=True)
class AuditedAsset(Record):
    """One asset on one platform. Its figures are None until it has been baked."""

    name: str
    platform: str | None
    path: Path
    state: str
    worst_flip: float | None
    triangles: int | None
    mean_triangles: float | None
    mean_draw_calls: float | None
    added_bytes: int | None
    memory_bytes: int | None
    disk_bytes: int | None
    faults: list[Fault]
    warnings: list[str]


@dataclass(frozen=True)
class Totals(Record):
    platform: str | None
    assets: int
    up_to_date: int
    with_warnings: int
    memory_bytes: int
    disk_bytes: int


@dataclass(frozen=True)
class Audit(Verdict):
    assets: list[AuditedAsset]
    totals: list[Totals]


@dataclass(frozen=True)
class Finding(Record):
    kind: str
    verdict: str
    message: str
    asset: str | None
    path: str | None
    frame: int | None


@dataclass(frozen=True)
class Replay(Record):
    path: str
    profile: str
    switches: int
    reversals: int
    peak_triangles: int
    peak_draw_calls: int
    worst_error_px: float


@dataclass(frozen=True)
class Review(Verdict):
    findings: list[Finding]
    runs: list[Replay]
    warnings: list[str]


@dataclass(frozen=True)
class Bounds(Record):
    min: list[float]
    max: list[float]
    center: list[float]
    radius: float


@dataclass(frozen=True)
class Material(Record):
    name: str
    textures: list[str]


@dataclass(frozen=True)
class HealthFinding(Record):
    kind: str
    count: int
    repaired: int
    message: str


@dataclass(frozen=True)
class Inspection(Record):
    file: Path
    triangles: int
    vertices: int
    draw_calls: int
    area: float
    bounds: Bounds
    attributes: list[str]
    materials: list[Material]
    findings: list[HealthFinding]
    props: list[str]
    artist_levels: list[int]
    joints: int
    morph_targets: int
    animations: list[str]
    warnings: list[str]
