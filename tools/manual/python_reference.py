"""Lets autodoc describe the Python package from its source alone, so that the manual needs no build of Kith."""

import __future__

import ast
import importlib
import inspect
import re
import sys
import textwrap
from pathlib import Path
from types import ModuleType
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.ext.napoleon import Config
from sphinx.ext.napoleon.docstring import GoogleDocstring
from sphinx.util import logging

PUBLIC_MODULES = ("kith", "kith.scipy", "kith.sklearn")

logger = logging.getLogger(__name__)


def import_from_source(app: Sphinx) -> None:
    """The type stub of the compiled module stands in for it."""
    folder = Path(app.srcdir, "api/python")
    stub = folder / "kith/_core.pyi"
    core = ModuleType("kith._core")
    vars(core)["version"] = app.config.version
    exec(compile(stub.read_text(), stub, "exec", __future__.annotations.compiler_flag), vars(core))
    sys.modules[core.__name__] = core
    sys.path.insert(0, str(folder))


def convert_docstring(app: Sphinx, kind: str, name: str, thing: Any, options: Any, lines: list[str]) -> None:
    """Attributes are left as they are, since Napoleon would take all before a colon in theirs for a type."""
    if kind in ("class", "function", "method"):
        lines[:] = GoogleDocstring(lines, Config()).lines()
        add_types(name, inspect.unwrap(thing.__init__ if kind == "class" else thing), lines)


def add_types(name: str, function: Any, lines: list[str]) -> None:
    """Takes annotations as they are written. Evaluated, they would show `Any` for `Array` and for `Box`."""
    if not inspect.isfunction(function) or not Path(function.__code__.co_filename).is_file():
        return  # A dataclass or a named tuple made it.
    definition = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    assert isinstance(definition, ast.FunctionDef)
    parameters = {each.arg: each.annotation for each in ast.walk(definition.args) if isinstance(each, ast.arg)}
    for row, line in reversed(list(enumerate(lines))):
        annotation = None
        if described := re.match(r":param [\\*]*(\w+):", line):
            field = line.partition(": ")[0].replace(":param", ":type")
            if described[1] not in parameters:
                logger.warning("%s describes %s, which is not one of its parameters", name, described[1])
            annotation = parameters.get(described[1])
        elif line.startswith(":returns:"):
            field, annotation = ":rtype", definition.returns
        if annotation and (written := ast.unparse(annotation)) != "Any":
            lines.insert(row, f"{field}: {written}")


def prefer_members(app: Sphinx, doctree: nodes.document) -> None:
    """In a docstring of `Tree`, `knn` means `Tree.knn`, although Sphinx would find `kith.knn` first."""
    for link in doctree.findall(addnodes.pending_xref):
        if link.get("reftype") == "obj" and link.get("py:module") and link.get("py:class"):
            owner = getattr(importlib.import_module(link["py:module"]), link["py:class"], None)
            if hasattr(owner, link["reftarget"]):
                link["reftarget"] = f"{link['py:class']}.{link['reftarget']}"


def highlight_examples(app: Sphinx, doctree: nodes.document) -> None:
    for example in doctree.findall(nodes.doctest_block):
        example["language"] = "pycon"


def require_all_names(app: Sphinx, environment: Any) -> None:
    for module in PUBLIC_MODULES:
        for name in importlib.import_module(module).__all__:
            if f"{module}.{name}" not in environment.get_domain("py").objects:
                logger.warning("docs/reference/python.md lacks %s.%s", module, name)


def setup(app: Sphinx) -> None:
    app.connect("builder-inited", import_from_source)
    app.connect("autodoc-process-docstring", convert_docstring)
    app.connect("doctree-read", prefer_members)
    app.connect("doctree-read", highlight_examples)
    app.connect("env-check-consistency", require_all_names)
