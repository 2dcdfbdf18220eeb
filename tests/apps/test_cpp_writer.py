"""A C++ program, built against an installed Kith, writes the command's catalogue."""

from pathlib import Path

import galaxies
import numpy as np
import runs
from programs import build_with_cmake, pkg_config, run


def test_the_file_is_the_commands(kith, prefix):
    dark = {name: values[:1998] for name, values in galaxies.universe().types[1].items() if name != "ParticleIDs"}
    np.column_stack([dark["Coordinates"], dark["Velocities"], dark["Masses"]]).tofile(kith.folder / "particles.raw")
    build_with_cmake(prefix, Path(__file__).with_name("writer"), kith.folder / "build")
    assert run(kith.folder / "build/writer", cwd=kith.folder).count("take its options from withPhysicsOf") == 2
    assert not (kith.folder / "wrong.hdf5").exists()
    assert "-lkith_files" in pkg_config(prefix, "--libs", "kith-files")

    peculiar = {"to_cgs": 1e5, "a_scaling": 0.0}
    runs.write(kith.folder / "snap.hdf5", {1: dark}, runs.AREPO, Velocities=peculiar)
    options = ["--link-length", 0.3, "--overdensity", "200c", "--subhaloes", "--softening", 0.004]
    found = kith.json("fof", "snap.hdf5", *options, "-o", "out/")
    assert found["satellites"] == 1
    galaxies.assert_same_datasets(kith.folder / found["output"], kith.folder / found["output"].replace("out/", "run/"))
    assert kith.load("trees.hdf5", "TreeTable/Length")[0].tolist() == [4, 2]
