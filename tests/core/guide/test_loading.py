"""Loading a model: from a folder or a hub, and when something is wrong."""

import hashlib
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest

from backtalk.errors import BacktalkError
from backtalk.guide import converted
from backtalk.guide.config import Config
from backtalk.guide.model import Model
from tests.core.guide.models import TINY, write_tiny_model

NAME = "made-up/tiny"
COMMIT = "1" * 40


@pytest.fixture(autouse=True)
def _own_cache_and_no_network(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
    for name in "HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_TOKEN":
        monkeypatch.delenv(name, raising=False)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{closed.getsockname()[1]}")
        yield


@pytest.fixture
def folder(tmp_path):
    return Path(write_tiny_model(tmp_path / "model", shards=2))


class Hub(BaseHTTPRequestHandler):
    """As much of the hub as its client needs to download one model."""

    def do_GET(self):
        server, path = self.server, self.path.partition("?")[0]
        server.requests.append(path)
        name, status, headers = path.rpartition("/")[2], 200, {"X-Repo-Commit": COMMIT}
        if NAME not in path:
            status, body, headers = 404, b"{}", {"X-Error-Code": "RepoNotFound"}
        elif "/resolve/" in path:
            body = server.files[name]
            headers["ETag"] = hashlib.sha256(body).hexdigest()
            if name == server.damaged:
                body = body[:-1] + bytes([body[-1] ^ 1])
        elif "/tree/" in path:
            files = server.files.items()
            tree = [{"type": "file", "path": name, "size": len(data), "oid": COMMIT} for name, data in files]
            body = json.dumps(tree).encode()
        else:
            siblings = [{"rfilename": name} for name in server.files]
            body = json.dumps({"id": NAME, "sha": COMMIT, "siblings": siblings}).encode()
        self.send_response(status)
        for header in (headers | {"Content-Length": len(body)}).items():
            self.send_header(*header)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET  # noqa: N815


@pytest.fixture
def hub(folder, monkeypatch, _own_cache_and_no_network):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.files = {path.name: path.read_bytes() for path in folder.iterdir()}
        server.files |= {"pytorch_model.bin": b"a pickle", "modeling.py": b"some code"}
        server.requests, server.damaged = [], None
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def prediction(name):
    return Model.load(str(name)).tree().add([5, 6, 7], [-1, 0, 1]).likely


def assert_refused(name, cause):
    with pytest.raises(BacktalkError, match=cause) as refusal:
        Model.load(str(name))
    assert "\n" not in str(refusal.value)


def fetched(hub):
    return {path.rpartition("/")[2] for path in hub.requests if "/resolve/" in path}


def test_a_model_is_downloaded_once_without_its_code_or_pickles(hub, folder):
    first = prediction(NAME)
    assert fetched(hub) == {path.name for path in folder.iterdir()}
    assert all(NAME in path for path in hub.requests)
    hub.requests.clear()
    np.testing.assert_array_equal(prediction(NAME), first)
    assert not hub.requests


def test_a_damaged_conversion_is_mended_with_no_network(hub):
    first = prediction(NAME)
    hub.shutdown()
    hub.server_close()
    weights = converted.folder_for(NAME) / converted.EMBEDDINGS
    weights.write_bytes(bytes(weights.stat().st_size))
    np.testing.assert_array_equal(prediction(NAME), first)


def test_a_damaged_download_is_fetched_anew_at_the_next_start(hub):
    hub.damaged = "model-00001-of-00002.safetensors"
    assert_refused(NAME, "was damaged: start again")
    hub.damaged = None
    assert Model.load(NAME).name == NAME


def test_an_unsupported_model_is_refused_before_its_weights_are_downloaded(hub):
    hub.files["config.json"] = b'{"model_type": "gpt2"}'
    assert_refused(NAME, "model_type is 'gpt2'")
    assert fetched(hub) == {"config.json"}


def test_a_model_with_only_pickles_is_refused(hub):
    hub.files = {name: data for name, data in hub.files.items() if "safetensors" not in name}
    assert_refused(NAME, "no safetensors file")
    assert fetched(hub) == {"config.json", "tokenizer.json"}


@pytest.mark.parametrize("name", ["made-up/other", "./no/such/folder", ""])
def test_a_wrong_name(hub, name):
    assert_refused(name, "neither a folder nor a model")


def test_no_network():
    assert_refused(NAME, "hub cannot be reached")


def test_a_missing_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert_refused(NAME, "extra `guide`")


def test_a_cache_that_cannot_be_written(folder, tmp_path):
    (tmp_path / "cache").write_text("a file in the way")
    assert_refused(folder, "Not a directory")


@pytest.mark.parametrize("name", ["config.json", "tokenizer.json", "model-00002-of-00002.safetensors"])
def test_a_damaged_file_in_a_folder_is_named_and_kept(folder, name):
    os.truncate(folder / name, 100)
    assert_refused(folder, f"{name} is missing or damaged")
    assert (folder / name).exists()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"rope_scaling": {"rope_type": "llama3", "factor": 32}}, "rope_type is 'llama3'"),
        ({"rope_scaling": {"type": "linear", "factor": 2}}, "type is 'linear'"),
        ({"rope_parameters": {"rope_type": "yarn"}}, "rope_type is 'yarn'"),
        ({"use_sliding_window": True}, "use_sliding_window is True"),
        ({"hidden_act": "gelu"}, "hidden_act is 'gelu'"),
        ({"head_dim": 24}, "head_dim is 24"),
        ({"vocab_size": None}, "vocab_size is missing"),
    ],
)
def test_arithmetic_that_is_not_supported_is_refused(tmp_path, change, cause):
    path = tmp_path / "config.json"
    path.write_text(json.dumps(TINY | change))
    with pytest.raises(BacktalkError, match=cause):
        Config.read(path)


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"intermediate_size": 128}, "do not fit their config"), ({"vocab_size": 200}, "more tokens than")],
)
def test_files_that_do_not_belong_together_are_refused(folder, change, cause):
    (folder / "config.json").write_text(json.dumps(TINY | change))
    assert_refused(folder, cause)


def test_a_folder_that_changed_is_converted_again_in_the_same_place(folder):
    before = prediction(folder)
    running = Model.load(str(folder))
    write_tiny_model(folder, shards=2, seed=1)
    assert not np.allclose(prediction(folder), before)
    assert len(list(converted.folder_for(str(folder)).parent.glob("*/"))) == 1
    np.testing.assert_array_equal(running.tree().add([5, 6, 7], [-1, 0, 1]).likely, before)


def test_two_starts_at_once_convert_once(folder, capfd):
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(prediction, [folder, folder])
    np.testing.assert_array_equal(first, second)
    assert capfd.readouterr().err.count("Converting") == 1


def test_a_conversion_that_was_killed_is_done_again(tmp_path):
    folder = write_tiny_model(tmp_path / "deep", num_hidden_layers=100)
    target = converted.folder_for(folder)
    with subprocess.Popen([sys.executable, "-m", "backtalk.guide.convert", folder]) as conversion:
        while not (target / converted.WEIGHTS).exists():
            with pytest.raises(subprocess.TimeoutExpired):
                conversion.wait(0.005)
        conversion.kill()
    assert conversion.returncode == -signal.SIGKILL
    assert np.exp(prediction(folder)).sum(axis=1) == pytest.approx(1, abs=1e-3)


def test_importing_the_guide_needs_nothing_of_the_extra():
    program = "import sys, backtalk.guide.model as m; print(sorted(set(m.EXTRA) & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"
