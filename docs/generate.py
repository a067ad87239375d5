"""Rewrites the parts of the manual that come from the code: python docs/generate.py

Each part stands between `<!-- NAME -->` and `<!-- end -->` in a page, and PARTS says what writes it.
"""

import ast
import json
import re
from collections.abc import Callable, Iterable
from pathlib import Path

import click
from pydantic import BaseModel

from workbench.analysis.tables import SCHEMAS
from workbench.cli import SECTIONS
from workbench.criteria.checks import CHECKS
from workbench.domain.results import RESULT_TYPES, Result, SampleCounts
from workbench.domain.settings import Budget, ModelSettings, Settings, StopRules
from workbench.domain.tools import AgentSettings
from workbench.formats import files
from workbench.formats.other_tools import evals
from workbench.formats.study.records import OTHER_NAMES
from workbench.formats.tables import excel

DOCS = Path(__file__).parent
PART = re.compile(r"^<!-- ([\w-]+) -->\n(.*?)^<!-- end -->$", re.MULTILINE | re.DOTALL)


def names(items: Iterable[str]) -> str:
    return ", ".join(f"`{item}`" for item in items)


def table(*rows: Iterable[str]) -> list[str]:
    head, *body = (f"| {' | '.join(row)} |" for row in rows)
    return [head, "|---" * (head.count("|") - 1) + "|", *body]


def explain(option: click.Option) -> str:
    return f"{option.help} [default: {option.default}]" if option.show_default else option.help or ""


def commands() -> list[str]:
    """An option that several commands share is explained once."""
    explained: dict[str, str] = {}

    def options(command: click.Command) -> dict[str, str]:
        found = (p for p in command.params if isinstance(p, click.Option))
        return {names(p.opts + p.secondary_opts): explain(p) for p in found}

    def listed(shown: dict[str, str], indent: str = "") -> list[str]:
        known = [name for name, text in shown.items() if not text or explained.get(name) == text]
        explained.update(shown)
        lines = [f"{name}: {text}" for name, text in shown.items() if name not in known]
        return [f"{indent}- {line}" for line in lines + [f"Also {', '.join(known)}."] * bool(known)]

    by_name = {command.name: command for section in SECTIONS.values() for command in section}
    of_all, of_study = options(by_name["show"]), options(by_name["check"])
    lines = ["Every command takes:", "", *listed(of_all), "", "Those marked † also take these:", ""]
    lines += listed({name: text for name, text in of_study.items() if name not in of_all})
    for title, section in SECTIONS.items():
        lines += ["", f"## {title}", ""]
        for command in section:
            taken = options(command)
            shared = of_study if of_study.items() <= taken.items() else of_all
            usage = " ".join([str(command.name), *command.collect_usage_pieces(click.Context(command))[1:]])
            lines.append(f"- **`workbench {usage}`**{'†' * (shared is of_study)}: {command.help}")
            lines += listed({name: text for name, text in taken.items() if name not in shared}, "  ")
    return lines


def results() -> list[str]:
    shared = [*Result.model_fields, *SampleCounts.model_fields]
    lines = [f"- **Any kind**, where they apply: {names(shared)}"]
    for kind in ("baseline", "improve", "logs", "compare", "verify", "audit", "condense"):
        own = (f.serialization_alias or key for key, f in RESULT_TYPES[kind].model_fields.items() if key not in shared)
        lines.append(f"- **{kind}**: {names(own)}")
    return lines


def keys(settings: type[BaseModel]) -> list[str]:
    def default(value: object) -> str:
        if isinstance(value, Budget):
            return f" (default {value})"
        return f" (default `{value}`)" if isinstance(value, str | int | float) else ""

    shown = {key: field for key, field in settings.model_fields.items() if not field.exclude}
    if missing := [key for key, field in shown.items() if not field.description]:
        raise ValueError(f"{settings.__name__} needs a description for {names(missing)}")
    return [f"- `{key}`{default(field.default)}: {field.description}" for key, field in shown.items()]


def checks() -> list[str]:
    def cut(survives: object) -> str:
        return "may stand" if callable(survives) else "stands" if survives else "fails"

    rows = ((f"`{name}`", c.description, names(c.options), cut(c.survives_cut)) for name, c in CHECKS.items())
    return table(("Check", "The output", "Options", "If cut off, a pass"), *rows)


def notebooks() -> list[str]:
    def row(path: Path) -> tuple[str, str, str]:
        cells = json.loads(path.read_text(encoding="utf-8"))["cells"]
        code = next("".join(cell["source"]) for cell in cells if "parameters" in cell["metadata"].get("tags", ()))
        taken = [node.id for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name)]
        own = (
            name for name in taken if name not in ("study", "runs_dir", "name", "model", "calls", "seed", "settings")
        )
        return f"`{path.stem}`", cells[0]["source"][0].strip("# \n"), names(own)

    return table(("Notebook", "Asks", "Its own parameters"), *map(row, sorted(DOCS.parent.glob("notebooks/*.ipynb"))))


def limits() -> list[str]:
    return [
        f"- A study's or a case's file may have {files.MAX_FILE_BYTES / 1e6:g} MB,"
        f" and a workbook {excel.MAX_UNPACKED_BYTES / 1e6:g} MB once unpacked.",
        f"- The skill's file may have {files.MAX_SKILL_BYTES / 1e6:g} MB. A larger reference is left out.",
        f"- A file may hold {files.MAX_VALUES:,} values, nested {files.MAX_DEPTH} deep.",
        f"- There may be {files.MAX_CASES:,} cases, and {files.MAX_FOLDER_FILES:,} files in a folder.",
    ]


PARTS: dict[str, Callable[[], list[str]]] = {
    "commands": commands,
    "results": results,
    "settings": lambda: keys(Settings),
    "model-keys": lambda: keys(ModelSettings),
    "stop-keys": lambda: keys(StopRules),
    "agent-keys": lambda: keys(AgentSettings),
    "checks": checks,
    "notebooks": notebooks,
    "limits": limits,
    "frames": lambda: [f"- **`{name}`**: {names(schema.names[1:])}" for name, schema in SCHEMAS.items()],
    "columns": lambda: [f"- `{name}`, or {names(others[1:])}" for name, others in OTHER_NAMES.items()],
    "evals": lambda: [
        f"- Cases are under {names(evals.CONTAINERS)}",
        f"- Assertions are under {names(evals.ASSERTION_KEYS)}",
    ],
}


def current(page: str) -> str:
    return PART.sub(lambda part: "\n".join([f"<!-- {part[1]} -->", *PARTS[part[1]](), "<!-- end -->"]), page)


if __name__ == "__main__":
    for path in DOCS.glob("*.md"):
        path.write_text(current(path.read_text(encoding="utf-8")), encoding="utf-8", newline="\n")
