"""SciPy's own installed tests of its KDTree, run against Kith's. docs/scipy.md lists those that fail, and why."""

import fnmatch
import os
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import kith
import numpy as np
import pytest
import scipy.spatial
from settings import ROOT

pytestmark = pytest.mark.gpu

# What a failure must say, and the tests or classes that must fail so.
FAILURES = {
    "only the Euclidean distance": [
        *("test_points_near_l1", "test_points_near_linf", "Test_*_l1_*", "Test_*_linf_*", "Test_*_largep_*"),
        *("test_kdtree_box", "test_kdtree_box_0boxsize"),
    ],
    "not a k-d tree": ["test_ckdtree_view", "test_kdtree_tree_access"],
    "no attribute 'node'": ["test_kdtree_comparisons"],
    "no attribute '_build_weights'": ["test_kdtree_weights"],
    "assert 33 == 3": ["test_kdtree_duplicated_inputs"],
    "Items are not equal": ["test_query_pairs_eps"],
    "DID NOT RAISE": ["test_ckdtree_parallel"],
}
FAILURES_FROM_1_18 = {
    "no nodes to walk": ["test_multithreaded_tree_access"],
    "DID NOT RAISE AttributeError": ["test_immutable"],
    "assert None is array": ["test_kdtree_attributes"],
}


def run_suite(folder):
    """Each test's class, its name, and what it failed with or None."""
    suite = Path(scipy.spatial.__file__).parent / "tests/test_kdtree.py"
    if not suite.exists():
        pytest.skip("this SciPy was installed without its tests")
    paths = (Path(kith.__file__).parents[1], ROOT / "tests", ROOT / "tests/bindings")
    options = ["-c", os.devnull, "--noconftest", "-p", "no:cacheprovider", "-p", "kith_as_scipy", "--tb=no"]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *options, f"--rootdir={suite.parent}", "--junitxml=report.xml", suite],
        cwd=folder,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, paths))},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == pytest.ExitCode.TESTS_FAILED, done.stdout + done.stderr
    for case in ElementTree.parse(folder / "report.xml").iter("testcase"):
        failure = next((each.get("message") for each in case if each.tag in ("failure", "error")), None)
        yield case.get("classname").rpartition(".")[2], case.get("name").partition("[")[0], failure


def test_scipys_tests_pass_but_for_those_that_are_listed(tmp_path):
    failures = FAILURES | (FAILURES_FROM_1_18 if np.lib.NumpyVersion(scipy.__version__) >= "1.18.0" else {})
    passed, seen, surprises = 0, set(), []
    for group, name, failure in run_suite(tmp_path):
        listed = [
            (pattern, message)
            for message, patterns in failures.items()
            for pattern in patterns
            if fnmatch.filter((group, name), pattern)
        ]
        seen.update(pattern for pattern, _ in listed)
        passed += failure is None
        if not (failure and listed[0][1] in failure if listed else failure is None):
            surprises.append(f"{group}.{name}: {failure or 'passed'}")
    assert surprises == []
    assert seen == {pattern for patterns in failures.values() for pattern in patterns}
    assert passed > 170


def test_the_manual_lists_the_same_failures():
    section = (ROOT / "docs/scipy.md").read_text().partition("### SciPy's own tests")[2].partition("\n#")[0]
    listed = re.findall(r"`([Tt]est_[\w*]+)`", section)
    assert sorted(listed) == sorted(
        pattern for patterns in (FAILURES | FAILURES_FROM_1_18).values() for pattern in patterns
    )
