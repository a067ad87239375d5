"""A simulated model whose true score is known for any skill text.

An output passes a criterion when the case's ease, plus the hidden effects of the skill's rules, plus
noise, is above zero. The proposer writes rules whose effects are drawn at random.
"""

import json
import re
from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np
from scipy.special import ndtr

from tests.support.studies import write_study
from workbench import Study

UNSEEN_CASES = 1000
GRADER = """
def grade(output, name):
    return float(output.partition(name + "=")[2].split()[0])
"""


@dataclass(frozen=True)
class Conditions:
    """Effects are in standard deviations of the cases' ease."""

    cases: int = 30
    criteria: int = 4
    noise: float = 1.0  # between repeats of one case
    helps: float = 0.3  # the chance that a rule helps its criterion
    memorises: float = 0.1  # or that it helps only the cases that its proposer saw
    harms: float = 0.15  # the chance that it also hurts some criterion
    size: float = 1.2
    reach: float = 1.0  # the share of cases that a rule acts on
    quirks: float = 0.0  # each rule also moves each case at random, by about this much
    sweeps: float = 0.0  # the chance that a rule lifts every criterion, and gives each other rule a new effect
    interplay: float = 0.0  # each pair of rules also moves each criterion at random, by about this much
    rewords: float = 0.0  # the chance that an edit replaces or deletes a rule
    misjudged: float = 0.0  # the share of verdicts that are wrong
    own_criteria: bool = False  # no two cases share a criterion's id
    graded: bool = False  # scores run from 0 to 1, and criteria have weights


class Simulation:
    def __init__(self, conditions, seed, rules=()):
        """`rules` are in the skill from the start: for each, its criterion's number and its effect."""
        self.conditions, self.seed, self._rng = conditions, seed, np.random.default_rng(seed)
        self.names = [f"check{n}" for n in range(conditions.criteria)]
        self.weights = 1.0 + np.arange(conditions.criteria) * conditions.graded
        self._shape = (conditions.cases + UNSEEN_CASES, conditions.criteria)
        self._ease = self._rng.normal(np.linspace(-0.8, 0.8, conditions.criteria), 1, self._shape)
        self._effects = [size * np.eye(conditions.criteria)[aim] + np.zeros(self._shape) for aim, size in rules]
        self._beside_sweeping, self._sweeping = {}, set()
        self.skill = "# Notes\n\n" + "".join(f"- Follow rule {n}.\n" for n in range(len(rules)))
        self.prompts = []

    def study(self, folder, **keys):
        cases = [{"id": f"c{n}", "input": f"item {n}"} for n in range(self.conditions.cases)]
        for case in cases:
            case["criteria"] = [self._criterion(n, case["id"]) for n in range(len(self.names))]
        study = write_study(folder, cases, criteria=[], seed=self.seed, **keys)
        (study / "notes.md").write_text(self.skill, encoding="utf-8")
        graders = "".join(f"\n\ndef {name}(output):\n    return grade(output, {name!r})\n" for name in self.names)
        (study / "graders.py").write_text(GRADER + graders, encoding="utf-8")
        return Study.load(study, folder / "runs", models={"target": self.target, "proposer": self.proposer})

    def true_change(self, skill):
        """For each criterion, on cases that no search has seen."""
        return self._rates(skill) - self._rates(self.skill)

    def true_lift(self, skill):
        return float(np.average(self.true_change(skill), weights=self.weights))

    async def target(self, messages):
        conditions, case = self.conditions, int(re.findall(r"item (\d+)", messages[-1]["content"])[0])
        self.prompts.append(messages[0]["content"])
        level = self._level(messages[0]["content"], case) + self._rng.normal(0, conditions.noise, len(self.names))
        scores = ndtr(level) if conditions.graded else level > 0
        scores = np.where(self._rng.random(len(scores)) < conditions.misjudged, 1 - scores, scores)
        return f"item {case}: " + " ".join(f"{n}={score:.2f}" for n, score in zip(self.names, scores, strict=True))

    async def proposer(self, messages, schema):
        prompt, edits = messages[-1]["content"], schema["properties"]["edits"]
        seen = [int(number) for number in re.findall(r"item (\d+)", prompt)]
        present = re.findall(r"^- Follow rule \d+\.$", prompt, re.MULTILINE)
        proposed = []
        for name in edits["items"]["properties"]["criterion"]["enum"][: edits["maxItems"]]:
            line = self._new_rule(self.names.index(name.partition("-")[0]), seen)
            find = str(self._rng.choice(present)) if present and self._rng.random() < self.conditions.rewords else ""
            replace = "" if find and self._rng.random() < 0.25 else line
            proposed.append({"criterion": name, "hypothesis": "It may help.", "find": find, "replace": replace})
        return json.dumps({"edits": proposed})

    def _criterion(self, number, case):
        name = self.names[number]
        check = {"python": f"graders.py:{name}"} if self.conditions.graded else {"contains": f"{name}=1"}
        return {
            "id": f"{name}-{case}" if self.conditions.own_criteria else name,
            "weight": self.weights[number].item(),
        } | check

    def _new_rule(self, aim, seen):
        conditions, number = self.conditions, len(self._effects)
        self._effects.append(self._draw_effect(aim, seen))
        if conditions.sweeps:
            self._beside_sweeping[number] = self._draw_effect(aim, seen)
            if self._rng.random() < conditions.sweeps:
                self._effects[number] += self._rng.gamma(4, conditions.size / 4, len(self.names))
                self._sweeping.add(number)
        return f"- Follow rule {number}."

    def _draw_effect(self, aim, seen):
        conditions, rng = self.conditions, self._rng
        effect, kind = np.zeros(self._shape), rng.random()
        if kind < conditions.helps + conditions.memorises:
            effect[slice(None) if kind < conditions.helps else seen, aim] = rng.gamma(4, conditions.size / 4)
        if rng.random() < conditions.harms:
            effect[:, rng.integers(len(self.names))] -= rng.gamma(4, conditions.size / 4)
        effect *= rng.random((len(effect), 1)) < conditions.reach
        return effect + rng.normal(0, conditions.quirks, self._shape) if conditions.quirks else effect

    def _level(self, skill, cases):
        """Of several rules that help a criterion, only the strongest counts in full."""
        rules = sorted(int(number) for number in re.findall(r"Follow rule (\d+)", skill))
        leader = min(self._sweeping.intersection(rules), default=None)
        effects = [(self._effects if leader in (None, n) else self._beside_sweeping)[n][cases] for n in rules]
        strongest = np.max([0 * self._ease[cases], *effects], axis=0)
        rest = sum(np.minimum(effect, 0) + np.maximum(effect, 0) / 2 for effect in effects)
        pairs = combinations(rules, 2) if self.conditions.interplay else ()
        together = self.conditions.interplay * sum(_chance_effect(self.seed, *pair, len(self.names)) for pair in pairs)
        return self._ease[cases] + rest + strongest / 2 + together

    def _rates(self, skill):
        conditions = self.conditions
        level = self._level(skill, slice(conditions.cases, None))
        rates = ndtr(level / np.hypot(conditions.noise, conditions.graded)).mean(axis=0)
        return rates + conditions.misjudged * (1 - 2 * rates)


@cache
def _chance_effect(seed, first, second, criteria):
    return np.random.default_rng([seed, first, second]).normal(size=criteria)
