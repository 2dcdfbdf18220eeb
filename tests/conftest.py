"""Puts mpi.env in the environment of every process that a test starts, and finds the sample files."""

import os

import pytest
from settings import DATA, ROOT

for line in (ROOT / "tests/mpi.env").read_text().splitlines():
    if line[:1].isupper():
        os.environ.setdefault(*line.split("=", 1))


@pytest.fixture(scope="session")
def data():
    """The folder of real sample files."""
    if not DATA.is_dir():
        pytest.skip(f"no sample data at {DATA}; set KITH_TEST_DATA")
    return DATA
