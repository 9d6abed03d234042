"""What VS Code needs: a task that checks, and one that watches."""

from __future__ import annotations

from typing import Any

from detcheck.cli.markers import FINISHED, STARTED

_MATCHER = {
    "owner": "detcheck",
    "source": "detcheck",
    "fileLocation": ["autoDetect", "${workspaceFolder}"],
    "severity": "info",
    "pattern": {
        "regexp": r"^(.+?)(?::cell \d+)?:(\d+):(\d+): (error|warning|note)\[([a-z0-9-]+)\]: (.*)$",
        "file": 1,
        "line": 2,
        "column": 3,
        "severity": 4,
        "code": 5,
        "message": 6,
    },
}


def tasks(program: str) -> list[dict[str, Any]]:
    def task(label: str, *arguments: str) -> dict[str, Any]:
        return {
            "label": label,
            "type": "process",
            "command": program,
            "args": [*arguments, "--format", "concise"],
            "options": {"cwd": "${workspaceFolder}"},
        }

    background = {"activeOnStart": True, "beginsPattern": f"^{STARTED}$", "endsPattern": f"^{FINISHED}$"}
    return [
        task("detcheck", "${file}") | {"problemMatcher": _MATCHER},
        task("detcheck: watch", "--watch")
        | {"isBackground": True, "problemMatcher": _MATCHER | {"background": background}},
    ]
