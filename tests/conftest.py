import gc
import itertools
import os
import resource

import pytest
from hypothesis import settings

from matchbus_client import Client
from matchbus_services.profiles import child, processes
from tests.support.logs import check_after_test
from tests.support.stack import Stack
from tests.support.tally import GAMES
from tests.support.webhook import Webhook

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# macOS allows 256 open files by default, and a test may hold hundreds of sockets.
_soft, _hard = resource.getrlimit(resource.RLIMIT_NOFILE)
resource.setrlimit(resource.RLIMIT_NOFILE, (max(_soft, min(4096, _hard)), _hard))

# As in a server. By default the collector would take a tenth of this process's time.
gc.set_threshold(20_000, 20, 20)

FOLDERS_WITH_A_SERVER = ("tests/gateway/blokus", "tests/services/api", "tests/services/profiles")
"""The files of each run in one process, or every process would start that server anew."""

_names = (f"guest{number}" for number in itertools.count(1))


@pytest.fixture(scope="session")
def stack():
    """Shared by every test that harms no process: two gateways, and one of each other role."""
    with Stack(gateway=2, games=GAMES) as running:
        yield running


@pytest.fixture(scope="module")
def webhook():
    with Webhook() as receiver:
        yield receiver


@pytest.fixture
async def guest():
    """`await guest(url)` gives a signed-in client, which is closed after the test."""
    clients = []

    async def connect(urls, name=None, **options):
        client = Client(urls, **options)
        clients.append(client)
        await client.open()
        await client.sign_in_guest(name or next(_names))
        return client

    yield connect
    for client in clients:
        await client.close()


@pytest.fixture
def profiles_in_process(monkeypatch):
    """For games that are not installed, which a child process could not load."""
    monkeypatch.setattr(processes, "_ask", lambda rules, *call: child.answer(rules.profiles, *call))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "visit" in item.fixturenames or item.path.parent.name in ("browser", "deploy"):
            item.add_marker("tools")
        file = item.nodeid.partition("::")[0]
        folder = file.rpartition("/")[0]
        item.add_marker(
            pytest.mark.xdist_group(folder if folder in FOLDERS_WITH_A_SERVER else file)
        )
    # The longest files go first, so that no worker is left with one at the end.
    items.sort(key=lambda item: item.path.parent.name not in ("faults", "cli"))


def pytest_collection_finish():
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    try:
        result = yield
    except BaseException:
        check_after_test(failed=True)
        raise
    check_after_test()
    return result


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown():
    try:
        return (yield)
    finally:
        check_after_test(ended=True)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
    return report
