"""Runs the program, and reads the JSON that it prints."""

from __future__ import annotations

import functools
import json
import os
import queue
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from .errors import Cancelled, InputError, InternalError, LodscopeError

PathLike = str | os.PathLike[str]
Option = None | bool | int | float | PathLike | Sequence[int | float | str]

FILE_NAME = "lodscope.exe" if sys.platform == "win32" else "lodscope"
# These settings are saved, so False must be passed explicitly. For any other flag, False means leaving it out.
SWITCHES = {
    "static", "keep_hidden", "lock_border", "chained", "billboard", "impostor", "grow_leaves", "reduce_rig",
    "merge_skinned",
}  # fmt: skip


@dataclass(frozen=True)
class Progress:
    fraction: float
    stage: str


OnProgress = Callable[[Progress], object]


@functools.cache
def program() -> Path:
    """The program that was installed with this package, whether or not it is on the PATH."""
    package = Path(__file__).resolve().parent
    for record in package.parent.glob("lodscope-*.dist-info/RECORD"):
        for line in record.read_text(encoding="utf-8").splitlines():
            listed = Path(line.rsplit(",", 2)[0].strip('"'))
            # With `pip install --target`, the program is no longer where the record says, so try both places.
            for place in (package.parent / listed, package.parent.joinpath(*listed.parts[-2:])):
                if listed.name == FILE_NAME and place.is_file():
                    return place.resolve()
    raise InternalError("the program is not installed beside this package: install the wheel", package)


def flags(options: Mapping[str, Option]) -> Iterator[str]:
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if value is True:
            yield flag
        elif value is False:
            yield from [f"{flag}=false"] * (name in SWITCHES)
        elif isinstance(value, (str, os.PathLike)):
            yield f"{flag}={os.fspath(value)}"
        elif isinstance(value, Sequence):
            yield f"{flag}={('x' if name == 'resolution' else ',').join(map(str, value))}"
        elif value is not None:
            yield f"{flag}={value}"


class Run:
    """A command that runs in the background, for a caller that must stay responsive."""

    def __init__(
        self, command: str, inputs: Sequence[PathLike], options: Mapping[str, Option], executable: Path | None = None
    ) -> None:
        path = executable or program()
        arguments = [str(path), command, "--json", "--events", *flags(options), "--", *inputs]
        no_console = getattr(subprocess, "CREATE_NO_WINDOW", 0)
        try:
            self._process = subprocess.Popen(
                arguments,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                creationflags=no_console,
            )
        except OSError as error:
            raise InternalError(f"it cannot be run: {error.strerror}", path) from error
        self.progress = Progress(0.0, "Starting")
        self._steps: queue.SimpleQueue[Progress | None] = queue.SimpleQueue()
        self._faults: list[tuple[str, Path | None]] = []
        self._plain_lines: list[str] = []
        self._output = b""
        self._is_cancelled = False
        pipes = ((self._read_output, self._process.stdout), (self._read_events, self._process.stderr))
        self._readers = [threading.Thread(target=read, args=[pipe], daemon=True) for read, pipe in pipes]
        for reader in self._readers:
            reader.start()

    def _read_output(self, pipe: IO[bytes]) -> None:
        with pipe:
            self._output = pipe.read()

    def _read_events(self, pipe: IO[bytes]) -> None:
        try:
            for line in pipe:
                # Only a wrong option or a crash is reported in plain text.
                if not line.startswith(b'{"event"'):
                    self._plain_lines.append(line.decode(errors="replace").strip())
                    continue
                event = json.loads(line)
                if event["event"] == "progress":
                    self.progress = Progress(event["fraction"], event["stage"])
                    self._steps.put(self.progress)
                elif event["event"] == "error":
                    self._faults.append((event["cause"], event["file"] and Path(event["file"])))
        finally:
            pipe.close()
            self._steps.put(None)

    def is_done(self) -> bool:
        return self._process.poll() is not None

    def cancel(self) -> None:
        self._is_cancelled = True
        self._process.kill()
        self._process.wait()

    def wait(self, progress: OnProgress | None = None, read: Callable[[Any], Any] = dict) -> Any:
        """Returns its JSON, as `read` makes it. If `progress` raises, or Ctrl+C is pressed, the command is stopped."""
        try:
            for step in iter(self._steps.get, None):
                if progress:
                    progress(step)
            self._steps.put(None)
            code = self._process.wait()
        except BaseException:
            self.cancel()
            raise
        for reader in self._readers:
            reader.join()
        if code in (0, 1) and self._output and not self._is_cancelled:
            if progress:
                progress(Progress(1.0, "Done"))
            return read(json.loads(self._output))
        raise self._error(code, read)

    def _error(self, code: int, read: Callable[[Any], Any]) -> LodscopeError:
        if self._is_cancelled:
            return Cancelled("cancelled")
        kind = InputError if code == 2 else InternalError
        message = " ".join(filter(None, self._plain_lines)).removeprefix("error: ").split(" Usage:")[0]
        first, *others = [kind(*fault) for fault in self._faults or [(message or f"it ended with code {code}", None)]]
        first.others = others
        document = json.loads(self._output) if code in (2, 3) and self._output else {}
        first.result = read(document) if "errors" in document else None
        return first
