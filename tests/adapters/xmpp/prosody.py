"""A real Prosody on loopback, with a certificate from a test authority."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.programs import certify
from tests.servers import free_port

PASSWORD = "correct horse"
ACCOUNTS = ("backtalk", "mod", "ann", "bob", "cy", "eve")
CONFIG = """
run_as_root = {root}
data_path = "{folder}/data"; certificates = "{folder}"; log = {{ info = "{folder}/prosody.log" }}
interfaces = {{ "127.0.0.1" }}; c2s_ports = {{ {port} }}; s2s_ports = {{ }}
http_ports = {{ }}; https_interfaces = {{ "127.0.0.1" }}; https_ports = {{ {web_port} }}
https_ssl = {{ certificate = "{folder}/localhost.crt", key = "{folder}/localhost.key" }}
network_settings = {{ nagle = false }}
plugin_paths = {{ "{plugins}" }}
modules_enabled = {{ "roster", "saslauth", "disco", "ping", "trouble", {modules} }}
modules_disabled = {{ "s2s", "s2s_auth_certs" }}
authentication = "internal_plain"; c2s_require_encryption = false; allow_unencrypted_plain_auth = true
VirtualHost "localhost"
VirtualHost "elsewhere.localhost"
    ssl = {{ certificate = "{folder}/localhost.crt", key = "{folder}/localhost.key" }}
Component "rooms.localhost" "muc"
    modules_enabled = {{ "muc_mam", "trouble" }}; muc_room_locking = false; muc_room_default_persistent = true
Component "old.localhost" "muc"
    muc_occupant_id = false; muc_room_locking = false
"""
UPLOADS = """
Component "upload.localhost" "http_file_share"
    http_host = "localhost"; http_file_share_size_limit = 1000000
    http_file_share_allowed_file_types = { "image/*", "text/*" }
"""


class Prosody:
    """`rooms.localhost` gives out occupant ids and stanza ids, and `old.localhost` gives out neither."""

    def __init__(self, folder, modules=("tls", "smacks", "mam"), uploads=UPLOADS):
        if not (shutil.which("prosody") and shutil.which("openssl") and find_spec("slixmpp")):
            pytest.skip("the XMPP tests need prosody and openssl on PATH, and the xmpp extra")
        self.folder, self.port, self.authority = folder, free_port(), folder / "authority.crt"
        accounts = folder / "data/localhost/accounts"
        accounts.mkdir(parents=True)
        for name in ACCOUNTS:
            (accounts / f"{name}.dat").write_text(f'return {{ password = "{PASSWORD}" }}')
        root = str(os.getuid() == 0).lower()
        config = CONFIG.format(
            folder=folder,
            port=self.port,
            web_port=free_port(),
            root=root,
            plugins=Path(__file__).parent,
            modules=", ".join(map(repr, modules)),
        )
        (folder / "prosody.cfg.lua").write_text(config + uploads)
        certify(folder, "authority", "-addext keyUsage=critical,keyCertSign")
        issued = "-CA authority.crt -CAkey authority.key -addext basicConstraints=CA:FALSE"
        certify(folder, "localhost", f"{issued} -addext subjectAltName=DNS:localhost")

    def environment(self, *rooms):
        """What an operator would set to run the bot against this server."""
        return {
            "BACKTALK_XMPP_JID": "backtalk@localhost",
            "BACKTALK_XMPP_PASSWORD": PASSWORD,
            "BACKTALK_XMPP_ROOMS": ",".join(rooms),
            "BACKTALK_XMPP_SERVER": f"127.0.0.1:{self.port}",
            "SSL_CERT_FILE": str(self.authority),
        }

    @contextmanager
    def archives_refusing(self, condition="resource-constraint"):
        (flag := self.folder / "data/refusal").write_text(condition)
        try:
            yield
        finally:
            flag.unlink()

    def start(self):
        command = ["prosody", "--config", self.folder / "prosody.cfg.lua", "-F"]
        self._process = subprocess.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL)
        deadline = time.monotonic() + 60
        while self._process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return
            time.sleep(0.02)
        self.kill()
        raise RuntimeError(f"Prosody did not start: see {self.folder}")

    def kill(self):
        self._process.kill()
        self._process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()


@pytest.fixture(scope="session")
def prosody(tmp_path_factory):
    with Prosody(tmp_path_factory.mktemp("prosody")) as server:
        yield server
