"""JUDGE_FOLDER BY_RATIO.lod.json PLANNED.lod.json...: each chain against gltfpack, by the judge's `contest.py`.

Prints JSON: for each chain, a row for each size on screen.
"""

import importlib
import json
import sys
from functools import cache
from pathlib import Path

RATIO_SIZES_PX = (192, 128, 64)

sys.dont_write_bytecode = True
sys.path.insert(0, sys.argv[1])
contest = importlib.import_module("contest")
look = importlib.import_module("look")
# All chains have one source, so its pictures and gltfpack levels are made only once.
contest.Judge = cache(contest.Judge)


def by_ratio(path: Path) -> list[dict[str, float]]:
    manifest = json.loads(path.read_text())
    judge = contest.Judge(path.parent / manifest["source"])
    rows = []
    for level in manifest["levels"][1:]:
        size_px = RATIO_SIZES_PX[level["request"]]
        model = look.Model(path.parent / level["file"])
        flip = judge.flip(model, size_px)
        rows.append({"draws": len(model.parts), "flip": flip, "share": model.triangles / judge.peer_triangles(flip, size_px)})
    return rows


print(json.dumps([by_ratio(Path(sys.argv[2])), *(contest.contest(Path(path)) for path in sys.argv[3:])]))
