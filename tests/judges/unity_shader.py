"""Compiles each pass of a Unity shader, with each of its keywords, against declarations of what Unity's includes give.

Argument: the shader.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

SHADER = Path(sys.argv[1]).resolve()
UNITY = Path(__file__).with_name("unity.hlsl").read_text()
# Unity writes the stages of a surface shader itself.
SURFACE_STAGES = """
float4 SurfaceVertex(appdata_full corner, out Input pixel : TEXCOORD0) : SV_POSITION { Vertex(corner, pixel); return corner.vertex; }
float4 SurfaceFragment(Input pixel : TEXCOORD0) : SV_Target {
    SurfaceOutputStandard shaded = (SurfaceOutputStandard)0; Surface(pixel, shaded); return float4(shaded.Albedo, shaded.Alpha); }
"""


def with_includes(code):
    def included(match):
        return "" if match[1].startswith("Packages/") else with_includes(SHADER.with_name(match[1]).read_text())

    return re.sub(r'#include "(.*)"', included, code)


text = SHADER.read_text()
programs = re.findall(r"(?:HLSL|CG)PROGRAM(.*?)END(?:HLSL|CG)", text, re.DOTALL)
for program in programs:
    is_surface = "#pragma surface" in program
    stages = dict(re.findall(r"#pragma (vert|frag)\w+ (\w+)", program))
    stages = {"vert": "SurfaceVertex", "frag": "SurfaceFragment"} if is_surface else stages
    code = with_includes(re.sub(r"#pragma .*", "", program)) + SURFACE_STAGES * is_surface
    # The keywords that the code tests for.
    keywords = set(re.findall(r"#\s*if(?:n?def)? (\w+)", code)) - {"LODSCOPE_SURFACE"}
    for name in re.findall(r"\b_[A-Z][a-z]\w*", text.split("SubShader")[0]):
        assert re.search(rf"\b{name}\b", code) or f"[{name}]" in text, f"nothing reads {name}"
    for keyword in [None, *sorted(keywords)]:
        for stage, entry in stages.items():
            with tempfile.TemporaryDirectory() as folder:
                Path(folder, "pass.hlsl").write_text(f"#define {keyword} 1\n" * bool(keyword) + UNITY + code)
                flags = ["-D", "-V", "--hlsl-dx9-compatible", "--auto-map-bindings", "--auto-map-locations", "-S", stage, "-e", entry]
                done = subprocess.run(["glslangValidator", *flags, "pass.hlsl"], cwd=folder, capture_output=True, text=True, check=False)
            if done.returncode or "not found" in done.stdout:
                sys.exit(f"{entry} with {keyword}: {done.stdout}")
print(len(programs), "passes compile")
