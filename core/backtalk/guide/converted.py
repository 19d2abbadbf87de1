"""Where converted models are kept, and whether one is whole."""

import hashlib
from pathlib import Path

from platformdirs import user_cache_path

FORMAT = 1  # Raise it when the conversion changes, so that models are converted again.
CONFIG, TOKENIZER = "config.json", "tokenizer.json"
GRAPH, WEIGHTS, EMBEDDINGS = "graph.onnx", "weights.bin", "embeddings.bin"
CHECKSUM = "checksum"


def local_folder(name_or_folder: str) -> Path | None:
    path = Path(name_or_folder).expanduser()
    return path.resolve() if path.is_dir() else None


def folder_for(name_or_folder: str) -> Path:
    """The folder for a model's conversion. A local model gets a new one when its files change."""
    identity = [FORMAT, name_or_folder]
    if local := local_folder(name_or_folder):
        files = sorted([*local.glob("*.json"), *local.glob("*.safetensors")])
        identity = [FORMAT, *((str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files)]
    return user_cache_path("backtalk") / "guide" / hashlib.sha256(repr(identity).encode()).hexdigest()[:16]


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def seal(folder: Path) -> None:
    """Mark a conversion as finished."""
    (folder / CHECKSUM).write_bytes(_checksum(folder))


def is_whole(folder: Path) -> bool:
    try:
        return (folder / CHECKSUM).read_bytes() == _checksum(folder)
    except OSError:
        return False


def _checksum(folder: Path) -> bytes:
    return "".join(digest(folder / name) for name in (CONFIG, TOKENIZER, GRAPH, WEIGHTS, EMBEDDINGS)).encode()
