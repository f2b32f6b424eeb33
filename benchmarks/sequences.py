"""The data sets for structured prediction, as lists of examples."""

import gzip
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

# The column, start and length of each feature, in a window of five tokens.
SPANS = {f"w{at}{n}": (0, at, n) for at, n in [*((at, 1) for at in range(5)), (1, 2), (2, 2)]}
SPANS |= {f"p{at}{n}": (1, at, n) for n in (1, 2, 3) for at in range(6 - n)}


def words(path: Path) -> tuple[list[Any], list[Any], list[Any], list[Any]]:
    """Return the OCR words of fold 1 and their letters, and then those of the other folds."""
    table = pd.read_csv(path, dtype={"pixels_hex": str})
    pixels = np.unpackbits(np.frombuffer(bytes.fromhex("".join(table.pixels_hex)), np.uint8))
    cuts = np.flatnonzero(np.diff(table.word)) + 1
    X, y = np.split(pixels.reshape(-1, 128) * 1.0, cuts), np.split(table.y.to_numpy(str), cuts)
    first = table.fold.to_numpy()[np.r_[0, cuts]] == 1
    train, test = np.flatnonzero(first), np.flatnonzero(~first)
    return [X[i] for i in train], [y[i] for i in train], [X[i] for i in test], [y[i] for i in test]


def _window(tokens: list[list[str]]) -> list[dict[str, str]]:
    """Describe each token by the words and tags within two places, and by their short n-grams."""
    padded = [["<s>", "<s>"]] * 2 + tokens + [["</s>", "</s>"]] * 2
    columns = list(zip(*padded, strict=False))
    return [
        {name: "|".join(columns[c][t + at : t + at + n]) for name, (c, at, n) in SPANS.items()}
        for t in range(len(tokens))
    ]


def sentences(path: Path) -> tuple[list[Any], list[list[str]]]:
    """Return CoNLL-2000 sentences as feature dictionaries, and their chunk tags."""
    blocks = gzip.decompress(path.read_bytes()).decode("utf-8").strip().split("\n\n")
    rows = [[line.split() for line in block.splitlines()] for block in blocks]
    return list(map(_window, rows)), [[row[2] for row in sentence] for sentence in rows]


def _chunks(tags: list[list[str]]) -> set[tuple[int, int, int, str]]:
    found = set()
    for i, sentence in enumerate(tags):
        start, kind = 0, ""
        for t, tag in enumerate([*sentence, "O"]):
            if tag[0] != "I" or tag[2:] != kind:
                found |= {(i, start, t, kind)} if kind else set()
                start, kind = t, tag[2:]
    return found


def chunk_f1(truth: list[list[str]], found: list[list[str]]) -> float:
    """Return the F1 of whole chunks, in percent."""
    true, predicted = _chunks(truth), _chunks(found)
    return 200 * len(true & predicted) / (len(true) + len(predicted))


def queries(path: Path, split: str) -> tuple[list[Any], list[Any]]:
    """Return MQ2008's documents and grades, a pair of arrays for each query."""
    table = pd.read_csv(path)
    groups = [group for _, group in table[table.split == split].groupby("qid")]
    return [g.filter(regex=r"^x").to_numpy() for g in groups], [g.y.to_numpy() for g in groups]
