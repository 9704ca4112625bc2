"""JWTs, checked against an issuer on loopback."""

import asyncio
import time

import jwt
import pytest
from structlog.testing import capture_logs

from matchbus import Refused
from matchbus.node import CannotStart
from matchbus.settings import Settings
from matchbus.sign_in import VerifiedUser
from matchbus_services.auth import issuer as module
from matchbus_services.auth.tokens import TokenVerifier
from tests.support.issuer import AUDIENCE, MockIssuer

UUID = "0b9f6c1e-52d7-4a0c-9d55-6f0e5a3c7b21"
SHAPES = {
    "firebase": (
        "/our-game",
        "RS256",
        {"sub": "Xq3LmP0aZt", "user_id": "Xq3LmP0aZt", "auth_time": 1, "name": "Ada"}
        | {"firebase": {"identities": {}, "sign_in_provider": "google.com"}},
    ),
    "auth0": (
        "/",
        "RS256",
        {"sub": "google-oauth2|1077", "aud": [AUDIENCE, "https://tenant.example/userinfo"]}
        | {"azp": "client", "scope": "openid", "name": "ada@example.com", "nickname": "Ada"},
    ),
    "supabase": (
        "/auth/v1",
        "ES256",
        {"sub": UUID, "aud": "authenticated", "role": "authenticated", "aal": "aal1"}
        | {"email": "ada@example.com", "is_anonymous": False, "user_metadata": {"name": "Ada"}},
    ),
}


@pytest.fixture
def issuer(monkeypatch):
    monkeypatch.setattr(module, "FETCH_GAP_SECONDS", 0)
    with MockIssuer() as running:
        yield running


async def code(verifier, token):
    with pytest.raises(Refused) as caught:
        await verifier.verify(token)
    return caught.value.code


@pytest.mark.parametrize("shape", SHAPES)
async def test_the_tokens_of_common_issuers_are_taken(shape):
    path, algorithm, claims = SHAPES[shape]
    with MockIssuer(path) as issuer:
        issuer.add_key(algorithm)
        settings = Settings(jwt_issuer=issuer.url, jwt_audience=f"{AUDIENCE}, authenticated")
        user = await TokenVerifier(settings).verify(issuer.token(**claims))
    assert user == VerifiedUser(issuer.url, claims["sub"], "Ada")


async def test_every_claim_and_the_algorithm_are_checked(issuer):
    verifier, now = TokenVerifier(Settings(**issuer.settings)), int(time.time())
    good = issuer.token("a", iat=now + 5)
    assert (await verifier.verify(good)).subject == "a"
    claims, (key,) = jwt.decode(good, options={"verify_signature": False}), issuer.keys
    wrong = [
        *({"iss": value} for value in (issuer.url[:-1], issuer.url + "/", None, [issuer.url])),
        *({"aud": value} for value in ("other", ["other"], [], None, 1)),
        *({"exp": value} for value in (now - 1, None, "soon", [], float("nan"), float("inf"))),
        *({"sub": value} for value in ("", 7, None, "a\0", "\ud800", "a" * 256)),
        {"nbf": now + 3600},
    ]
    head, _, signature = good.split(".")
    for token in (
        *(issuer.token(**{"sub": "a"} | claim) for claim in wrong),
        jwt.encode(claims, None, "none", {"kid": key}),
        jwt.encode(claims, jwt.Key.load("s" * 32, "HS256"), "HS256", {"kid": key}),
        f"{head}.{issuer.token('b').split('.')[1]}.{signature}",
        *("", "a.b.c", "é"),
    ):
        assert await code(verifier, token) == "bad_credentials", token
    assert issuer.fetches == 1


async def test_keys_rotate_and_an_issuer_that_is_down_is_told_apart(issuer):
    verifier = TokenVerifier(Settings(**issuer.settings, jwks_url=issuer.jwks_url))
    old = issuer.token("a")
    await asyncio.gather(*(verifier.verify(old) for _ in range(20)))
    assert issuer.fetches == 1
    issuer.keys.clear()
    issuer.add_key()
    issuer.status = 503
    assert await code(verifier, issuer.token("a")) == "unavailable"
    issuer.status = 200
    assert (await verifier.verify(issuer.token("a"))).subject == "a"
    assert await code(verifier, old) == "bad_credentials"


async def test_a_withdrawn_key_is_dropped_in_time(issuer, monkeypatch):
    monkeypatch.setattr(module, "KEY_SECONDS", -1)
    verifier, old = TokenVerifier(Settings(**issuer.settings)), issuer.token("a")
    await verifier.verify(old)
    issuer.keys.clear()
    issuer.add_key()
    assert await code(verifier, old) == "bad_credentials"


def steam(token):
    kind, _, ticket = token.partition(":")
    if kind != "steam":
        return None
    if ticket == "forged":
        raise Refused("bad_credentials", "Steam does not know that ticket.")
    return VerifiedUser("steam", str(int(ticket)))


async def test_a_hook_serves_its_own_tokens_and_leaves_the_rest(issuer):
    hook = "tests.services.test_issuer:steam"
    verifier = TokenVerifier(Settings(**issuer.settings, sign_in_hook=hook))
    assert await verifier.verify("steam:76") == VerifiedUser("steam", "76")
    assert (await verifier.verify(issuer.token("76"))).issuer == issuer.url
    assert await code(verifier, "steam:forged") == "bad_credentials"
    assert await code(verifier, "steam:crash") == "unavailable"
    assert await code(TokenVerifier(Settings()), "steam:76") == "no_token_sign_in"


@pytest.mark.parametrize(
    ("path", "complaint"),
    [
        ("json:missing", "has no attribute"),
        ("json", "must name a function"),
        ("asyncio:sleep", "must not be `async`"),
        ("operator:add", r"must take \(token\)"),
    ],
)
async def test_a_hook_that_could_never_work_is_refused_at_the_start(path, complaint):
    with pytest.raises(CannotStart, match=f"--sign-in-hook.*{complaint}"):
        TokenVerifier(Settings(sign_in_hook=path))


async def test_a_hook_that_fails_is_logged_with_its_line_and_without_the_token():
    verifier = TokenVerifier(Settings(sign_in_hook="tests.services.test_issuer:steam"))
    with capture_logs() as lines:
        await code(verifier, "steam:private")
    last_line = steam.__code__.co_firstlineno + 6
    assert f"{__file__}:{last_line}" in lines[0]["at"]
    assert "private" not in str(lines)
