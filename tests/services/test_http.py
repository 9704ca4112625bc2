import base64
import socket
import threading
from contextlib import contextmanager, suppress
from urllib.parse import quote

import pytest

from matchbus.settings import Settings
from matchbus_services import http
from matchbus_services.jobs import posting
from tests.support.webhook import Webhook


@pytest.mark.parametrize(("password", "encoding"), [("clé", "latin-1"), ("hasło", "utf-8")])
def test_a_login_may_have_any_letters(password, encoding):
    with Webhook() as webhook:
        url = webhook.url.replace("//", f"//ada:{quote(password)}@")
        http.post(url, b"{}", {"Matchbus-Id": "m"}, seconds=10).require_success()
    ((headers, _),) = webhook.posts["m"]
    login = base64.b64decode(headers["Authorization"].removeprefix("Basic "))
    assert login.decode(encoding) == f"ada:{password}"


@contextmanager
def answering(start, drips=0):
    """The URL of a server that sends `start`, and then a byte every 10 ms."""

    def serve():
        with suppress(OSError), listener.accept()[0] as client:
            request = b""
            while not request.endswith(b"{}") and (more := client.recv(4096)):
                request += more
            client.sendall(start)
            for _ in range(drips):
                if not done.wait(0.01):
                    client.sendall(b"x")

    done = threading.Event()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        done.set()


@pytest.mark.parametrize("start", [b"HTTP/1.1 200 OK\r\nSlow: ", b"HTTP/1.1 200 OK\r\n\r\n"])
def test_an_answer_that_drips_is_given_up_in_time(start):
    with answering(start, drips=300) as url, pytest.raises(http.RequestFailed):
        http.post(url, b"{}", {}, seconds=0.15)


@pytest.mark.parametrize("header", [b"Content-Encoding: gzip", b"Transfer-Encoding: chunked"])
def test_a_webhook_that_answers_200_has_its_post_whatever_the_body(header):
    with answering(b"HTTP/1.1 200 OK\r\n%b\r\n\r\nthanks" % header) as url:
        posting._post_webhook(Settings(), url, "m", b"{}")


def test_a_failed_handshake_says_why():
    with Webhook() as plain, pytest.raises(http.RequestFailed, match=r"\[SSL"):
        http.get(plain.url.replace("http:", "https:"), seconds=10)
