import pytest

from compat.releases import RELEASES, in_history, install
from harness import need


@pytest.fixture(scope="session", params=RELEASES)
def release(request, tmp_path_factory):
    """The Python of each release in turn."""
    commit = RELEASES[request.param]
    need(in_history(commit), f"git, and a clone whose history has {commit}")
    return install(commit, tmp_path_factory.mktemp("release"))
