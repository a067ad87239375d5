"""Reads log files of any known kind into conversations, each with an id of its own."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from workbench.domain.conversations import Conversation
from workbench.domain.digest import digest
from workbench.domain.errors import StudyError
from workbench.formats.files import visible_files
from workbench.formats.logs import langfuse, spans
from workbench.formats.logs.chat import conversation_of, holds_conversation, key_for
from workbench.formats.logs.complaints import Complaints
from workbench.formats.logs.messages import Unreadable, is_messages
from workbench.formats.logs.records import Bad, read_records
from workbench.formats.logs.traces import Traces
from workbench.formats.logs.transcripts import Transcripts
from workbench.formats.tables.read import TABLE_SUFFIXES

LOG_SUFFIXES = (".json", ".jsonl", ".ndjson", ".gz", *TABLE_SUFFIXES)
LOOK_AHEAD = 1000  # conversations, to learn the scale of their ratings
LOOKED_FOR = (
    "Looked for: JSON or JSON Lines records that each hold one list of messages, as OpenAI's and Anthropic's do; "
    "Claude Code transcripts; Langfuse exports; OpenTelemetry GenAI spans; and a table with the columns `input` and "
    "`output`."
)


def log_files(paths: Iterable[str | Path]) -> list[Path]:
    """Each file once, with the logs inside any folder."""
    files: list[Path] = []
    for path in (Path(str(each)).expanduser().resolve() for each in paths):
        if not path.is_file() and not path.is_dir():
            raise StudyError(f"{path} does not exist, or is no file. Name a log file, or a folder of them.")
        found = [f for f in visible_files(path) if f.suffix.lower() in LOG_SUFFIXES] if path.is_dir() else [path]
        if not found:
            raise StudyError(f"{path} holds no file that ends in {', '.join(LOG_SUFFIXES)}.")
        files += found
    return sorted(set(files))


def content_hash(files: Sequence[Path]) -> str:
    hashes = []
    for path in files:
        try:
            with path.open("rb") as file:
                hashes.append(hashlib.file_digest(file, "sha256").hexdigest())
        except OSError as error:
            raise StudyError(f"{path} cannot be read: {error.strerror}.") from None
    return digest(hashes)


class LogReader:
    """Iterate over it once. It then knows what it could not read."""

    def __init__(self, files: Sequence[Path], complaints: Mapping[str, Sequence[str]] | None = None) -> None:
        self.files, self._complaints = files, Complaints(complaints or {})
        self.bad: list[Bad] = []
        self.notes: list[str] = []

    def __iter__(self) -> Iterator[Conversation]:
        rest = self._distinct()
        for found in chain(list(islice(rest, LOOK_AHEAD)), rest):
            yield replace(found, complaint=self._complaints.is_complaint(found.fields))
        self.notes += self._complaints.notes()

    def _distinct(self) -> Iterator[Conversation]:
        uses, seen, repeated = Counter[str](), set[str](), 0
        for found in self._conversations():
            if isinstance(found, Bad):
                self.bad.append(found)
                continue
            try:
                content = digest(found.system, found.messages, found.fields)
            except TypeError:
                self.bad.append(Bad(found.place, "it is nested too deeply"))
                continue
            if found.id and content in seen:  # as in exports that overlap; without ids, two users may say the same
                repeated += 1
                continue
            seen.add(content)
            name = stem = found.id or content
            while name in uses:
                uses[stem] += 1
                name = f"{stem}#{uses[stem]}"
            uses[name] = 1
            self._complaints.learn(found.fields)
            yield replace(found, id=name)
        if repeated:
            self.notes.append(f"Left out {repeated:,} of the records, which repeat another's id and content.")
        if not seen:
            named = self.files[0] if len(self.files) == 1 else f"these {len(self.files):,} files"
            cause = f" {self.bad[0]}." if self.bad else ""
            raise StudyError(f"Found no conversation in {named}.{cause} {LOOKED_FOR}")

    def _conversations(self) -> Iterator[Conversation | Bad]:
        home, traces = os.path.commonpath([path.parent for path in self.files]), Traces()
        for path in self.files:
            transcripts = Transcripts()
            for entry in read_records(path, path.relative_to(home).as_posix(), self.notes):
                yield from [entry] if isinstance(entry, Bad) else _read(*entry, traces, transcripts)
            yield from transcripts.conversations()
        yield from traces.conversations()


def _read(place: str, record: Any, traces: Traces, transcripts: Transcripts) -> Iterator[Conversation | Bad]:
    """A record is a conversation, a part of one that is gathered for later, or a wrapper around other records."""
    try:
        is_plain = isinstance(record, dict) and is_messages(record.get("messages"))  # as most are
        if isinstance(record, dict) and not is_plain:
            if spans.take(record, place, traces) or langfuse.take(record, place, traces):
                return
            if transcripts.take(record, place):
                return
        if not (inner := [] if is_plain else _wrapped(record)):
            yield conversation_of(record, place)
    except Unreadable as error:
        yield Bad(place, str(error))
    except (AttributeError, KeyError, OverflowError, RecursionError, TypeError, ValueError) as error:
        yield Bad(place, f"it is not in the form that its keys suggest ({type(error).__name__}: {error})")
    else:
        for number, item in enumerate(inner, 1):
            yield from _read(f"{place}, item {number}", item, traces, transcripts)


def _wrapped(record: Any) -> list[Any]:
    """The records of {"data": [...]}, or the like."""
    if not isinstance(record, dict) or holds_conversation(record) or key_for("input", record):
        return []
    lists = [value for value in record.values() if isinstance(value, list) and value and not is_messages(value)]
    items = max((each for each in lists if isinstance(each[0], dict | list)), key=len, default=[])
    prompt = {key: record[key]} if (key := key_for("system", record)) else {}
    return [prompt | item if isinstance(item, dict) else item for item in items]
