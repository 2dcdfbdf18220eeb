"""Gives each source file or folder that the manual links to a page of the site, as a git host does."""

import html
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from docutils import nodes
from pygments.lexers import find_lexer_class_for_filename
from sphinx import addnodes
from sphinx.application import Sphinx

linked: set[str] = set()


def redirect_links(app: Sphinx, doctree: nodes.document) -> None:
    """MyST takes a link to a file for a download, and one to a folder for a label. Any other target stays broken."""
    for link in list(doctree.findall(lambda node: isinstance(node, nodes.Element) and node.get("reftype") == "myst")):
        if link.get("refdomain") == "doc":
            continue
        target, path = app.env.relfn2path(link["reftarget"], app.env.docname)
        is_folder = "/" in link["reftarget"] and Path(path).is_dir()
        if target.startswith("..") or not (is_folder or isinstance(link, addnodes.download_reference)):
            continue
        linked.add(target)
        address = os.path.relpath(f"source/{target}.html", Path(app.env.docname).parent)
        link.replace_self(nodes.reference("", "", *link[0].children, refuri=address, internal=True))


def listing(app: Sphinx, file: Path) -> str:
    lexer = find_lexer_class_for_filename(file.name)
    return str(
        app.builder.highlighter.highlight_block(file.read_text(), lexer.aliases[0] if lexer else "text", force=True)
    )


def make_pages(app: Sphinx) -> Iterator[tuple[str, dict[str, Any], str]]:
    for target in sorted(linked):
        path = Path(app.srcdir, target)
        body = f"<h1>{html.escape(target)}</h1>"
        if path.is_dir():
            files = sorted(file for file in path.iterdir() if file.is_file())
            body += "".join(f"<h2>{html.escape(file.name)}</h2>{listing(app, file)}" for file in files)
        else:
            body += listing(app, path)
        yield f"source/{target}", {"title": target, "body": body}, "page.html"


def setup(app: Sphinx) -> None:
    app.connect("doctree-read", redirect_links, priority=100)
    app.connect("html-collect-pages", make_pages)
