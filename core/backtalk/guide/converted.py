"""Where converted models are kept, and whether one is whole."""

import hashlib
from pathlib import Path

from platformdirs import user_cache_path

FORMAT = 3  # Raise it when the conversion changes, so that models are converted again.
CONFIG, TOKENIZER = "config.json", "tokenizer.json"
GRAPH, WEIGHTS, EMBEDDINGS = "graph.onnx", "weights.bin", "embeddings.bin"
SEAL = "seal"


def local_folder(name_or_folder: str) -> Path | None:
    path = Path(name_or_folder).expanduser()
    return path.resolve() if name_or_folder and path.is_dir() else None


def folder_for(name_or_folder: str) -> Path:
    """The folder in the user's cache for a model's conversion."""
    source = repr(str(local_folder(name_or_folder) or name_or_folder))
    return user_cache_path("backtalk") / "guide" / hashlib.sha256(source.encode()).hexdigest()[:16]


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def seal(name_or_folder: str) -> None:
    """Mark a conversion as finished."""
    (folder_for(name_or_folder) / SEAL).write_bytes(_state(name_or_folder))


def is_ready(name_or_folder: str) -> bool:
    """Whether a conversion was finished, and neither it nor a local model has changed since."""
    try:
        return (folder_for(name_or_folder) / SEAL).read_bytes() == _state(name_or_folder)
    except OSError:
        return False


def _state(name_or_folder: str) -> bytes:
    folder, local = folder_for(name_or_folder), local_folder(name_or_folder)
    sources = sorted([*local.glob("*.json"), *local.glob("*.safetensors")]) if local else []
    versions = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in sources]
    digests = [digest(folder / name) for name in (CONFIG, TOKENIZER, GRAPH, WEIGHTS, EMBEDDINGS)]
    return repr((FORMAT, versions, digests)).encode()
