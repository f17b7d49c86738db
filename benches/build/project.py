"""A cargo project outside the workspace, and what its builds cost."""

import json
import os
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve()


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float
    wall_seconds: float
    # Of the largest single process.
    peak_mib: float


def run(command: list[str], folder: Path, **variables: str) -> tuple[str, Cost]:
    start = time.monotonic()
    with subprocess.Popen(
        command,
        cwd=folder,
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        text=True,
    ) as child:
        assert child.stdout
        output = child.stdout.read()
        _, status, used = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"`{' '.join(command)}` failed in {folder}")
    cpu, wall = used.ru_utime + used.ru_stime, time.monotonic() - start
    return output, Cost(round(cpu, 2), round(wall, 2), round(used.ru_maxrss / 1024))


class Project:
    def __init__(self, name: str, dependencies: str, brief: bool) -> None:
        self.name = f"bench-{name}"
        self.folder = TARGET / "bench-build" / name
        self.profile = "dev" if brief else "release"
        # A brief run borrows what the workspace has built.
        self.target = TARGET if brief else self.folder / "target"
        self.artifacts: list[dict[str, Any]] = []
        manifest = f"""[package]
name = "{self.name}"
edition = "2024"

[workspace]

[profile.dev.package."*"]
debug = false

{dependencies}
"""
        self.write({"Cargo.toml": manifest})
        shutil.copy(ROOT / "Cargo.lock", self.folder)

    def write(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text, encoding="utf-8")

    def build(self) -> Cost:
        command = ["cargo", "build", "-q", "--profile", self.profile]
        command.append("--message-format=json-render-diagnostics")
        output, cost = run(command, self.folder, CARGO_TARGET_DIR=str(self.target))
        messages = map(json.loads, output.splitlines())
        self.artifacts = [it for it in messages if it["reason"] == "compiler-artifact"]
        return cost

    def compiled(self) -> list[str]:
        """What the last build had to compile."""
        return [it["target"]["name"] for it in self.artifacts if not it["fresh"]]

    def executable(self, kind: str) -> str:
        """The project's own `bin` or `custom-build`."""
        [found] = [
            it["filenames"][0]
            for it in self.artifacts
            if it["target"]["kind"] == [kind]
            and Path(it["manifest_path"]).parent == self.folder
        ]
        return str(found)

    def stripped_kib(self) -> int:
        stripped = self.folder / "stripped"
        run(["strip", "-o", str(stripped), self.executable("bin")], self.folder)
        return round(stripped.stat().st_size / 1024)
