"""A study whose run stalls at a known point, so that tests can look at it and stop it with no race."""

import time

from tests.support.studies import write_study

MARKUP = '<img src=x onerror="document.title=1"> costs $5 and $10'
_GATED_MODEL = """

async def gated(messages, schema=None):
    import asyncio, pathlib

    here = pathlib.Path(__file__).parent
    while not schema and all(rule in messages[0]["content"] for rule in RULES.values()):
        if (here / "open").exists():
            break
        (here / "waiting").touch()
        await asyncio.sleep(0.02)
    return reply(messages, schema)
"""


def write_gated_study(folder, **keys):
    """One edit is kept. The second one's samples then wait until the study's folder has a file named `open`."""
    cases = [{"id": f"c{number}", "input": f"request {number}: {MARKUP}"} for number in range(10)]
    models = {"target": {"python": "scripted.py:gated"}}
    study = write_study(folder, cases, models=models, strategy="stepwise", **keys)
    with (study / "scripted.py").open("a", encoding="utf-8") as file:
        file.write(_GATED_MODEL)
    return study


def wait_for_gate(study):
    """Only the test's timeout ends this wait."""
    while not (study / "waiting").exists():
        time.sleep(0.02)
