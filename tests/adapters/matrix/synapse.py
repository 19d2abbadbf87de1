"""A real Synapse on loopback, which talks to no other server, and made-up people who use it."""

import hmac
import json
import subprocess
import sys
import time
from contextlib import closing
from http.client import HTTPConnection
from importlib.util import find_spec
from secrets import token_hex
from urllib.parse import quote, urlencode

import pytest

from tests.servers import free_port

PASSWORD = "a-test-password"
SHARED_SECRET = "test-secret"
UNLIMITED = {"per_second": 10_000, "burst_count": 10_000}
ENCRYPTION = {"type": "m.room.encryption", "state_key": "", "content": {"algorithm": "m.megolm.v1.aes-sha2"}}


class SynapseError(Exception):
    pass


class Synapse:
    def __init__(self, folder):
        self.folder = folder
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        config, log = self.folder / "homeserver.yaml", self.folder / "homeserver.log"
        config.write_text(json.dumps(self._config()))
        (self.folder / "log.yaml").write_text(json.dumps({"version": 1, "root": {"level": "ERROR"}}))
        with log.open("wb") as output:
            command = [sys.executable, "-m", "synapse.app.homeserver", "-c", config]
            self._process = subprocess.Popen(command, cwd=self.folder, stdout=output, stderr=output)
        deadline = time.monotonic() + 100
        while not self._answers():
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.__exit__()
                raise RuntimeError(f"Synapse did not start:\n{log.read_text()}")
            time.sleep(0.05)
        self.admin = self.register("admin", admin=True)
        self.mod, self.ann, self.bob = (self.register(name) for name in ("mod", "ann", "bob"))
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()

    def call(self, method, path, body=None, token="", **query):
        path = path if path.startswith("/") else f"/_matrix/client/v3/{path}"
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            sent = json.dumps(body) if isinstance(body, dict) else body
            connection.request(method, f"{quote(path)}?{urlencode(query)}", sent, headers)
            response = connection.getresponse()
            answer = response.read()
        if response.status != 200:
            raise SynapseError(json.loads(answer))
        return answer if "/media/download/" in path else json.loads(answer)

    def register(self, name, admin=False):
        """A new account, whose display name is `name`."""
        path, user = "/_synapse/admin/v1/register", f"{name}-{token_hex(4)}"
        nonce = self.call("GET", path)["nonce"]
        signed = "\0".join([nonce, user, PASSWORD, "admin" if admin else "notadmin"])
        mac = hmac.new(SHARED_SECRET.encode(), signed.encode(), "sha1").hexdigest()
        account = {"username": user, "displayname": name, "password": PASSWORD, "admin": admin}
        return Person(self, self.call("POST", path, account | {"nonce": nonce, "mac": mac}))

    def _answers(self):
        try:
            return self.call("GET", "/_matrix/client/versions")
        except OSError:
            return False

    def _config(self):
        listener = {"port": self.port, "bind_addresses": ["127.0.0.1"], "type": "http"}
        limits = ["message", "registration", "room_creation", "joins_per_room", "key_requests"]
        return {f"rc_{name}": UNLIMITED for name in limits} | {
            "rc_login": dict.fromkeys(["address", "account", "failed_attempts"], UNLIMITED),
            "rc_joins": dict.fromkeys(["local", "remote"], UNLIMITED),
            "rc_invites": dict.fromkeys(["per_room", "per_user", "per_issuer"], UNLIMITED),
            "server_name": "localhost",
            "listeners": [listener | {"resources": [{"names": ["client", "media"]}]}],
            "database": {"name": "sqlite3", "args": {"database": ":memory:"}},
            "media_store_path": str(self.folder / "media"),
            "max_upload_size": "1M",
            "log_config": str(self.folder / "log.yaml"),
            "signing_key": f"ed25519 a_test {'A' * 43}",
            "macaroon_secret_key": "test",
            "form_secret": "test",
            "registration_shared_secret": SHARED_SECRET,
            "report_stats": False,
            "trusted_key_servers": [],
            "federation_domain_whitelist": [],
            "send_federation": False,
            "presence": {"enabled": False},
            "experimental_features": {"msc4293_enabled": True},
            "server_notices": {"system_mxid_localpart": "notices"},
            "bcrypt_rounds": 4,
            "caches": {"sync_response_cache_duration": 0},
            "refreshable_access_token_lifetime": "2s",
        }


class Person:
    """A client that sends exactly what it is told to, unencrypted."""

    def __init__(self, synapse, login):
        self.synapse = synapse
        self.id, self.device, self.token = login["user_id"], login["device_id"], login["access_token"]

    def call(self, method, path, body=None, **query):
        return self.synapse.call(method, path, body, self.token, **query)

    def log_in(self, **options):
        identifier = {"type": "m.id.user", "user": self.id}
        request = {"type": "m.login.password", "identifier": identifier, "password": PASSWORD}
        return Person(self.synapse, self.synapse.call("POST", "login", request | options))

    def create_room(self, *guests, **options):
        room = self.call("POST", "createRoom", {"preset": "public_chat"} | options)["room_id"]
        for guest in guests:
            guest.join(room)
        return room

    def join(self, room):
        self.call("POST", f"join/{room}", {})

    def invite(self, room, person):
        self.call("POST", f"rooms/{room}/invite", {"user_id": person.id})

    def kick(self, room, person):
        self.call("POST", f"rooms/{room}/kick", {"user_id": person.id})

    def state(self, room, kind, key=""):
        return self.call("GET", f"rooms/{room}/state/{kind}/{key}")

    def leave(self, room):
        self.call("POST", f"rooms/{room}/leave", {})

    def set_state(self, room, kind, content, key=""):
        self.call("PUT", f"rooms/{room}/state/{kind}/{key}", content)

    def send(self, room, content, kind="m.room.message"):
        return self.call("PUT", f"rooms/{room}/send/{kind}/{token_hex(8)}", content)["event_id"]

    def say(self, room, text, extra=None):
        return self.send(room, {"msgtype": "m.text", "body": text} | (extra or {}))

    def edit(self, room, event, text):
        return self.send(room, edit_of(event, text))

    def react(self, room, event, key, extra=None):
        relation = {"rel_type": "m.annotation", "event_id": event, "key": key}
        return self.send(room, {"m.relates_to": relation} | (extra or {}), "m.reaction")

    def redact(self, room, event):
        return self.call("PUT", f"rooms/{room}/redact/{event}/{token_hex(8)}", {})["event_id"]

    def upload(self, data):
        return self.call("POST", "/_matrix/media/v3/upload", data)["content_uri"]

    def download(self, address):
        return self.call("GET", f"/_matrix/client/v1/media/download/{address.removeprefix('mxc://')}")

    def events_from(self, room, sender):
        """The messages that someone has sent, encrypted or not, oldest first."""
        wanted = json.dumps({"senders": [sender.id], "types": ["m.room.message", "m.room.encrypted"]})
        return self.call("GET", f"rooms/{room}/messages", dir="b", limit=1000, filter=wanted)["chunk"][::-1]


def replying_to(event):
    return {"m.relates_to": {"m.in_reply_to": {"event_id": event}}}


def in_thread(root, latest=None):
    fallback = {"is_falling_back": True, "m.in_reply_to": {"event_id": latest or root}}
    return {"m.relates_to": {"rel_type": "m.thread", "event_id": root} | fallback}


def edit_of(event, text):
    return {
        "msgtype": "m.text",
        "body": f"* {text}",
        "m.new_content": {"msgtype": "m.text", "body": text},
        "m.relates_to": {"rel_type": "m.replace", "event_id": event},
    }


@pytest.fixture(scope="session")
def synapse(tmp_path_factory):
    if find_spec("synapse") is None:
        pytest.skip("Synapse is not installed: it has wheels for Linux only.")
    with Synapse(tmp_path_factory.mktemp("synapse")) as server:
        yield server
