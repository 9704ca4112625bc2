import pytest

from tests.support.database import new_database, open_database


@pytest.fixture
def database(tmp_path):
    with open_database(new_database(tmp_path)) as opened:
        yield opened


@pytest.fixture(autouse=True)
def made_up_games(profiles_in_process):
    pass
