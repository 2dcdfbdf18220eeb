"""The directive `{declarations} HEADER [FIRST [LAST]]`, which shows what a public header declares, in its own order.

Doxygen reads the headers and Breathe renders each declaration. A declaration that no page shows is an error.
"""

import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util import logging
from sphinx.util.docutils import SphinxDirective

logger = logging.getLogger(__name__)


@dataclass(order=True)
class Declaration:
    header: str
    line: int
    name: str
    """Without its namespace. An enum with no name goes by its first value."""
    markup: str
    is_shown: bool = False


declarations: list[Declaration] = []


def directive(name: str, argument: str, *options: str) -> str:
    return "\n".join([f"```{{{name}}} {argument}", *options, "```\n"])


def declaration_of(element: ElementTree.Element, name: str) -> Declaration:
    kind, location = element.attrib["kind"], element.findall("location")[0].attrib
    if kind == "enum" and name[:1] in ("", "@"):
        values = [value.findtext("name", "") for value in element.findall("enumvalue")]
        comment = "".join("".join(part.itertext()) for part in element if part.tag.endswith("description"))
        name, markup = (
            values[0],
            "\n".join([comment.strip(), *(directive("doxygenenumvalue", each) for each in values)]),
        )
    else:
        options = (":members:", ":undoc-members:") if kind in ("class", "struct") else ()
        markup = directive(f"doxygen{kind}", name, *options)
    line = int(location.get("bodystart", location["line"]))  # Doxygen 1.9.1 misplaces the line of a typedef.
    return Declaration(Path(location["file"]).name, line, name.rpartition("::")[2], markup)


def run_doxygen(app: Sphinx) -> None:
    folder = Path(app.doctreedir, "doxygen")
    folder.mkdir(parents=True, exist_ok=True)
    settings = Path(app.confdir, "Doxyfile").read_text() + f'XML_OUTPUT = "{folder}"\n'
    subprocess.run(["doxygen", "-"], input=settings, text=True, cwd=app.srcdir, check=True)
    app.config.breathe_projects = {app.config.breathe_default_project: str(folder)}
    for entry in ElementTree.parse(folder / "index.xml").findall("compound"):
        compound = ElementTree.parse(folder / f"{entry.attrib['refid']}.xml").findall("compounddef")[0]
        kind, name = compound.attrib["kind"], compound.findtext("compoundname", "")
        if kind in ("class", "struct"):
            declarations.append(declaration_of(compound, name))
        elif kind == "namespace" or name.endswith(".h"):
            scope = f"{name}::" if kind == "namespace" else ""
            members = (member for member in compound.iter("memberdef") if member.attrib["kind"] != "define")
            declarations.extend(declaration_of(member, scope + member.findtext("name", "")) for member in members)
    declarations.sort()


class Declarations(SphinxDirective):  # type: ignore[misc]
    required_arguments = 1
    optional_arguments = 2

    def run(self) -> list[nodes.Node]:
        header, *ends = self.arguments
        chosen = [each for each in declarations if each.header == header]
        names = [each.name for each in chosen]
        if not chosen or not set(ends) <= set(names):
            raise self.error(f"{header} declares only: {', '.join(names)}")
        if ends:
            chosen = chosen[names.index(ends[0]) : names.index(ends[-1]) + 1]
        for each in chosen:
            each.is_shown = True
        return list(self.parse_text_to_nodes("\n".join(each.markup for each in chosen)))


def require_all_shown(app: Sphinx, environment: Any) -> None:
    for each in declarations:
        if not each.is_shown:
            logger.warning("no page in docs/reference shows %s of %s", each.name, each.header)


def setup(app: Sphinx) -> None:
    app.add_directive("declarations", Declarations)
    app.connect("builder-inited", run_doxygen)
    app.connect("env-check-consistency", require_all_shown)
