"""Makes the site's menu from the README's table of pages, so that the pages are listed only once."""

import re
import shutil
from pathlib import Path

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx


def add_menu(app: Sphinx, page: str, source: list[str]) -> None:
    """The first column of the table under "Manual" names the sections. Sphinx warns of a page that is in none."""
    if page != app.config.root_doc:
        return
    table = source[0].partition("\n## Manual\n")[2]
    caption = ""
    sections: dict[str, list[str]] = {}
    for section, pages in re.findall(r"^\|([^|]*)\|([^|]*\.md\)[^|]*)\|", table, re.MULTILINE):
        caption = section.strip(" *") or caption
        sections.setdefault(caption, []).extend(re.findall(r"\]\(([^)#]+)\.md\)", pages))
    for caption, names in sections.items():
        source[0] += "\n".join(["\n```{toctree}", ":hidden:", f":caption: {caption}", *names, "```\n"])


def shorten_page_contents(app: Sphinx, doctree: nodes.document) -> None:
    """The list beside a page of the reference names its types and functions, but not their hundreds of members."""
    for entry in doctree.findall(addnodes.desc):
        if entry["objtype"] in ("attribute", "enumerator", "member", "var"):
            entry["no-contents-entry"] = True


def add_index_page(app: Sphinx, error: Exception | None) -> None:
    if error is None:
        shutil.copy(Path(app.outdir, f"{app.config.root_doc}.html"), Path(app.outdir, "index.html"))


def setup(app: Sphinx) -> None:
    app.connect("source-read", add_menu)
    app.connect("doctree-read", shorten_page_contents, priority=100)
    app.connect("build-finished", add_index_page)
