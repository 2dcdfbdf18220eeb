"""Sphinx's settings for `./dev docs`. The source folder is the repository's root, so links work as on a git host."""

import re
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE))

project = "Kith"
author = "The Kith developers"
version = release = re.findall(r"project\(Kith VERSION (\S+)", (HERE.parents[1] / "CMakeLists.txt").read_text())[0]

extensions = [
    *("myst_parser", "breathe", "sphinx.ext.autodoc"),
    *("contents", "header_reference", "python_reference", "source_pages"),
]
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "THIRD-PARTY.md", "docs", "docs/**"]
myst_heading_anchors = 6
smartquotes_action = "D"  # Dashes only.
highlight_language = "none"

breathe_default_project = "kith"
breathe_domain_by_extension = {"h": "c", "hpp": "cpp"}
breathe_show_enumvalue_initializer = True
breathe_show_include = False

default_role = "py:obj"
autodoc_default_options = {"members": True, "exclude-members": "set_fit_request"}  # scikit-learn adds that.
autodoc_inherit_docstrings = False
autodoc_member_order = "bysource"
autodoc_preserve_defaults = True
autodoc_typehints = "none"
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"Kith {version}"
html_static_path = ["style.css"]
html_css_files = ["style.css"]
html_copy_source = False
html_show_copyright = False
