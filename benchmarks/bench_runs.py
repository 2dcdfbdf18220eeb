"""Reads what `kith bench --json` printed."""

import json
from pathlib import Path
from typing import Any

Run = dict[str, Any]


def runs_in(text: str) -> list[Run]:
    """Each entry of `runs`, with the settings of its command beside its own keys."""
    summaries = [json.loads(line) for line in text.splitlines() if line.startswith("{")]  # a log has other lines too
    older = {"layout": "scattered", "take_turns": False}  # what version 0.1.0 did, and did not write
    return [older | summary | run for summary in summaries for run in summary.get("runs", [])]


def read_runs(paths: list[Path]) -> list[Run]:
    return [run for path in paths for run in runs_in(path.read_text())]


def job_of(run: Run) -> str:
    query = f"knn, k = {run['k']}" if run["query"] == "knn" else run["query"]
    return f"{query}, {run['layout']}"
