"""Finds the manual's examples, and runs them as they stand."""

import re
from types import SimpleNamespace
from typing import NamedTuple

from settings import ROOT


class Block(NamedTuple):
    language: str
    code: str
    line: int


def blocks(text, language=r"\w+"):
    """The fenced blocks of some Markdown, each with the number of its first line of code."""
    found = re.finditer(rf"^```({language})\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    return [Block(*match.groups(), text.count("\n", 0, match.start(2)) + 1) for match in found]


def recipe(page, heading, replacing=None, **given):
    """Runs the first Python block under a heading of the manual, and returns its variables."""
    text = (ROOT / "docs" / page).read_text().split(f"# {heading}\n")[1]
    code = blocks(text, "python")[0].code
    for old, new in (replacing or {}).items():
        assert old in code
        code = code.replace(old, str(new))
    exec(code, given)
    return SimpleNamespace(**given)
