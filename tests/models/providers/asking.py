"""Short ways to call a model, and to run a study on one."""

import asyncio
from pathlib import Path

from tests.support.studies import make_study
from workbench.domain.settings import ModelSettings
from workbench.models import catalogue
from workbench.models.background import background_loop
from workbench.models.messages import Request
from workbench.models.provider import Provider
from workbench.models.secrets import Secrets

STOCK = {"name": "stock", "parameters": {"part": "Its name"}, "reply": "12 left"}
NOTED = [{"id": "notes", "contains": "Noted"}]
JUDGED = [{"id": "greets", "judge": "Does it say Hello?"}]


def study_on(model, folder, cases=1, judge=None, **keys):
    models = {"target": model, **({"judge": judge} if judge else {})}
    return make_study(folder, cases, **{"criteria": NOTED, "repeats": 1, "models": models, **keys})


def outputs(run):
    return [sample.output for sample in run.record.select("baseline")]


def sender(model):
    """Sends one prompt at a time to the same Provider."""
    settings = ModelSettings.model_validate(model)
    provider = Provider(settings, catalogue.abilities(settings), Secrets(Path(__file__).parent))

    async def send(request, reread):
        await provider.open()
        return await provider.send(request, reread)

    def ask(prompt="Hi", system=None, reread=False, **fields):
        first = [{"role": "system", "content": system}] if system else []
        request = Request([*first, {"role": "user", "content": prompt}], **fields)
        return asyncio.run_coroutine_threadsafe(send(request, reread), background_loop()).result()

    return ask
