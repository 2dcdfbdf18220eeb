"""Holds the examples in the docstrings and the manual to the product. Many of the manual's also run in other tests."""

import ast
import doctest
import functools
import inspect
import re

import kith
import pytest
from manual import blocks
from programs import run
from settings import PROGRAM, ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), ROOT / "api/python/README.md"])


def python_blocks(page):
    return [block.code for block in blocks(page.read_text(), "python")]


def test_the_examples_in_docstrings_print_what_they_say():
    given = {}
    exec(python_blocks(ROOT / "docs/reference/python.md")[0], given)
    runner = doctest.DocTestRunner()
    for name in set(kith.__all__) - {"__version__"}:
        for test in doctest.DocTestFinder().find(getattr(kith, name), name, module=False, globs=given):
            runner.run(test)
    assert runner.tries > 10 and runner.failures == 0


def called(node):
    """What a call such as `kith.knn(...)` or `tree.knn(...)` calls, or None if it is not Kith's."""
    first, *rest = ast.unparse(node.func).split(".")
    if first == "kith" and all(name.isidentifier() for name in rest):
        return functools.reduce(getattr, rest, kith)
    if first == "tree" and len(rest) == 1:
        method = getattr(kith.Tree, rest[0], None) or getattr(kith.scipy.KDTree, rest[0])
        return functools.partial(method, None)
    return None


def test_the_manuals_python_calls_fit_their_signatures():
    checked = 0
    for page in PAGES:
        for node in (node for code in python_blocks(page) for node in ast.walk(ast.parse(code, page.name))):
            if isinstance(node, ast.Call) and (function := called(node)):
                try:
                    inspect.signature(function).bind_partial(*node.args, **{k.arg: k for k in node.keywords if k.arg})
                except TypeError as error:
                    pytest.fail(f"{page.name}: {ast.unparse(node)}: {error}")
                checked += 1
    assert checked > 30


@functools.cache
def options_of(subcommand):
    assert re.search(rf"^\s*{subcommand}\s", run(PROGRAM, "--help"), re.MULTILINE), f"no subcommand {subcommand}"
    return set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", run(PROGRAM, subcommand, "--help")))


def test_the_manuals_command_lines_name_real_options():
    line = re.compile(r"(?:^\s*|`|-n \d+ |bin/|run_|; do )kith ([a-z]+) ([^`\n;|#]*)", re.MULTILINE)
    commands = [(page, *found) for page in PAGES for found in line.findall(page.read_text().replace("\\\n", ""))]
    assert len(commands) > 30
    for page, subcommand, rest in commands:
        options = {word.strip("[]").partition("=")[0] for word in rest.split() if re.match(r"\[?--?[a-z]", word)}
        assert options <= options_of(subcommand), f"{page.name}: kith {subcommand} {rest}"
