"""markovify's counterpart of `backtalk import`: read a file of JSON Lines, build a model and save it."""

import json
import sys
from pathlib import Path

import markovify

if __name__ == "__main__":
    corpus, saved = map(Path, sys.argv[1:])
    with corpus.open(encoding="utf-8") as lines:
        model = markovify.NewlineText("\n".join(json.loads(line)["text"] for line in lines))
    saved.write_text(model.to_json())
