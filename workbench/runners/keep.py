"""Keeps what a sample left in its workspace: each file's text for the journal, and its content for the store."""

import io
from dataclasses import replace
from pathlib import Path
from zipfile import ZipFile

from workbench.domain.matching import BINARY, NOT_STORED, UNREADABLE
from workbench.domain.redaction import redact
from workbench.domain.samples import Output
from workbench.runners.workspace import UNREAD_FOLDERS, Workspace, entries
from workbench.store.produced import NotKept, ProducedFiles
from workbench.user_files.convert import DOCUMENTS, document_text, suffix_of

# In bytes. The case's own files count towards none of these three while they are unchanged.
LARGEST_FILE, MOST_FOR_SAMPLE, MOST_FOR_RUN = 25_000_000, 50_000_000, 2_000_000_000
MOST_UNPACKED = 100_000_000  # from one zip file, such as a workbook
# In characters of text, for the journal.
LONGEST_TEXT, MOST_TEXT = 1_000_000, 5_000_000
MOST_TEXT_UNCHANGED = 20_000  # of the case's own files, beyond those that a criterion reads


def with_files(output: Output, workspace: Workspace, run_folder: Path, leave_out: Path | None = None) -> Output:
    """The smallest files get their room first, so that one stray dump costs the others nothing."""
    store = ProducedFiles(run_folder)
    names, links = entries(workspace.path, leave_out)
    files, kept = dict.fromkeys(names, ""), {}
    dropped = dict.fromkeys(links, "it is a link or a device, and those are never followed")
    dropped |= {
        name: "it holds a program's own files"
        for name in names
        if name.endswith("/") and Path(name).name in UNREAD_FOLDERS
    }
    sizes = {name: (workspace.path / name).lstat().st_size for name in names if not name.endswith("/")}
    room, run_room = MOST_FOR_SAMPLE, MOST_FOR_RUN - store.size()
    text_room, unchanged_room = MOST_TEXT, MOST_TEXT_UNCHANGED
    for name in sorted(sizes, key=sizes.__getitem__):
        text, unchanged = NOT_STORED, False
        try:
            unchanged = workspace.is_unchanged(name)
            size = 0 if unchanged else sizes[name]
            _require_room(size, LARGEST_FILE, LARGEST_FILE, "one file")
            _require_room(size, room, MOST_FOR_SAMPLE, "one sample's files")
            text, content = _without_keys(name, (workspace.path / name).read_bytes())
            if content is None:
                raise NotKept("it holds a key")
            if not store.holds(name, content):
                _require_room(size, run_room, MOST_FOR_RUN, "one run's files")
                run_room -= size
            kept[name], room = store.add(name, content), room - size
        except (NotKept, OSError) as error:
            dropped[name] = f"it cannot be read ({error.strerror})" if isinstance(error, OSError) else str(error)
        unread = unchanged and not workspace.is_checked(name)
        if text not in (BINARY, UNREADABLE) and len(text) > min(LONGEST_TEXT, unchanged_room if unread else text_room):
            text = NOT_STORED
        files[name], text_room, unchanged_room = text, text_room - len(text), unchanged_room - len(text) * unread
    return replace(output, files=files, kept=dict(sorted(kept.items())), dropped=dropped)


def _require_room(size: int, room: int, limit: int, what: str) -> None:
    if size > max(room, 0):
        raise NotKept(f"its {size / 1e6:,.1f} MB would pass the limit of {limit / 1e6:,g} MB for {what}")


def _without_keys(name: str, content: bytes) -> tuple[str, bytes | None]:
    """A file's text and content. A key can be cut out of a text file; any other that holds one has no content."""
    is_document = suffix_of(name) in DOCUMENTS
    if not is_document and (text := _as_text(content)) is not None:
        text = redact(text, message=False)
        return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n"), text.encode()
    # Without its zeros, UTF-16 reads as the key itself.
    leaks = any(_has_key(part.replace(b"\0", b"").decode("latin-1")) for part in (content, *_unpacked(content)))
    try:
        text = document_text(name, content) if is_document else BINARY
    except Exception:  # each library has errors of its own for a damaged or locked file
        text = UNREADABLE
    if _has_key(unescaped := text.replace("\\", "")):
        return redact(unescaped, message=False), None
    return text, None if leaks else content


def _as_text(content: bytes) -> str | None:
    try:
        return None if b"\0" in content else content.decode()
    except UnicodeDecodeError:
        return None


def _has_key(text: str) -> bool:
    return redact(text, message=False) != text


def _unpacked(content: bytes) -> list[bytes]:
    try:
        with ZipFile(io.BytesIO(content)) as package:
            if sum(part.file_size for part in package.infolist()) <= MOST_UNPACKED:
                return [package.read(part) for part in package.infolist()]
    except Exception:  # no zip file, or a damaged or locked one, from which no key can be read either
        return []
    raise NotKept(f"it unpacks to over {MOST_UNPACKED / 1e6:g} MB, too much to search for keys")
