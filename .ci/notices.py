"""Prints the licence notices of every crate that a build of lodscope for this system embeds."""

import json
import re
import subprocess
import sys
from pathlib import Path

# Fonts and C libraries inside a crate have files of their own.
NOTICE = re.compile(r"(licen[cs]e|copying|copyright|notice|unlicense|ofl|ufl|hack-regular.*txt)", re.IGNORECASE)
IN_HEADER = re.compile(r"/\*\*?\s*\*\s*(Copyright.*?Permission is hereby granted.*?)\*/", re.DOTALL)
SOURCES = {".rs", ".c", ".h", ".cpp", ".py", ".sh", ".toml", ".json", ".yml", ".ttf"}


def cargo(*arguments: str) -> str:
    return subprocess.run(["cargo", *arguments, "--locked"], check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def read(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace").strip()


def notices_in(folder: Path) -> list[str]:
    files = [path for path in sorted(folder.rglob("*")) if path.is_file()]
    whole = [read(path) for path in files if NOTICE.search(path.name) and path.suffix not in SOURCES]
    in_headers = [text for path in files if path.suffix == ".h" for text in IN_HEADER.findall(read(path))]
    return list(dict.fromkeys(whole + in_headers))


def main() -> None:
    lines = cargo("tree", "--edges", "normal,no-proc-macro", "--prefix", "none").splitlines()
    embedded = {tuple(line.split()[:2]) for line in lines}
    host = subprocess.run(["rustc", "--print", "host-tuple"], check=True, stdout=subprocess.PIPE, text=True).stdout
    packages = json.loads(cargo("metadata", "--format-version", "1", "--filter-platform", host.strip()))["packages"]
    summary = ["lodscope embeds these crates. The texts of their licences follow the list.", ""]
    users_of_texts: dict[str, list[str]] = {}
    for package in packages:
        if package["source"] and (package["name"], f"v{package['version']}") in embedded:
            name = f"{package['name']} {package['version']}"
            facts = [package["license"], ", ".join(package["authors"]), package["repository"]]
            summary.append(f"{name}: {'; '.join(filter(None, facts))}")
            for text in notices_in(Path(package["manifest_path"]).parent):
                users_of_texts.setdefault(text, []).append(name)
    texts = [f"\n{'=' * 79}\n{', '.join(users)}\n\n{text}" for text, users in users_of_texts.items()]
    sys.stdout.buffer.write("\n".join([*summary, *texts, ""]).encode())


main()
