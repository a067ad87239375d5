"""A Python function as a tool."""

import asyncio
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from workbench.domain.digest import digest
from workbench.domain.errors import CallFailed, StudyError
from workbench.domain.scalars import complaint
from workbench.domain.tools import ToolSettings
from workbench.runners.tools.tool import Arguments, Tool, ToolError, safe_name, text_parameters
from workbench.user_files.functions import UserFunction, call_function


def outlined_tool(settings: ToolSettings, written: UserFunction) -> Tool:
    """What its file's text shows of a tool: enough to check the names that a study uses, but not to call it."""

    async def call(arguments: Arguments, workspace: Path | None) -> Any:
        raise NotImplementedError

    parameters = written.signature.parameters if written.signature else {}
    names = [name for name in parameters if name != "workspace" and _is_named(parameters[name])]
    schema = text_parameters(dict.fromkeys(names, ""))
    return Tool(settings.name or safe_name(written.name), settings.description, schema, call)


def function_tool(settings: ToolSettings, written: UserFunction | None = None) -> Tool:
    """Its signature is the tool's schema. A parameter named `workspace` gets the sample's folder instead."""
    function = written.load() if written else settings.function
    assert function
    name = settings.name or safe_name(getattr(function, "__name__", type(function).__name__))
    try:
        parameters = dict(inspect.signature(function, eval_str=True).parameters)
        needs_workspace = parameters.pop("workspace", None) is not None
        model = _argument_model(parameters)
        schema = model.model_json_schema()
    except Exception as error:
        cause = str(error).partition("\n")[0]
        raise StudyError(f"The parameters of the tool `{name}` need JSON types, such as str or int: {cause}") from None
    del schema["title"]

    async def call(arguments: Arguments, workspace: Path | None) -> Any:
        try:
            valid = model.model_validate(arguments)
        except ValidationError as error:
            raise ToolError(f"`{error.errors()[0]['loc'][0]}` is wrong: {complaint(error)}.") from None
        keywords = {str(model.model_fields[key].alias): getattr(valid, key) for key in valid.model_fields_set}
        if needs_workspace:
            keywords["workspace"] = workspace
        limit = asyncio.timeout(settings.timeout)
        try:
            async with limit:
                return await call_function(function, **keywords)
        except Exception as error:
            if limit.expired():
                raise CallFailed(f"The tool `{name}` took over {settings.timeout:g} s. Raise its `timeout`.") from None
            raise ToolError(f"{type(error).__name__}: {error}") from None

    source = written.digest if written else digest(_source(function))
    description = settings.description or inspect.getdoc(function) or name.replace("_", " ")
    return Tool(name, description, schema, call, source=source, needs_workspace=needs_workspace)


def _argument_model(parameters: dict[str, inspect.Parameter]) -> type[BaseModel]:
    """Fields go by alias, since pydantic keeps names such as `schema` and `copy` for itself."""
    fields: dict[str, Any] = {
        f"field_{number}": (
            Any if parameter.annotation is parameter.empty else parameter.annotation,
            Field(... if parameter.default is parameter.empty else parameter.default, alias=name),
        )
        for number, (name, parameter) in enumerate(parameters.items())
        if _is_named(parameter)
    }
    return create_model("Arguments", __config__=ConfigDict(extra="forbid", coerce_numbers_to_str=True), **fields)


def _is_named(parameter: inspect.Parameter) -> bool:
    return parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)


def _source(function: Callable[..., Any]) -> str:
    try:
        return inspect.getsource(function)
    except (OSError, TypeError):
        return ""
