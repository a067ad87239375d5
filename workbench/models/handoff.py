"""The model `handoff`: each request is a file, which a person or an agent answers in another file."""

import itertools
from collections.abc import Mapping
from pathlib import Path

from workbench.domain.digest import digest
from workbench.domain.errors import StoreError, WorkbenchError
from workbench.domain.redaction import redact
from workbench.models.messages import Reply, Request

REQUESTS_NAMED = 10  # in the message; `waiting` has them all


class Waiting(WorkbenchError):
    """Requests await their replies. Nothing has failed, and the same name goes on."""

    exit_status = 7
    kind = "waiting"

    def __init__(self, name: str, replies: Mapping[Path, Path]) -> None:
        """`replies` is the run's own record, so this also tells of the requests that are written after it is raised."""
        super().__init__()
        self.name, self._replies = name, replies

    @property
    def waiting(self) -> list[dict[str, str]]:
        return [{"request": str(request), "reply": str(reply)} for request, reply in sorted(self._replies.items())]

    def __str__(self) -> str:
        requests = sorted(self._replies)
        lines = [f"  {request}" for request in requests[:REQUESTS_NAMED]]
        if len(requests) > REQUESTS_NAMED:
            lines.append(f"  and {len(requests) - REQUESTS_NAMED} more beside them")
        count = "1 reply" if len(requests) == 1 else f"{len(requests)} replies"
        advice = f"Each request says where its reply goes. Then run the name `{self.name}` again."
        return "\n".join([f"Waiting for {count}. {advice}", *lines])


class Handoff:
    """One role's requests. Those that are the same share their files, in this run and when it resumes."""

    def __init__(self, role: str, run_folder: Path, waiting: dict[Path, Path]) -> None:
        self._role, self._run_folder, self._waiting = role, run_folder.absolute(), waiting

    async def open(self) -> None:
        """There is nothing to set up, and no limit on requests at once."""

    async def send(self, request: Request, reread: bool = False) -> Reply:
        """The reply, if it has been written. Otherwise Waiting."""
        request_file, reply_file = self._file(request, "request.md"), self._file(request, "reply.txt")
        try:
            text = reply_file.read_text(encoding="utf-8-sig")
        except FileNotFoundError:
            text = ""
        except UnicodeDecodeError:
            return Reply("", unusable="its reply is not UTF-8 text", usd=0.0)
        except OSError as error:
            raise StoreError(f"Cannot read {reply_file}: {error.strerror}.") from None
        if text.strip():
            self._waiting.pop(request_file, None)
            return Reply(text.strip(), usd=0.0)
        if not request_file.exists():  # if it does, it may say why an earlier reply was of no use
            self._write(request)
        self._waiting[request_file] = reply_file
        raise Waiting(self._run_folder.name, self._waiting)

    def ask_again(self, request: Request, problem: str) -> None:
        """Set an unusable reply aside, and say why at the top of its request."""
        reply_file = self._file(request, "reply.txt")
        if not reply_file.exists():  # another sample with the same request has done so
            return
        names = (self._file(request, f"unusable-{number}.txt") for number in itertools.count(1))
        kept = next(name for name in names if not name.exists())
        self._write(request, f"**Please answer again:** {problem}\n\nThat reply is kept in {kept.name}.")
        reply_file.rename(kept)

    def _file(self, request: Request, ending: str) -> Path:
        name = digest(request.messages, request.schema, request.defaults)
        return self._run_folder / "handoff" / f"{self._role}-{name}.{ending}"

    def _write(self, request: Request, complaint: str = "") -> None:
        reply = self._file(request, "reply.txt").name
        parts = [
            f"# A request to the {self._role}",
            complaint,
            f"Answer from this file alone. Save your reply beside it, in UTF-8, as {reply}. "
            f"The reply is {request.form}.",
            request.as_text(),
        ]
        file = self._file(request, "request.md")
        draft = file.with_suffix(".part")  # so that a crash leaves no half of a request
        try:
            file.parent.mkdir(exist_ok=True)
            draft.write_text(redact("\n\n".join(filter(None, parts)), message=False) + "\n", encoding="utf-8")
            draft.replace(file)
        except OSError as error:
            raise StoreError(f"Cannot write {file}: {error.strerror}.") from None
