"""Runs the manual's examples as they stand."""

import re
from types import SimpleNamespace

from settings import ROOT


def recipe(page, heading, replacing=None, **given):
    """Runs the first Python block under a heading of the manual, and returns its variables."""
    text = (ROOT / "docs" / page).read_text().split(f"# {heading}\n")[1]
    code = re.search(r"```python\n(.*?)```", text, re.DOTALL)[1]
    for old, new in (replacing or {}).items():
        assert old in code
        code = code.replace(old, str(new))
    exec(code, given)
    return SimpleNamespace(**given)
