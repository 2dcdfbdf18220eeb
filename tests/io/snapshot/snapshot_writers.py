"""Writes particles in each input format, following the formats' descriptions and sharing nothing with Kith."""

import struct

import numpy as np

BOX = 100.0
TABLE_MASS = 2.5  # of type 1, wherever a format has a table of masses


def particles(counts, seed=0):
    """For each type, its fields. Values are exact in float32."""
    random = np.random.default_rng(seed)

    def floats(*shape):
        return random.uniform(1, BOX, shape).astype("f4").astype("f8")

    return {
        kind: {
            "positions": floats(count, 3),
            "velocities": floats(count, 3),
            "ids": random.integers(0, 2**32, count),
            "masses": np.full(count, TABLE_MASS) if kind == 1 else floats(count),
            "potentials": -floats(count),
        }
        for kind, count in counts.items()
    }


def joined(pieces, field, types=range(16)):
    """A field in Kith's order: types in turn, each through all the pieces."""
    return np.concatenate([piece[kind][field] for kind in types for piece in pieces if kind in piece])


def counts_of(piece):
    return [len(piece[kind]["positions"]) if kind in piece else 0 for kind in range(6)]


def gadget_header(order, counts, files=1, totals=(0,) * 6, high_words=(0,) * 6, time=0.25):
    masses = [0, TABLE_MASS, 0, 0, 0, 0]
    values = [*counts, *masses, time, 1 / time - 1, 0, 0, *totals, 0, files, BOX, 0.3, 0.7, 0.68, 0, 0, *high_words]
    return struct.pack(order + "6I6d2d2i6I2i4d2i6I", *values).ljust(256, b"\0")


def write_gadget_binary(path, piece, order="<", labelled=False, real="f4", integer="u4", more=None, **header):
    """`more` gives further blocks by label, each as a field and the types that have it."""

    def record(payload):
        marker = struct.pack(order + "I", len(payload))
        return marker + payload + marker

    def block(field, dtype, types=range(6)):
        return b"".join(piece[kind][field].astype(order + dtype).tobytes() for kind in types if kind in piece)

    blocks = {
        "POS ": block("positions", real),
        "VEL ": block("velocities", real),
        "ID  ": block("ids", integer),
        "MASS": block("masses", real, [0, 2, 3, 4, 5]),
        "U   ": block("masses", real, [0]),
        "POT ": block("potentials", real),
    }
    blocks |= {label: block(field, real, types) for label, (field, types) in (more or {}).items()}
    labels = reversed(blocks) if labelled else blocks  # format 2 promises no order
    blocks = {"HEAD": gadget_header(order, counts_of(piece), **header)} | {label: blocks[label] for label in labels}
    with open(path, "wb") as file:
        for label, payload in blocks.items():
            if payload and labelled:
                file.write(record(label.encode() + struct.pack(order + "I", len(payload) + 8)))
            file.write(record(payload) if payload else b"")


def write_tipsy(path, piece, order=">", padding=b"\xde\xad\xbe\xef", positions="f4", velocities="f4"):
    gas, dark, _, _, stars, _ = counts_of(piece)
    with open(path, "wb") as file:
        file.write(struct.pack(order + "d5i", 0.5, gas + dark + stars, 3, gas, dark, stars) + padding)
        for kind, count, extras in ((0, gas, 4), (1, dark, 1), (4, stars, 3)):
            layout = [("masses", "f4", ()), ("positions", positions, 3), ("velocities", velocities, 3)]
            layout += [("extras", "f4", (extras,)), ("potentials", "f4", ())]
            records = np.zeros(count, [(name, order + dtype, shape) for name, dtype, shape in layout])
            for name in piece.get(kind, {}).keys() - {"ids"}:
                records[name] = piece[kind][name]
            file.write(records.tobytes())


def write_ply(path, points, encoding, real="float", faces_first=False):
    order = ">" if encoding == "binary_big_endian" else "<"
    code = {"float": "f", "double": "d", "short": "h"}[real]
    properties = f"property uchar red\nproperty {real} z\nproperty {real} x\nproperty {real} y\n"
    vertices = (f"element vertex {len(points)}\n{properties}", [("B" + 3 * code, 7, z, x, y) for x, y, z in points])
    faces = ("element face 2\nproperty list uchar int vertex_indices\n", [("B3i", 3, 0, 1, 2), ("B4i", 4, 0, 1, 2, 3)])
    elements = [faces, vertices] if faces_first else [vertices, faces]
    with open(path, "wb") as file:
        file.write(f"ply\nformat {encoding} 1.0\ncomment a test\n{elements[0][0]}{elements[1][0]}end_header\n".encode())
        for layout, *values in elements[0][1] + elements[1][1]:
            text = " ".join(map(str, values)) + "\n"
            file.write(text.encode() if encoding == "ascii" else struct.pack(order + layout, *values))
