"""Builds the wheel, and from it the Blender extension, for this system. It needs maturin.

Arguments: the folder to write them to, and then any of `maturin build`, such as `--release`.
"""

import platform
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
NOTICES = ROOT / "THIRD-PARTY-NOTICES.txt"


def build_wheel(out: Path, flags: list[str]) -> Path:
    NOTICES.write_bytes(subprocess.check_output([sys.executable, ".ci/notices.py"], cwd=ROOT))
    try:
        subprocess.run([sys.executable, "-m", "maturin", "build", "--out", str(out), *flags], cwd=ROOT, check=True)
    finally:
        NOTICES.unlink()
    return max(out.glob("lodscope-*.whl"), key=lambda wheel: wheel.stat().st_mtime)


def build_extension(wheel: Path) -> Path:
    """It has the wheel's package as a part of itself, since Blender leaves a wheel's programs out."""
    version = wheel.name.split("-")[1]
    system = {"win32": "windows", "darwin": "macos"}.get(sys.platform, "linux")
    target = f"{system}-{'arm64' if platform.machine().lower() in ('arm64', 'aarch64') else 'x64'}"
    path = wheel.with_name(f"lodscope-{version}-blender-{target}.zip")
    with zipfile.ZipFile(wheel) as source, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as extension:
        manifest = (ROOT / "blender/blender_manifest.toml").read_text(encoding="utf-8")
        extension.writestr("blender_manifest.toml", f'version = "{version}"\nplatforms = ["{target}"]\n{manifest}')
        for script in sorted((ROOT / "blender").glob("*.py")):
            extension.write(script, script.name)
        places = {"lodscope": "lodscope", "scripts": "bin", "licenses": "licenses"}
        for name in map(Path, source.namelist()):
            if name.parent.name in places:
                extension.writestr(f"{places[name.parent.name]}/{name.name}", source.read(name.as_posix()))
    return path


def main() -> None:
    wheel = build_wheel(Path(sys.argv[1]).resolve(), sys.argv[2:])
    print(wheel, build_extension(wheel), sep="\n")


main()
