"""An OIDC issuer on loopback."""

import json
import secrets
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import jwt
from cryptography.hazmat.primitives.asymmetric import ec, rsa

AUDIENCE = "our-game"


class MockIssuer:
    """`path` ends the issuer's name. While `status` is not 200, every request gets that."""

    def __init__(self, path=""):
        self.keys, self.status, self.fetches = {}, 200, 0
        issuer = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                body = issuer._document(self.path)
                self.send_response(issuer.status if body else 404)
                self.end_headers()
                self.wfile.write(json.dumps(body).encode())

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._origin = f"http://127.0.0.1:{self._server.server_port}"
        self._discovery = f"{path.rstrip('/')}/.well-known/openid-configuration"
        self.url, self.jwks_url = self._origin + path, f"{self._origin}/keys"
        self.settings = {"jwt_issuer": self.url, "jwt_audience": AUDIENCE}
        self.add_key()

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def _document(self, path):
        if path == self._discovery:
            return {"issuer": self.url, "jwks_uri": self.jwks_url}
        if path != "/keys":
            return None
        self.fetches += 1
        return {
            "keys": [
                jwt.get_algorithm_by_name(algorithm).to_jwk(key.public_key(), as_dict=True)
                | {"kid": id, "alg": algorithm, "use": "sig"}
                for id, (algorithm, key) in self.keys.items()
            ]
        }

    def add_key(self, algorithm="ES256"):
        """Tokens are signed with the newest."""
        is_rsa = algorithm == "RS256"
        key = (
            rsa.generate_private_key(65537, 2048)
            if is_rsa
            else ec.generate_private_key(ec.SECP256R1())
        )
        self.keys[secrets.token_hex(8)] = algorithm, key

    def token(self, sub, **claims):
        """A claim that is None is left out."""
        id, (algorithm, key) = list(self.keys.items())[-1]
        now = int(time.time())
        usual = {"iss": self.url, "aud": AUDIENCE, "sub": sub, "iat": now, "exp": now + 3600}
        payload = {name: value for name, value in (usual | claims).items() if value is not None}
        signer = jwt.Key.load(key, algorithm)
        return jwt.PyJWS().encode(json.dumps(payload).encode(), signer, algorithm, {"kid": id})
