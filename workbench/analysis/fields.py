"""The other fields of a log's records, as columns. They differ from log to log, so a table holds them as JSON."""

from collections import Counter
from collections.abc import Collection

import orjson
import pandas as pd

from workbench.domain.conversations import Conversation, flat_fields

MOST_FIELDS, LONGEST_FIELD = 100, 200  # the conversation itself keeps them all, whole


def pack_fields(conversation: Conversation) -> bytes:
    flat = flat_fields(conversation.fields)
    return orjson.dumps({name: v[:LONGEST_FIELD] if isinstance(v, str) else v for name, v in flat.items()})


def unpack_fields(packed: "pd.Series[str]", taken: Collection[str]) -> pd.DataFrame:
    """The commonest fields. One whose name is `taken` gets log_ in front."""
    records, columns = list(map(orjson.loads, packed)), {}
    for name, _ in Counter(name for record in records for name in record).most_common(MOST_FIELDS):
        values = [record.get(name) for record in records]
        if any(isinstance(value, str) for value in values):  # numbers among texts could not be sorted
            values = [None if value is None else str(value) for value in values]
        columns[f"log_{name}" if name in taken else name] = values
    return pd.DataFrame(columns, index=packed.index)
