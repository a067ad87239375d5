# type: ignore
"""The untyped ways to read and write a record, until every caller uses events."""

import orjson

from workbench.domain import events
from workbench.store.encoding import decode, encode


class OldFailure(str):
    @classmethod
    def of(cls, event):
        failure = cls(event.message)
        failure.message, failure.kind = event.message, event.kind
        return failure


class OldRecord:
    @property
    def result(self):
        if self.outcome is None:
            return None
        return {**self._result, **({"saved": self.outcome.saved} if "saved" in self._result else {})}

    @property
    def notes(self):
        own = {"kept": self.kept, "rescored_from": self.rescored_from, "of": self.fills_in}
        votes = {f"vote/{pair}": winner for pair, winner in self.votes.items()}
        return self.choices | self.cache | votes | {key: value for key, value in own.items() if value}

    @property
    def stopped_under(self):
        return {key: self._stopped_under[key] for key in ("budget", "stop")}

    def body_with(self, edits):
        return self.text_with(edits)

    def holds_body(self, version):
        return version in self._parts or version == self.skill.version

    def _apply(self, event):
        self.apply(decode(encode(event)))

    def _old_apply(self, event):
        self.apply(event) if type(self)._apply is OldRecord._apply else self._apply(orjson.loads(encode(event)))


def old_event(record, type, fields):
    if type == "note":
        key, value = fields["key"], fields["value"]
        if key.startswith("vote/"):
            return events.Voted(key[5:], value)
        if own := {"rescored_from": events.Rescored, "of": events.FillsIn}.get(key):
            return own(value)
        return (events.Cached if record.kind == "draft" else events.Chosen)(key, value)
    if type == "version" and fields["body"] is not None:
        fields["parts"] = {record.part: fields["body"]}
    if type == "failure" and fields["message"].startswith("Stopped."):
        fields["kind"] = "stopped"
    return decode(encode({"type": type, **fields}))
