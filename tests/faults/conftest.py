import pytest

_WITH_ASSERTS = ("game_faults", "process_faults", "redis_faults", "leaks", "restart")
pytest.register_assert_rewrite(*(f"tests.faults.{module}" for module in _WITH_ASSERTS))
