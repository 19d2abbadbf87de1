"""A program that downloads a model and converts it. If it cannot, it prints one sentence and fails.

It runs in a process of its own, so that the bot carries neither its libraries nor its memory.
"""

import re
import shutil
import sys
from pathlib import Path

import numpy as np
from filelock import FileLock
from huggingface_hub import snapshot_download
from huggingface_hub.errors import HfHubHTTPError, HFValidationError

from backtalk.errors import BacktalkError
from backtalk.guide import converted, llama
from backtalk.guide.checkpoint import Checkpoint
from backtalk.guide.config import Config, DamagedError
from backtalk.guide.graph import Graph


def prepare(name_or_folder: str) -> None:
    target = converted.folder_for(name_or_folder)
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.with_suffix(".lock")):
        if converted.is_ready(name_or_folder):  # Another process got here first.
            return
        local = converted.local_folder(name_or_folder)
        checkpoint = Checkpoint(local) if local else download(name_or_folder)
        print(f"Converting {name_or_folder} into {target}, once...", file=sys.stderr)
        # Files are replaced and never overwritten, since a running bot may have them open.
        shutil.rmtree(target, ignore_errors=True)
        target.mkdir()
        convert(checkpoint, target)
        converted.seal(name_or_folder)


def convert(checkpoint: Checkpoint, target: Path) -> None:
    config = checkpoint.config
    (target / converted.CONFIG).write_text(config.model_dump_json())
    checkpoint.tokenizer.save(str(target / converted.TOKENIZER), pretty=False)
    with (target / converted.EMBEDDINGS).open("wb") as file:
        for part in llama.vocabulary_parts(checkpoint):
            rows = checkpoint.tensor(llama.EMBEDDINGS, config.vocab_size, config.hidden_size, rows=part)
            file.write(rows.astype(np.float16).tobytes())
    with (target / converted.WEIGHTS).open("wb") as file:
        graph = Graph(file, converted.WEIGHTS)
        outputs = llama.Llama(checkpoint, graph).build()
    (target / converted.GRAPH).write_bytes(graph.finish(outputs).SerializeToString())


def download(name: str) -> Checkpoint:
    try:
        # The configuration comes first, so that an unsupported model is refused before its weights come.
        Config.read(_fetch(name, "config.json") / "config.json")
        folder = _fetch(name, "config.json", "tokenizer.json", "model.safetensors", "model-*.safetensors")
        for path in folder.glob("*.safetensors"):
            expected = path.resolve().name  # The hub's cache names a large file by its SHA-256.
            if re.fullmatch("[0-9a-f]{64}", expected) and converted.digest(path) != expected:
                raise DamagedError(path)
        return Checkpoint(folder)
    except DamagedError as error:
        if not error.path.exists():
            raise BacktalkError(f"The guide cannot run {name}, which has no {error.path.name}.") from None
        error.path.resolve().unlink()
        error.path.unlink(missing_ok=True)
        raise BacktalkError(f"The download of {name} was damaged: start again to fetch it anew.") from None


def _fetch(name: str, *patterns: str) -> Path:
    try:
        return Path(snapshot_download(name, allow_patterns=list(patterns)))
    except Exception as error:  # Failures of the network come as its HTTP library's own types.
        cause = error.__cause__ if isinstance(error.__cause__, HfHubHTTPError) else error
        refused = isinstance(cause, HfHubHTTPError) and cause.response.status_code in (401, 403, 404)
        if refused or isinstance(error, HFValidationError):
            raise BacktalkError(
                f"The guide {name!r} is neither a folder nor a model that the Hugging Face hub lets you have."
            ) from None
        if isinstance(error, OSError) and error.filename:
            raise
        reason = error.strerror if isinstance(error, OSError) else None
        raise BacktalkError(
            f"The guide {name} could not be downloaded: {reason or 'the Hugging Face hub cannot be reached'}."
        ) from None


if __name__ == "__main__":
    try:
        prepare(sys.argv[1])
    except BacktalkError as refusal:
        print(refusal)
    except OSError as failure:
        print(f"The guide could not use {failure.filename or 'the cache folder'}: {failure.strerror}.")
    except KeyboardInterrupt:
        pass
    else:
        sys.exit(0)
    sys.exit(1)
