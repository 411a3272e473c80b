import contextlib

import pytest

from scratch_root import ScratchRoot, stage_build


@pytest.fixture(scope="session")
def tree(tmp_path_factory):
    """What `meson install` lays down below the prefix. No test may change it."""
    return stage_build(tmp_path_factory.mktemp("destdir"))


@pytest.fixture
def offline(tmp_path):
    with contextlib.closing(ScratchRoot(tmp_path)) as root:
        yield root


@pytest.fixture
def online(tmp_path):
    """With the machine's network, for Debian's archive."""
    with contextlib.closing(ScratchRoot(tmp_path, network=True)) as root:
        yield root


@pytest.fixture
def installed(offline, tree):
    """Where the package would put it."""
    offline.install_tree(tree, "/usr")
    return offline
