"""Reading catalogues."""

from . import _core
from ._context import context_for
from ._haloes import Haloes
from ._read import Path, encoded
from ._turns import Comm, collective


@collective
def read_catalogue(path: Path, comm: Comm | None = None, *, members: bool = True) -> Haloes:
    """Reads a catalogue of Kith's, of any format version, or of Gadget's. Collective: each rank reads an equal share.

    Args:
        path: An HDF5 file, any of its pieces, their stem, or a folder that holds one catalogue.
        comm: An mpi4py communicator, or one of `ThreadRanks`. By default, this process alone.
        members: Reads the member list and each particle's group, which are far larger than the tables.

    Returns:
        This rank's block of the catalogue. An array that the file lacks is None.
    """
    context = context_for(comm, "auto", None)
    with context._turn.of("read_catalogue"):
        context._turn.meet(f" with members={bool(members)}")
        return Haloes._of(_core.read_catalogue(context._core, encoded(path), bool(members)), context)
