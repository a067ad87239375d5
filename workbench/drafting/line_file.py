"""Files beside a study that only grow, by one line of JSON at a time, so that no change loses an earlier one."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import orjson

from workbench.domain.errors import StoreError
from workbench.formats.files import read_text, writing

FORMAT = 1


def append_line(path: Path, fields: Mapping[str, Any]) -> None:
    line = orjson.dumps({"format": FORMAT, **fields})
    with writing(path), path.open("ab+") as file:
        file.seek(max(file.tell() - 1, 0))
        ends_a_line = file.read() in (b"", b"\n")  # an editor may drop the last line end
        file.write(line + b"\n" if ends_a_line else b"\n" + line + b"\n")


def read_lines(path: Path, what: str, take: Callable[[dict[str, Any]], None]) -> None:
    """`take` raises KeyError, TypeError or ValueError on a line that is not `what`."""
    for number, line in enumerate(read_text(path).split("\n") if path.exists() else (), 1):
        if not line.strip():
            continue
        try:
            if int((row := orjson.loads(line))["format"]) > FORMAT:
                raise StoreError(f"{path} is from a newer workbench. Upgrade to read it.")
            take(row)
        except (KeyError, TypeError, ValueError):
            raise StoreError(f"{path}, line {number}: this is not {what}. Restore the line, or delete it.") from None
