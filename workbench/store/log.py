"""A logs run's copy of its conversations, and their verdicts. They lie beside the journal, and are read as a stream."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, NamedTuple

import orjson

from workbench.domain.cases import Case, Criterion
from workbench.domain.conversations import Conversation
from workbench.domain.errors import StoreError
from workbench.domain.redaction import may_hold_key, redacted
from workbench.domain.samples import Sample, SampleKey, Verdict
from workbench.store.record import Record

PHASE = "logs"
READ = "log"  # the choice that the journal gets once the copy is whole
CONVERSATIONS, INDEX, CHECKS, BAD_RECORDS = "conversations.jsonl", "index.json", "checks.jsonl", "bad-records.txt"


class Listed(NamedTuple):
    """Where a conversation is in the copy, with all that choosing a sample takes."""

    id: str
    version: str
    complaint: bool
    offset: int
    prompt_offset: int  # of the first conversation with the same prompt, which alone holds its text


class Log:
    """The conversations of a run: iterate over them, or take one by its id."""

    def __init__(self, record: Record) -> None:
        if record.kind != "logs":
            raise StoreError(f"Run `{record.name}` is of the kind {record.kind}, so it has no recorded conversations.")
        self.record, self.folder = record, record.folder
        self._prompts: dict[int, str] = {}

    @cached_property
    def index(self) -> dict[str, Listed]:
        """By id, in the log's order. Empty until the whole log is read."""
        if READ not in self.record.choices:
            return {}
        with self._open(INDEX) as file:
            return {row[0]: Listed(*row) for row in orjson.loads(file.read())}

    @cached_property
    def criteria(self) -> dict[str, Criterion]:
        return {criterion.id: criterion for case in self.record.cases.values() for criterion in case.criteria}

    @property
    def labels(self) -> dict[str, str]:
        """A name for each version whose text is kept: the study's, then the commonest."""
        own, *others = self.record.versions
        return {own: "the study's skill"} | {version: f"logged prompt {n}" for n, version in enumerate(others, 1)}

    def __len__(self) -> int:
        return len(self.index)

    def __iter__(self) -> Iterator[Conversation]:
        return self.pick(self.index)

    def __getitem__(self, name: str) -> Conversation:
        return next(self.pick([name]))

    def pick(self, names: Iterable[str]) -> Iterator[Conversation]:
        with self._open(CONVERSATIONS) as file:
            for listed in map(self.index.__getitem__, names):
                if listed.prompt_offset not in self._prompts:
                    file.seek(listed.prompt_offset)
                    self._prompts = {} if len(self._prompts) > 1000 else self._prompts
                    self._prompts[listed.prompt_offset] = orjson.loads(file.readline())["system"]
                file.seek(listed.offset)
                yield Conversation(**orjson.loads(file.readline()) | {"system": self._prompts[listed.prompt_offset]})

    @cached_property
    def stands_for(self) -> dict[str, float]:
        """For each judged conversation, how many of the log it stands for: complaints are judged more often."""
        judged = [self.index[name] for name in self.record.judged]
        whole, taken = (Counter(each.complaint for each in some) for some in (self.index.values(), judged))
        return {each.id: whole[each.complaint] / taken[each.complaint] for each in judged}

    def verdicts(self) -> Iterator[tuple[Listed, list[tuple[Verdict, float]]]]:
        """Each checked conversation's, with the number of conversations that each verdict stands for."""
        for listed, line in zip(self.index.values(), self._checked(), strict=False):
            found = [(Verdict(**verdict), 1.0) for verdict in orjson.loads(line)]
            found += [(verdict, self.stands_for[listed.id]) for verdict in self.record.judged.get(listed.id, ())]
            yield listed, found

    def sample(self, name: str) -> tuple[Sample, Case]:
        """One conversation with its verdicts, as the pages show any output."""
        conversation, line = self[name], self._lines.get(name, b"[]")
        verdicts = (*(Verdict(**verdict) for verdict in orjson.loads(line)), *self.record.judged.get(name, ()))
        sample = Sample(SampleKey(self.index[name].version, name, 0), PHASE, 0, conversation.output(), None, verdicts)
        return sample, conversation.case([self.criteria[verdict.criterion] for verdict in verdicts])

    @cached_property
    def _lines(self) -> dict[str, bytes]:
        return dict(zip(self.index, self._checked(), strict=False))

    def _checked(self) -> Iterator[bytes]:
        if (self.folder / CHECKS).exists() or self.record.finished:
            with self._open(CHECKS) as file:
                yield from (line for line in file if line.endswith(b"\n"))

    @contextmanager
    def _open(self, name: str) -> Iterator[BinaryIO]:
        try:
            with (self.folder / name).open("rb") as file:
                yield file
        except (OSError, orjson.JSONDecodeError) as error:
            raise StoreError(f"{self.folder / name} is missing or damaged. Restore it, or use a new name.") from error

    def __repr__(self) -> str:
        return f"{len(self):,} conversations of run {self.record.name}."


class LogCopy:
    """Writes the conversations. Nothing reads them until the journal says that they are whole."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._prompt_offsets: dict[int, int] = {}
        self.index: list[Listed] = []

    def add(self, conversation: Conversation, version: str) -> None:
        offset = self._file.tell()
        first = self._prompt_offsets.setdefault(hash(conversation.system), offset)
        fields = {name: getattr(conversation, name) for name in Conversation.__slots__}
        self._file.write(_line(fields if first == offset else fields | {"system": ""}, conversation.id))
        self.index.append(Listed(conversation.id, version, conversation.complaint, offset, first))


@contextmanager
def copying(folder: Path) -> Iterator[LogCopy]:
    with _writing(folder, CONVERSATIONS, "wb") as file:
        for earlier in (CHECKS, BAD_RECORDS):
            (folder / earlier).unlink(missing_ok=True)
        yield (copy := LogCopy(file))
        (folder / INDEX).write_bytes(orjson.dumps(copy.index, default=list))


class Checked:
    """Adds each conversation's code verdicts, in the log's order. `done` counts them, with any that were there."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        file.seek(0)
        sizes = [len(line) for line in file if line.endswith(b"\n")]
        file.truncate(sum(sizes))  # a torn last line
        self.done = len(sizes)

    def add(self, verdicts: Sequence[Verdict]) -> None:
        self._file.write(_line(verdicts, *(verdict.criterion for verdict in verdicts)))
        self.done += 1


@contextmanager
def checking(folder: Path) -> Iterator[Checked]:
    with _writing(folder, CHECKS, "a+b") as file:
        yield Checked(file)


@contextmanager
def _writing(folder: Path, name: str, mode: str) -> Iterator[BinaryIO]:
    try:
        with (folder / name).open(mode) as file:
            yield file  # type: ignore[misc]
    except OSError as error:
        raise StoreError(f"Cannot write to {folder}: {error.strerror}. Fix that, then run the same name.") from None


def _line(value: object, *ids: str) -> bytes:
    try:
        if not may_hold_key(line := orjson.dumps(value, option=orjson.OPT_APPEND_NEWLINE)):
            return line
    except TypeError:  # a function's reason holds half of an emoji, which redacting mends
        pass
    return orjson.dumps(redacted(value, ids), option=orjson.OPT_APPEND_NEWLINE)
