import shutil
from pathlib import Path

import pytest


@pytest.fixture
def save(tmp_path):
    def save(content, name="history"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture(params=["folder", "zip"])
def bundle(request, save, tmp_path):
    def bundle(files):
        for name, content in files.items():
            save(content, f"all/{name}")
        folder = tmp_path / "all"
        return folder if request.param == "folder" else Path(shutil.make_archive(folder, "zip", folder))

    return bundle
