"""The options that name a study, and override its settings."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from workbench.cli.common import Outcome


def takes_models(function: Callable[..., Outcome]) -> Callable[..., Outcome]:
    """Adds the options that name models. The function gets them as `models`, by role, as a study file has them."""

    @click.option("--model", help="The target model, such as openai/gpt-5.4-mini, claude-code or my_model.py:reply.")
    @click.option(
        "--api-base",
        help="The address of an OpenAI-compatible endpoint that serves --model. [default: the study's] "
        "`none` sends the models named here to their providers.",
    )
    @click.option("--api-key-env", help="The variable that holds the key for --model.")
    @click.option("--judge", help="The judge model.")
    @click.option("--proposer", help="The model that drafts criteria and proposes edits.")
    @functools.wraps(function)
    def gather(**options: Any) -> Outcome:
        from workbench.formats.study.settings import model_named

        target = _take(options, "model", "api_base", "api_key_env")
        direct = target.get("api_base", "").lower() == "none"
        if direct:
            del target["api_base"]
        if target and "model" not in target:
            raise click.UsageError("--api-base and --api-key-env go with --model.")
        models = {"target": target} if target else {}
        models |= {role: {"model": name} for role, name in _take(options, "judge", "proposer").items()}
        if direct:
            models = {role: model | {"api_base": None} for role, model in models.items()}
        named = {role: model if len(model) > 1 else model_named(model["model"]) for role, model in models.items()}
        return function(models=named, **options)

    return gather


def takes_study(function: Callable[..., Outcome], *, draft: bool = False) -> Callable[..., Outcome]:
    """Adds STUDY and the options that override it. The function gets the loaded `study` in place of `runs_dir`."""

    @click.argument("path", metavar="STUDY", type=click.Path(path_type=Path))
    @takes_models
    @click.option("--calls", type=int, help="Budget in calls. Each budget option replaces only its own limit.")
    @click.option("--usd", type=float, help="Budget in dollars.")
    @click.option("--hours", type=float, help="Budget in hours.")
    @click.option("--rounds", type=int, help="Budget in rounds.")
    @click.option("--strategy", type=click.Choice(["pooled", "stepwise"]), help="How to search.")
    @click.option("--repeats", type=int, help="Samples of each case.")
    @click.option("--concurrency", type=int, help="Calls at once.")
    @click.option("--seed", type=int, help="Decides the held-out cases and the search's choices.")
    @functools.wraps(function)
    def load(path: Path, runs_dir: Path | None, models: dict[str, Any], **options: Any) -> Outcome:
        from workbench.study import Study

        budget = _take(options, "calls", "usd", "hours", "rounds")
        overrides = _take(options, "strategy", "repeats", "concurrency", "seed")
        return function(
            Study.load(path, runs_dir, draft, models=models or None, budget=budget or None, **overrides), **options
        )

    return load


def _take(options: dict[str, Any], *keys: str) -> dict[str, Any]:
    """Removes these options, and returns those that were given."""
    return {key: value for key in keys if (value := options.pop(key)) is not None}
