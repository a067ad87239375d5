"""Names runs of a folder so that two share a study, model and parameters only if they may be averaged."""

import os
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from workbench.domain.events import Header, RunSettings

Labels = dict[str, str]


def label_runs(runs: Sequence[tuple[Header, RunSettings]]) -> list[Labels]:
    """For runs that come oldest first. A study whose skill, cases or criteria changed is a new revision."""
    folders, twins, revisions = defaultdict(set), defaultdict[str, dict[str, Any]](dict), _Numbers()
    for header, _ in runs:
        folders[header.skill].add(header.study)
        if target := header.models.get("target"):
            twins[target.name][repr(target.identity)] = target.identity
    labels = []
    for header, _ in runs:
        study, parts, target = header.skill, header.fingerprint, header.models.get("target")
        if len(others := folders[study]) > 1:
            place = header.study.parent if header.study.name == "study.yaml" else header.study
            study += f" ({os.path.relpath(place, os.path.commonpath(list(others)))})"
        revision = revisions.of(study, (parts.skill, parts.references, parts.cases, parts.criteria))
        model = (
            model_label(target.name, target.identity, [*twins[target.name].values()]) if target else "its own command"
        )
        labels.append({"study": study if revision == 1 else f"{study}, revision {revision}", "model": model})
    return _with_parameters(labels, runs)


def model_label(name: str, identity: Mapping[str, Any], twins: Sequence[Mapping[str, Any]]) -> str:
    """Models of one name, such as at two temperatures, are labelled with what differs."""
    own = [f"{key}={value}" for key, value in identity.items() if any(twin.get(key) != value for twin in twins)]
    return f"{name} ({', '.join(own)})" if own else name


def _with_parameters(labels: list[Labels], runs: Sequence[tuple[Header, RunSettings]]) -> list[Labels]:
    """Whatever else differs between the runs of one study and model."""
    numbers, traits = _Numbers(), []
    for label, (header, settings) in zip(labels, runs, strict=True):
        group, parts = tuple(label.values()), header.fingerprint
        own: dict[str, object] = {"setup": numbers.of(group, (parts.target, parts.runner))}
        if "judge" in header.models:
            own["judge"] = f"{numbers.of((group, 'judge'), parts.judge)} ({header.models['judge'].name})"
        if "proposer" in header.models:
            own |= {
                "proposer": header.models["proposer"].name,
                "strategy": settings.strategy,
                "budget": settings.budget,
            }
        traits.append({(group, name): f"{name}={value}" for name, value in own.items()})
    seen = defaultdict(set)
    for key, words in (trait for each in traits for trait in each.items()):
        seen[key].add(words)
    varied = (", ".join(words for key, words in each.items() if len(seen[key]) > 1) for each in traits)
    return [label | {"parameters": words} for label, words in zip(labels, varied, strict=True)]


class _Numbers(dict[Hashable, dict[Hashable, int]]):
    def of(self, group: Hashable, value: Hashable) -> int:
        """From 1, in the order in which a group's values are first seen."""
        known = self.setdefault(group, {})
        return known.setdefault(value, len(known) + 1)
