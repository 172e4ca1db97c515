"""The S3 client against a small server that is slow, wants a profile's key, and has no bulk delete."""

import os
import threading
import time
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from ampelopsis import UsageError
from ampelopsis.store import s3


class Handler(BaseHTTPRequestHandler):
    def do_PUT(self):
        size = int(self.headers.get("Content-Length", 0))
        self.rfile.read(size)
        time.sleep(size / 10_000_000)
        self.server.seen.append((self.command, self.path, self.headers["Authorization"]))
        self.send_response(200)
        self.send_header("ETag", '"1"')
        self.send_header("Content-Length", "0")
        self.end_headers()

    do_DELETE = do_PUT


@pytest.fixture
def endpoint(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.url = [], f"http://127.0.0.1:{server.server_port}"
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            monkeypatch.delenv(name)
        (tmp_path / "keys").write_text("[shop]\naws_access_key_id = shopkey\naws_secret_access_key = secret\n")
        (tmp_path / "config").write_text(f"[profile shop]\nregion = eu-north-1\nendpoint_url = {server.url}\n")
        monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "keys"))
        monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
        monkeypatch.setenv("AWS_PROFILE", "shop")
        # Whatever goes wrong, no client may ask a real metadata service.
        monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        monkeypatch.setenv("AWS_METADATA_ENDPOINT", server.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_a_profile_gives_keys_region_and_endpoint_and_a_delete_is_plain(endpoint):
    bucket = s3.Bucket("s3://bodies/a")
    assert bucket._store.config["endpoint"] == endpoint.url
    bucket.write("b", b"x")
    bucket.delete("b")
    assert [each[:2] for each in endpoint.seen] == [("PUT", "/bodies/a/b"), ("DELETE", "/bodies/a/b")]
    assert all("=shopkey/" in each[2] and "/eu-north-1/" in each[2] for each in endpoint.seen)


def test_a_missing_profile_is_named(endpoint, monkeypatch):
    monkeypatch.setenv("AWS_PROFILE", "shpo")
    with pytest.raises(UsageError, match="shpo"):
        s3.Bucket("s3://bodies")


def test_a_big_pack_gets_more_time_and_keys_in_variables_come_first(endpoint, monkeypatch):
    for name, value in {"ACCESS_KEY_ID": "own", "SECRET_ACCESS_KEY": "secret", "ENDPOINT_URL": endpoint.url}.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    monkeypatch.setattr(s3, "PATIENCE", timedelta(seconds=0.3))
    s3.Bucket("s3://bodies").write("big", bytes(8_000_000))
    ((_, path, signature),) = endpoint.seen
    assert (path, "=own/" in signature) == ("/bodies/big", True)
