import pytest

from tests.clients.conformance.projects import PROJECTS


@pytest.fixture(scope="module")
def projects(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clients")
    return {kind.name: kind(folder) for kind in PROJECTS}
