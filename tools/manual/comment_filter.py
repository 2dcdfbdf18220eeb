"""Prints a public header as Doxygen should read it. Every line keeps its number."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
IRREGULAR_TWINS = {"kith_pairs_options": "PairOptions", "kith_particles": "ParticleFields"}


def with_group_notes(lines: list[str]) -> Iterator[str]:
    """In a struct, a plain comment describes all members up to the next blank line, so each of them gets a copy."""
    note = ""
    for line in lines:
        if plain := re.match(r"  // (.*)", line):
            note = f"{note} {plain[1]}".strip()
        elif not line.startswith("  "):
            note = ""
        elif note and re.match(r"  [^/]*;", line):
            line += f" <em>({note})</em>" if "///<" in line else f"  ///< <em>({note})</em>"
        yield line


def with_twins(lines: list[str]) -> Iterator[str]:
    """kith.h says once what its structs have in common, and leaves the rest to the C++ structs that they mirror."""
    cpp = "".join(header.read_text() for header in ROOT.glob("*/include/kith/*.hpp"))
    struct = twin = twin_body = ""
    for before, line in zip(["", *lines], lines):
        if start := re.match(r"typedef struct (kith_\w+) \{", line):
            struct = start[1]
            twin = IRREGULAR_TWINS.get(struct, struct.removeprefix("kith_").title().replace("_", ""))
            twin_body = cpp.partition(f"struct {twin} {{")[2].partition("\n};")[0]
        member = re.fullmatch(r"  [\w* ]+?(?:\(\*)?(\w+)(?:\[\w+\]|\)\(.*\))?;", line)
        if member and "///" not in before[:5]:
            if member[1] == "size":
                line += "  ///< Kith sets this when it fills the struct."
            elif struct.endswith("_options") and line.startswith("  kith_array "):
                line += "  ///< Memory that you lend for this result. By default, Kith allocates it."
            elif re.search(rf"^  [^/=(]*(\(.*\)>)? {member[1]}\b *[={{;]", twin_body, re.MULTILINE):
                line += f"  ///< @copydoc kith::{twin}::{member[1]}"
            elif member[1].endswith("_count"):
                line += "  ///< The length of the list above."
        elif re.match(r"KITH_API void kith_\w+_defaults\(", line):
            line += "  ///< Fills the struct with its defaults. Pass `sizeof` it as `size`."
        yield line


def marked_up(comment: re.Match[str]) -> str:
    """Keeps Doxygen from linking plain words such as "Points" to types, and links the names of the manual's pages."""
    text = re.sub(r"`[^`]*`|(?<= )([A-Z][a-z]+)\b", lambda word: f"%{word[0]}" if word[1] else word[0], comment[0])
    return re.sub(r"docs/([\w-]+)\.md", r'<a href="../\1.html">\g<0></a>', text)


def filtered(header: Path) -> str:
    lines = header.read_text().splitlines()
    text = "\n".join(with_twins(lines) if header.suffix == ".h" else with_group_notes(lines))
    text = re.sub(r"///<? \S.*", marked_up, text)
    # Attributes tell a reader nothing, and Doxygen 1.9.1 cannot parse constraints.
    text = re.sub(r"\[\[gnu::abi_tag\S+ |KITH_API |KITH_HOST_DEVICE KITH_INLINE |  requires\(.*", "", text)
    # Users call `kith::sum`, whichever compiler made it.
    text = re.sub(r"inline namespace KITH_COMPILED_BY \{|\}  // namespace KITH_COMPILED_BY", "", text)
    # Markdown wants four spaces before a block of code.
    return re.sub(r"^///   ", "///     ", text, flags=re.MULTILINE)


if __name__ == "__main__":
    print(filtered(Path(sys.argv[1])))
