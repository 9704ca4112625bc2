"""Checks JWTs against the keys that the issuer of `--jwt-issuer` publishes."""

import asyncio
import time
from typing import Any

import jwt
import msgspec

from matchbus import Refused
from matchbus.logs import log
from matchbus.settings import Settings
from matchbus.sign_in import VerifiedUser
from matchbus_services import http

ALGORITHMS = {
    "EdDSA",
    *(kind + bits for kind in ("RS", "PS", "ES") for bits in ("256", "384", "512")),
}
"""None has a shared secret, which anyone could sign with once it is published."""
KEY_SECONDS = 300
"""A key that the issuer has withdrawn is trusted no longer than this."""
FETCH_GAP_SECONDS = 1
"""Made-up key ids cannot make us ask the issuer more often."""
TIMEOUT_SECONDS = 2
LEEWAY_SECONDS = 30
"""For an issuer whose clock is ahead. Expiry has none."""
NAME_CLAIMS = ("preferred_username", "name", "nickname", "user_name", "full_name")


class _Discovery(msgspec.Struct):
    jwks_uri: str


class Issuer:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._audiences = [each.strip() for each in settings.jwt_audience.split(",")]
        self._keys: list[jwt.PyJWK] = []
        self._fresh_until = self._next_fetch = 0.0
        self._fetching: asyncio.Task[bool] | None = None

    async def verify(self, token: str) -> VerifiedUser:
        """Raises Refused."""
        issuer = self._settings.jwt_issuer
        try:
            claims = jwt.decode(
                token,
                await self._key_for(jwt.get_unverified_header(token)),
                issuer=issuer,
                audience=self._audiences,
                leeway=LEEWAY_SECONDS,
                options={"require": ["exp", "sub"]},
            )
            if float(claims["exp"]) <= time.time():
                raise jwt.ExpiredSignatureError("Signature has expired")
            user = {"issuer": issuer, "subject": claims["sub"], "name": _name_in(claims)}
            return msgspec.convert(user, VerifiedUser)
        except (jwt.PyJWTError, ValueError, OverflowError, RecursionError) as error:
            raise Refused("bad_credentials", f"That `token` is not valid: {error}"[:200]) from None

    async def _key_for(self, header: dict[str, Any]) -> jwt.PyJWK:
        """The key decides the algorithm, and `jwt.decode` refuses a token that names another."""
        if str(header.get("alg")) not in ALGORITHMS:
            raise jwt.InvalidAlgorithmError("Its algorithm is not allowed")
        if time.monotonic() > self._fresh_until or not self._find(header):
            self._fetching = self._fetching or asyncio.create_task(self._refresh())
            if not await asyncio.shield(self._fetching):
                raise Refused("unavailable", "The sign-in service is not answering.")
        if key := self._find(header):
            return key
        raise jwt.InvalidKeyError("The issuer has no such key")

    def _find(self, header: dict[str, Any]) -> jwt.PyJWK | None:
        return next((key for key in self._keys if header.get("kid") in (key.key_id, None)), None)

    async def _refresh(self) -> bool:
        await asyncio.sleep(max(0, self._next_fetch - time.monotonic()))
        try:
            self._keys = await asyncio.to_thread(self._fetch_keys)
            self._fresh_until = time.monotonic() + KEY_SECONDS
            return True
        except (http.RequestFailed, jwt.PyJWTError, ValueError) as error:
            log.warning("token issuer failed", error=str(error))
            return False
        finally:
            self._fetching, self._next_fetch = None, time.monotonic() + FETCH_GAP_SECONDS

    def _fetch_keys(self) -> list[jwt.PyJWK]:
        discovery = f"{self._settings.jwt_issuer.rstrip('/')}/.well-known/openid-configuration"
        url = self._settings.jwks_url or _get(discovery, _Discovery).jwks_uri
        return [
            key
            for key in jwt.PyJWKSet.from_dict(_get(url, dict[str, Any])).keys
            if key.algorithm_name in ALGORITHMS and key.public_key_use in ("sig", None)
        ]


def _get(url: str, kind: Any) -> Any:
    return msgspec.json.decode(http.get(url, TIMEOUT_SECONDS).require_success(), type=kind)


def _name_in(claims: dict[str, Any]) -> str:
    """Supabase keeps names in `user_metadata`. Auth0's `name` is often an email address."""
    places = [place for place in (claims, claims.get("user_metadata")) if isinstance(place, dict)]
    names = (place.get(claim) for place in places for claim in NAME_CLAIMS)
    return next((name for name in names if isinstance(name, str) and name and "@" not in name), "")
