"""Prints `file:line code` for each diagnostic in a report of lua-language-server."""

import json
import sys
from pathlib import Path

# An empty report is a list.
report = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8")) or {}
found = {
    (Path(file).name, it["range"]["start"]["line"] + 1, it["code"])
    for file, diagnostics in report.items()
    for it in diagnostics
}
for name, line, code in sorted(found):
    print(f"{name}:{line} {code}")
