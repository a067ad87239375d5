"""The models that the docs, the help and the notebooks name can be used."""

import re
from datetime import date
from pathlib import Path

from workbench.domain.settings import ModelSettings
from workbench.models import catalogue

ROOT = Path(__file__).parents[3]
NAME = re.compile(
    r"(?<![\w./-])((?:openai|anthropic|gemini|deepseek|openrouter)/[\w./:-]*\w|(?:gpt|claude-[a-z]+|gemini)-\d[\w.-]*\w)"
)


def test_every_model_that_is_named_is_listed_and_not_retired():
    folders = {"docs": "*.md", "notebooks": "*.ipynb", "workbench": "*.py", "data": "study.yaml"}
    files = [ROOT / "README.md", *(file for folder, kind in folders.items() for file in (ROOT / folder).rglob(kind))]
    named = {name for file in files for name in NAME.findall(file.read_text(encoding="utf-8"))}
    models = [ModelSettings(model=name) for name in named - {"openai/my-model", "openai/embedded"}]
    assert len(models) >= 2
    assert [model.model for model in models if not catalogue.listing(model) or catalogue.retired_on(model)] == []


def test_a_model_is_retired_only_once_its_day_has_come(monkeypatch):
    table = {"old": {"deprecation_date": "2020-01-31"}, "new": {"deprecation_date": "2999-01-31"}}
    monkeypatch.setattr(catalogue, "_table", lambda: table)
    days = [catalogue.retired_on(ModelSettings(model=name)) for name in ("old", "new", "unlisted")]
    assert days == [date(2020, 1, 31), None, None]
