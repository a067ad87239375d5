"""The examples in the docs load, and their tables list what the settings take."""

import re
from pathlib import Path

import pytest
import yaml

from tests.runners.acting import write
from tests.support.studies import make_study
from workbench.domain.tools import AgentSettings, ToolSettings

PAGES = {
    name: (Path(__file__).parents[2] / "docs" / f"{name}.md").read_text(encoding="utf-8")
    for name in ("tools", "triggers")
}
EXAMPLES = [block for page in PAGES.values() for block in re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)]


@pytest.mark.parametrize("example", EXAMPLES, ids=[block.partition(":")[0] for block in EXAMPLES])
def test_an_example_loads(tmp_path, example):
    write(tmp_path, {"parts.csv": "code,name\n007,Bolt", "shop.py": "def convert(amount: int): ..."})
    assert make_study(tmp_path, **yaml.safe_load(example)).spec.assertions > 0


def test_every_key_is_documented():
    keys = (ToolSettings.model_fields.keys() | AgentSettings.model_fields.keys()) - {"function"}
    assert [key for key in keys if f"`{key}`" not in PAGES["tools"]] == []
