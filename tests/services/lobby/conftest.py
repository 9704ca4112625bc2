import pytest
import structlog

from tests.services.lobby.model import Model


@pytest.fixture
def model_class():
    return Model


@pytest.fixture
def model(model_class, monkeypatch):
    made = model_class()
    monkeypatch.setattr("secrets.token_hex", lambda size: made.random.randbytes(size).hex())
    with structlog.testing.capture_logs() as lines:
        yield made
    assert [line for line in lines if line["log_level"] == "error"] == []
