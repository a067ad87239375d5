"""The tools of an MCP server, through the official SDK."""

import asyncio
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import IO, Any
from urllib.parse import urlsplit

from workbench.domain.errors import CallFailed, StudyError
from workbench.domain.scalars import suggestion
from workbench.domain.tools import ToolSettings
from workbench.models.secrets import Secrets
from workbench.runners.tools.tool import Arguments, Tool, ToolError, as_text, safe_name

_REFUSED_CALL = (-32601, -32602)  # JSON-RPC's codes for an unknown method and for invalid parameters


def server_name(settings: ToolSettings) -> str:
    """Without the parts of an address that may hold a key."""
    if settings.url:
        url = urlsplit(settings.url)
        return f"{url.netloc.rpartition('@')[2]}{url.path}"
    return " ".join(settings.mcp or ())


@asynccontextmanager
async def connected(settings: ToolSettings, folder: Path, secrets: Secrets) -> AsyncIterator[list[Tool]]:
    """The connection has a task of its own, since the SDK cancels the task that holds it when the server fails."""
    ready: asyncio.Future[list[Tool]] = asyncio.get_running_loop().create_future()
    finished = asyncio.Event()

    async def hold(client: Any) -> None:
        async with client:
            ready.set_result([_tool(client, listed, settings) for listed in await _list_tools(client)])
            await finished.wait()

    with tempfile.TemporaryFile("w+", errors="replace") as log:
        holder = asyncio.create_task(hold(_client(settings, folder, secrets, log)))
        try:
            either: list[asyncio.Future[Any]] = [ready, holder]
            await asyncio.wait(either, timeout=settings.timeout, return_when=asyncio.FIRST_COMPLETED)
            if not ready.done():
                log.seek(0)
                cause = _innermost(holder.exception()) if holder.done() else f"no answer in {settings.timeout:g} s"
                message = f"The MCP server `{server_name(settings)}` did not start: {cause}. Check `mcp` under `tools`."
                raise StudyError(f"{message}\n{log.read()[-600:]}".strip())
            yield _chosen(ready.result(), settings)
        finally:
            finished.set()
            if not ready.done():
                holder.cancel()
            await asyncio.gather(holder, return_exceptions=True)


def _client(settings: ToolSettings, folder: Path, secrets: Secrets, log: IO[str]) -> Any:
    from mcp import Client, StdioServerParameters, stdio_client
    from mcp.client.oauth import BearerAuth

    if settings.url:
        secrets.hide_address(settings.url)
        keys = secrets.named([settings.api_key_env] if settings.api_key_env else [])
        auth = next(map(BearerAuth, keys.values()), None)
        return Client(settings.url, auth=auth, keep_open_on_network_error=True)
    program, *arguments = settings.mcp or ()
    server = StdioServerParameters(command=program, args=arguments, env=secrets.named(settings.env), cwd=folder)
    return Client(stdio_client(server, errlog=log))  # type: ignore[arg-type]


async def _list_tools(client: Any) -> list[Any]:
    pages = [await client.list_tools()]
    while pages[-1].next_cursor:
        pages.append(await client.list_tools(cursor=pages[-1].next_cursor))
    return [tool for page in pages for tool in page.tools]


def _chosen(tools: list[Tool], settings: ToolSettings) -> list[Tool]:
    names, wanted = [tool.name for tool in tools], [safe_name(name) for name in settings.only]
    if unknown := [name for name in wanted if name not in names]:
        cure = suggestion(unknown[0], names)
        raise StudyError(f"The MCP server `{server_name(settings)}` has no tool `{unknown[0]}`. {cure}")
    return [tool for tool in tools if not wanted or tool.name in wanted]


def _tool(client: Any, listed: Any, settings: ToolSettings) -> Tool:
    async def call(arguments: Arguments, workspace: Path | None) -> str:
        try:
            result = await client.call_tool(listed.name, arguments, read_timeout_seconds=settings.timeout)
        except Exception as error:
            if getattr(error, "code", None) in _REFUSED_CALL:
                raise ToolError(str(error)) from None
            # A server that fails says nothing about the skill, so the sample is unscored.
            raise CallFailed(f"The MCP tool `{listed.name}` failed: {_innermost(error)}.") from None
        text = _result_text(result)
        if result.is_error:
            raise ToolError(text)
        return text

    return Tool(safe_name(listed.name), listed.description or "", listed.input_schema, call)


def _result_text(result: Any) -> str:
    """A server may repeat its structured result as text, or only sum it up there."""
    texts, structured = [_block_text(block) for block in result.content], result.structured_content
    if structured is not None and not _repeats(texts, structured):
        texts.append(as_text(structured))
    return "\n".join(texts)


def _repeats(texts: list[str], structured: Any) -> bool:
    """The SDKs wrap a value that is no object as its `result`, and give each item of a list its own text."""
    value = structured["result"] if isinstance(structured, dict) and structured.keys() == {"result"} else structured
    forms = ([structured], [value], value if isinstance(value, list) else [value])
    return any(["".join(as_text(v).split()) for v in form] == ["".join(t.split()) for t in texts] for form in forms)


def _block_text(block: Any) -> str:
    part = getattr(block, "resource", block)
    if (text := getattr(part, "text", None)) is not None:
        return str(text)
    details = (getattr(part, name, None) for name in ("name", "uri", "description"))
    return f"[{' '.join(map(str, filter(None, [block.type, *details])))}]"


def _innermost(error: BaseException | None) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error).rstrip(".") or type(error).__name__
