"""The records of a log file, one at a time, so that its size does not matter and a damaged one costs no others."""

import gzip
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import orjson

from workbench.formats.logs.chat import NAMES, is_known_column, plain
from workbench.formats.tables.read import TABLE_SUFFIXES, read_table

CHUNK = 1 << 20  # characters
_BETWEEN = re.compile(r"[\s,\]]*")
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?")
_LENIENT = json.JSONDecoder(strict=False, parse_constant=lambda name: None)  # Python's loggers write NaN


class Entry(NamedTuple):
    place: str
    value: Any


class Bad(NamedTuple):
    place: str
    problem: str

    def __str__(self) -> str:
        return f"{self.place}: {self.problem}"


def read_records(path: Path, name: str, notes: list[str]) -> Iterator[Entry | Bad]:
    """`name` is what places call the file."""
    if path.suffix.lower() in TABLE_SUFFIXES:
        yield from _rows(path, name, notes)
        return
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", errors="surrogateescape") as file:
            start = file.read(CHUNK).lstrip()
            file.seek(0)
            # Names mislead: .json often holds lines, and .jsonl a list. Each line may itself be a list of messages.
            is_list = bool(re.match(r"\[\s*[\[{]", start)) and not re.search(r"\]\s*\n\[", start)
            if is_list or re.match(r"\{\s*\n", start):
                yield from _values(file, name, in_list=is_list)
            else:
                numbered = enumerate(file, 1)
                yield from (_parse(f"{name}, line {number}", line) for number, line in numbered if line.strip())
    except (OSError, EOFError, zlib.error) as error:
        yield Bad(name, f"it cannot be read to its end ({getattr(error, 'strerror', None) or error})")


def _parse(place: str, text: str) -> Entry | Bad:
    with suppress(ValueError):
        return Entry(place, orjson.loads(text))
    try:
        # Written out again, without what no file can hold, such as half of an emoji.
        value = _LENIENT.decode(text.encode().decode().strip().lstrip("\ufeff").rstrip(","))
        return Entry(place, orjson.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace")))
    except UnicodeError:
        return Bad(place, "it is not UTF-8 text")
    except (ValueError, RecursionError) as error:
        return Bad(place, f"it is not valid JSON ({getattr(error, 'msg', str(error)).removesuffix(' at')})")


def _values(file: TextIO, name: str, *, in_list: bool) -> Iterator[Entry | Bad]:
    """The items of a JSON list, or values that follow one another. After damage, goes on at the next like line."""
    text, line, number = file.read(CHUNK), 1, 0
    at = text.index("[") + 1 if in_list else 0
    counted, indent = 0, ""
    while True:
        at = _BETWEEN.match(text, at).end()  # type: ignore[union-attr]
        try:
            end = _LENIENT.raw_decode(text, at)[1]
        except (ValueError, RecursionError):
            end = None
        if not number:
            indent = text[text.rfind("\n", 0, at) + 1 : at].replace("[", " ")
        resume = end or text.find(f"\n{indent}{{", at) + 1
        if not resume and (more := file.read(max(CHUNK, len(text) - at))):
            line += text.count("\n", counted, at)
            text, at, counted = text[at if number else 0 :] + more, 0 if number else at, 0 if number else at
            continue
        if at == len(text):
            return
        line, counted, number = line + text.count("\n", counted, at), at, number + 1
        place = f"{name}, record {number}" + (f" (line {line})" if line > 1 else "")
        found = _parse(place, text[at : resume or None])
        if not resume and isinstance(found, Bad):
            found = Bad(place, f"{found.problem}, and nothing after it can be read")
        yield found
        at = resume or len(text)


def _rows(path: Path, name: str, notes: list[str]) -> Iterator[Entry | Bad]:
    split: list[int] = []
    for row in read_table(path, is_known_column, notes, split):
        # An empty output is a reply that failed, and must not drop out of the score.
        cells = {key: _cell(key, text) for key, text in row.items() if text or plain(key) in NAMES["output"]}
        yield Entry(f"{name}, {row.unit} {row.line}", cells)
    yield from (Bad(f"{name}, line {line}", "it has more cells than the header") for line in split)


def _cell(column: str, text: str) -> Any:
    """What was said stays text. Another column's numbers and JSON are read as such, so that they can be grouped."""
    if not is_known_column(column) and (_NUMBER.fullmatch(text) or text.startswith(("{", "["))):
        with suppress(ValueError):
            return orjson.loads(text)
    return str(text)
