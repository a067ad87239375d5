import json
import os
import re

import pytest
from click.testing import CliRunner

from tests.support.agents import hide_real_agents
from tests.support.server import LoopbackServer
from workbench.cli import main
from workbench.models import model

PROVIDER_VARIABLE = re.compile(
    r"API_KEY|API_BASE|BASE_URL|AUTH_TOKEN"
    r"|^(OPENAI|ANTHROPIC|AZURE|AWS|GOOGLE|GEMINI|VERTEX|CLAUDE|CODEX|LITELLM|WORKBENCH_RUNS)"
)

for variable in filter(PROVIDER_VARIABLE.search, list(os.environ)):
    del os.environ[variable]
os.environ["MPLBACKEND"] = "Agg"
hide_real_agents()


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(model, "FIRST_WAIT", 0.002)
    monkeypatch.setattr(model, "LONGEST_WAIT", 0.02)
    monkeypatch.setattr(model, "OUTAGE_PATIENCE", 0.5)


@pytest.fixture
def server():
    with LoopbackServer() as running:
        yield running


@pytest.fixture
def cli(tmp_path):
    """Runs the command in this process, with runs in tmp_path/runs. `.data` is its JSON."""

    def run(*arguments, as_json=True):
        flags = ["--runs-dir", str(tmp_path / "runs"), *["--json"] * as_json]
        result = CliRunner().invoke(main, [*map(str, arguments), *flags], catch_exceptions=False)
        result.data = json.loads(result.stdout) if as_json and result.stdout else None
        return result

    return run
