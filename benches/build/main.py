"""What a large API costs to build. Start it with `benches/run build`."""

import argparse
import json
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass

import api
import ours
import peers
from project import ROOT, Cost, Project, run

Row = dict[str, str | float]


@dataclass(frozen=True)
class Binding:
    language: str
    name: str
    dependencies: str
    files: Callable[[list[api.Class]], dict[str, str]]


def generated(language: str) -> Binding:
    runtime, codegen = (json.dumps(str(ROOT / it)) for it in ("runtime", "codegen"))
    dependencies = f"""[dependencies]
yaga-runtime = {{ path = {runtime}, default-features = false, features = ["{language}"] }}

[build-dependencies]
yagagen = {{ path = {codegen}, default-features = false }}"""
    return Binding(language, "yagagen", dependencies, lambda it: ours.idl(it, language))


def exported(language: str) -> Binding:
    runtime = json.dumps(str(ROOT / "runtime"))
    dependencies = f"""[dependencies]
yaga-runtime = {{ path = {runtime}, features = ["{language}"] }}"""
    return Binding(
        language, "attributes", dependencies, lambda it: ours.attributes(it, language)
    )


MLUA = '[dependencies]\nmlua = { version = "0.12", features = ["lua54", "vendored"] }'
PYO3 = '[dependencies]\npyo3 = "0.30"\n[build-dependencies]\npyo3-build-config = "0.30"'
BINDINGS = [
    generated("lua"),
    Binding("lua", "mlua", MLUA, peers.mlua),
    generated("python"),
    exported("python"),
    Binding("python", "pyo3", PYO3, peers.pyo3),
]


def require(condition: bool, failure: str) -> None:
    if not condition:
        raise SystemExit(failure)


def measure(binding: Binding, options: argparse.Namespace) -> Iterator[Row]:
    def row(case: str, cost: Cost, **more: float) -> Row:
        names = {"language": binding.language, "case": case, "binding": binding.name}
        return {**names, **more, **asdict(cost)}

    name = f"{binding.name}-{binding.language}"
    project = Project(name, binding.dependencies, options.brief)
    if options.dependencies:
        shutil.rmtree(project.target, ignore_errors=True)
    sources = [it for it in binding.files(api.classes(1)) if it.endswith(".rs")]
    project.write(dict.fromkeys(sources, "fn main() {}\n"))
    cost = project.build()
    if options.dependencies:
        yield row("dependencies", cost)

    for count in options.classes:
        print(f"building {count} classes for {name}", file=sys.stderr)
        classes = api.classes(count)
        project.write(binding.files(classes))
        cost = project.build()
        own = {project.name, "build-script-build"}
        compiled = project.compiled()
        require(project.name in compiled, f"{name} was not built")
        require(own.issuperset(compiled), f"{name} also built {compiled}")
        answer = run([project.executable("bin")], project.folder)[0]
        require(answer == f"{api.probe(classes)[1]}\n", f"{name} printed {answer!r}")
        yield row("build", cost, classes=count, stripped_kib=project.stripped_kib())

        if binding.name == "yagagen":
            with tempfile.TemporaryDirectory() as out:
                script = project.executable("custom-build")
                cost = run([script], project.folder, OUT_DIR=out)[1]
            yield row("generate", cost, classes=count)
            cost = project.build()
            compiled = project.compiled()
            require(not compiled, f"with nothing changed, {name} rebuilt {compiled}")
            yield row("unchanged", cost, classes=count)


def table(rows: list[Row]) -> str:
    columns = {
        "case": "Case",
        "classes": "Classes",
        "language": "Language",
        "binding": "Binding",
        "cpu_seconds": "CPU s",
        "wall_seconds": "Wall s",
        "peak_mib": "Peak MiB",
        "stripped_kib": "Stripped KiB",
    }
    cases = ["build", "generate", "unchanged", "dependencies"]
    rows = sorted(
        rows, key=lambda it: (cases.index(str(it["case"])), it.get("classes"))
    )
    lines = [list(columns.values()), ["---", "--:", "---", "---", *["--:"] * 4]]
    lines += [[str(row.get(it, "")) for it in columns] for row in rows]
    return "\n".join(f"| {' | '.join(it)} |" for it in lines)


def one_of(known: list[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        for it in text.split(","):
            if it not in known:
                raise argparse.ArgumentTypeError(
                    f"`{it}` is none of {', '.join(known)}"
                )
        return text.split(",")

    return parse


def counts(text: str) -> list[int]:
    numbers = [int(it) for it in text.split(",")]
    if min(numbers) < 1:
        raise argparse.ArgumentTypeError("there must be at least one class")
    return numbers


def main() -> None:
    languages = sorted({it.language for it in BINDINGS})
    names = sorted({it.name for it in BINDINGS})
    parser = argparse.ArgumentParser("benches/run build", description=__doc__)
    add = parser.add_argument
    add(
        "--language",
        type=one_of(languages),
        default=languages,
        help=",".join(languages),
    )
    add("--binding", type=one_of(names), default=names, help=",".join(names))
    add("--classes", type=counts, help="the sizes to build; 20,200 by default")
    add("--json", action="store_true", help="print rows, not a table")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--dependencies", action="store_true", help="build and time those afresh too")
    add("--brief", action="store_true", help="only check two classes, in a debug build")
    options = parser.parse_args()
    options.classes = options.classes or ([2] if options.brief else [20, 200])

    chosen = [
        it
        for it in BINDINGS
        if it.language in options.language and it.name in options.binding
    ]
    require(bool(chosen), "none of those bindings is for one of those languages")
    rows = [row for it in chosen for row in measure(it, options)]
    print(json.dumps(rows, indent=2) if options.json else table(rows))


if __name__ == "__main__":
    main()
