"""Files with a record for each message: Claude Code's transcripts, and rows with a role and a text."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from workbench.domain.conversations import Conversation
from workbench.formats.logs.chat import conversation_of, holds_conversation, plain
from workbench.formats.logs.messages import CONTENT_KEYS, ROLE_KEYS, Unreadable, first, is_message
from workbench.formats.logs.records import Bad

_THREADS = ("conversation_id", "session_id", "thread_id", "chat_id", "conversation", "trace_id")
_NOT_SAID = ("isMeta", "isSidechain", "isCompactSummary", "isApiErrorMessage", "teamName", "parent_tool_use_id")
_ENTRY_SIGNS = ({"sessionId"}, {"leafUuid"}, {"messageId"}, {"uuid", "session_id"})
_KEPT = ("timestamp", "cwd", "gitBranch", "version")


@dataclass
class _Thread:
    place: str
    messages: dict[str, dict[str, Any]] = field(default_factory=dict)  # by id
    fields: dict[str, Any] = field(default_factory=dict)
    entries: set[str] = field(default_factory=set)


class Transcripts:
    """Gathers the conversations of one file."""

    def __init__(self) -> None:
        self._threads: dict[str, _Thread] = {}

    def take(self, record: dict[str, Any], place: str) -> bool:
        """False if the record is no single message, and no other line of a transcript."""
        if record.get("type") in ("user", "assistant") and is_message(record.get("message")):
            if not any(map(record.get, _NOT_SAID)) and record["message"].get("model") != "<synthetic>":
                self._take_entry(self._thread(first(record, "sessionId", "session_id"), place), record, place)
            return True
        if "parentUuid" in record or holds_conversation(record):  # the first is a transcript's note on its progress
            return "parentUuid" in record
        row = {plain(key): value for key, value in record.items()}
        is_entry = "type" in record and any(record.keys() >= signs for signs in _ENTRY_SIGNS)
        if is_message(row) and ("role" in row or not is_entry):
            thread = self._thread(first(row, *_THREADS), place)
            thread.messages[place] = row
            said = {*ROLE_KEYS, *CONTENT_KEYS, "id", "tool_calls", "tool_call_id"}
            thread.fields |= {
                key: value for key, value in record.items() if plain(key) not in said and value is not None
            }
            return True
        return is_entry  # such as a summary, which nobody said

    def conversations(self) -> Iterator[Conversation | Bad]:
        for name, thread in self._threads.items():
            try:
                record = {**thread.fields, "messages": list(thread.messages.values())}
                yield conversation_of(record | ({"id": name} if name else {}), thread.place)
            except Unreadable as error:
                yield Bad(thread.place, str(error))

    def _thread(self, name: Any, place: str) -> _Thread:
        return self._threads.setdefault("" if name is None else str(name), _Thread(place))

    def _take_entry(self, thread: _Thread, entry: dict[str, Any], place: str) -> None:
        """Each block of a reply is on a line of its own, with the reply's id."""
        message, line = entry["message"], str(entry.get("uuid") or place)
        if line in thread.entries:
            return
        thread.entries.add(line)
        content = message.get("content") or []
        whole = thread.messages.setdefault(str(message.get("id") or line), {"role": entry["type"], "content": []})
        whole["content"] += content if isinstance(content, list) else [content]
        about = {key: entry.get(key) for key in _KEPT} | {"model": message.get("model")}
        thread.fields = {key: value for key, value in about.items() if value} | thread.fields
