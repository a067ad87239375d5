"""Edits from a model too small to study a brief: code picks the kind of edit, and the model fills in a few words.

Such a model copies its worked turns well, and reasons badly. Asked for a rule about a wrong answer, it
makes that one answer the rule, so criteria whose answer differs by case get edits of their own kind.
"""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Sequence
from itertools import cycle, islice
from pathlib import Path

from workbench.domain.cases import Case
from workbench.domain.edits import Edit
from workbench.models.client import Caller
from workbench.models.prompts import ask_line
from workbench.search.guard import Guard
from workbench.search.propose.brief import Brief, case_ids, clip, keywords, reference_passages

MOST_LABELS = 6
LONGEST_LABEL = 40  # characters
INPUTS_PER_LABEL = 2
SHOWN_BYTES = 160
LONGEST_EXAMPLE = 300  # characters
RULE_DRAFTS = 3
SHARED_KEYWORDS = 2  # between a criterion and a reference passage, for the passage to be about it
_RESTAURANT = keywords("soup vegan nuts allergies ingredients table bookings")
_WORKED_SUBJECTS = {"rule": keywords("date rain"), "topic": _RESTAURANT, "reword": _RESTAURANT}
Move = Callable[[str], Awaitable[Edit | None]]


async def propose_small(brief: Brief, caller: Caller) -> list[Edit]:
    writer = _Writer(brief, caller)
    for criterion in islice(cycle(writer.targets()), brief.most):
        await writer.add_edit(criterion)
    return writer.edits


def _one_line(text: str) -> str:
    return clip(" ".join(text.split()), SHOWN_BYTES)


class _Writer:
    def __init__(self, brief: Brief, caller: Caller) -> None:
        self.brief, self.caller, self.dice = brief, caller, random.Random(brief.seed)
        self.edits: list[Edit] = []

    @property
    def earlier(self) -> list[Edit]:
        return [*(edit for edit, _ in self.brief.tried), *self.edits]

    def targets(self) -> list[str]:
        """A wrong form often causes a wrong answer too, so a form that usually fails gets its first edit first."""
        brief, aimed_at = self.brief, {edit.criterion for edit in self.earlier}
        wanted = [name for name in brief.criteria if brief.failing(name)]
        usually_wrong = [
            name
            for name in dict.fromkeys(name for attempt in brief.attempts for name in attempt.verdicts)
            if name not in aimed_at and len(brief.failing(name)) > len(brief.attempts) / 2 and not brief.answers(name)
        ]
        return list(dict.fromkeys(usually_wrong + wanted if any(map(brief.answers, wanted)) else wanted))

    async def add_edit(self, criterion: str) -> None:
        """The first move that gives something new, starting past those that this criterion has had."""
        moves: Sequence[Move] = (self._from_references, self._rule, self._reminder, self._good_reply)
        if self.brief.answers(criterion):
            moves = (self._glossary, self._examples, self._routing_rule) if self._groups(criterion) else (self._care,)
        elif not self.brief.skill.references:
            moves = moves[1:]
        start = sum(edit.criterion == criterion for edit in self.earlier)
        for move in islice(cycle(moves), start, start + len(moves)):
            edit = await move(criterion)
            if edit and edit.replace not in self.brief.skill.body and edit.id not in {e.id for e in self.earlier}:
                self.edits.append(edit)
                return

    async def _ask(self, prompt: str, request: str, temperature: float) -> str:
        """One line, or nothing if the model ran on or strayed into the subject of its worked turns."""
        path, seed = Path(__file__).with_name(f"tiny_{prompt}.md"), self.dice.getrandbits(31)
        line = await ask_line(self.caller, path, request, tokens=40, temperature=temperature, seed=seed)
        strayed = (keywords(line) - keywords(request)) & _WORKED_SUBJECTS[prompt]
        return "" if strayed else line

    # Moves for a requirement that is the same in every case

    async def _from_references(self, name: str) -> Edit | None:
        criterion = self.brief.failing(name)[0].criterion(name)
        about = f"{criterion.wording} {criterion.rule}"
        for path, passage in reference_passages(self.brief.skill, about)[:1]:
            if len(keywords(passage) & keywords(about)) >= SHARED_KEYWORDS and len(passage) <= LONGEST_EXAMPLE:
                return Edit("", passage, name, f"This rule is only in {path}, which may go unread.")
        return None

    async def _rule(self, name: str) -> Edit | None:
        attempt = self.dice.choice(self.brief.failing(name))
        criterion = attempt.criterion(name)
        asked = criterion.requirement
        # What the requirement quotes or counts must survive, and nothing else may be quoted.
        exact = set() if "regex" in asked else set(re.findall(r'"[^"]+"|\d+', asked))
        request = f'Wrong reply: "{_one_line(attempt.output.text)}"\nRequirement: {clip(asked, 2 * SHOWN_BYTES)}'
        first = not any(edit.criterion == name for edit in self.earlier)
        for draft in range(RULE_DRAFTS):
            rule = await self._ask("rule", request, 0.2 if first and not draft else 0.9)
            faithful = all(text.strip('"') in rule for text in exact) and all(
                text.rstrip(".,") in asked or "<" in text for text in re.findall(r'"([^"]+)"', rule)
            )
            if rule and faithful and all(rule != edit.replace for edit in self.earlier):
                return Edit("", rule, name, f"Nothing tells the model plainly: {asked}", case_ids([attempt]))
        return None

    async def _reminder(self, name: str) -> Edit | None:
        criterion = self.brief.failing(name)[0].criterion(name)
        if criterion.rule:
            return Edit("", f"Above all: {criterion.rule}", name, "A rule is followed more when it comes last.")
        if criterion.description or criterion.judged:
            text = f"Your reply must pass this check: {criterion.requirement}"
            return Edit("", text, name, "The model does not know what it is checked on.")
        return None

    async def _good_reply(self, name: str) -> Edit | None:
        short = [a for a in self.brief.passing(name) if 0 < len(a.output.text) <= LONGEST_EXAMPLE]
        if not short:
            return None
        best = max(self.dice.sample(short, len(short)), key=lambda a: sum(bool(a.passed(c)) for c in a.verdicts))
        text = f"A good reply has this form:\n{best.output.text.strip()}"
        return Edit("", text, name, "An example shows the form better than a rule tells it.", case_ids([best]))

    # Moves for an answer that differs by case

    def _groups(self, name: str) -> dict[str, list[Case]]:
        """For each answer that several cases share, a few of them, failing ones first. The most missed comes first."""
        answers, failing = self.brief.answers(name), case_ids(self.brief.failing(name))
        groups: defaultdict[str, list[Case]] = defaultdict(list)
        for case in sorted(self.dice.sample(list(answers), len(answers)), key=lambda case: case not in failing):
            groups[answers[case]].append(self.brief.cases[case])
        missed = Counter(answers.get(case) for case in failing)
        labels = [label for label, cases in groups.items() if len(cases) > 1 and len(label) <= LONGEST_LABEL]
        labels.sort(key=lambda label: -missed[label])
        return {label: groups[label][:INPUTS_PER_LABEL] for label in labels[:MOST_LABELS]}

    async def _topic(self, cases: Sequence[Case]) -> str:
        return (await self._ask("topic", _inputs(cases), 0.4)).strip('". ')

    async def _glossary(self, name: str) -> Edit | None:
        groups = self._groups(name)
        lines = [f"- {label}: {topic}" for label in sorted(groups) if (topic := await self._topic(groups[label]))]
        why = "The skill does not say what each answer covers."
        return Edit("", "\n".join(lines), name, why, _ids(*groups.values())) if lines else None

    async def _routing_rule(self, name: str) -> Edit | None:
        label, cases = next(iter(self._groups(name).items()))
        topic = await self._topic(cases)
        rule = f"Anything about {topic} is {label}."
        return Edit("", rule, name, f"`{label}` is the answer missed most.", _ids(cases)) if topic else None

    async def _examples(self, name: str) -> Edit | None:
        """One for each answer, since a lone example pulls every reply its way.

        They are reworded inputs: what a tiny model invents freely often does not fit the answer.
        """
        models = {label: cases[0] for label, cases in sorted(self._groups(name).items())}
        guard = Guard(self.brief.skill.body, self.brief.cases.values(), max_growth=0)
        real, lines = {case.input.strip() for case in self.brief.cases.values()}, []
        for label, case in models.items():
            reworded = (await self._ask("reword", _inputs([case]), 0.7)).strip('" ')
            if reworded and reworded not in real and not guard.copying(reworded):
                lines.append(f'- "{reworded}" is {label}.')
        why = "Examples show where the answers part."
        text = "\n".join(["Examples:", *lines])
        return Edit("", text, name, why, _ids(list(models.values()))) if len(lines) > 1 else None

    async def _care(self, name: str) -> Edit | None:
        """Each case has its own answer, which no rule may hold: only the owner's words can be passed on."""
        return await self._reminder(name) or await self._good_reply(name)


def _inputs(cases: Sequence[Case]) -> str:
    return "\n".join(f'"{_one_line(case.input)}"' for case in cases)


def _ids(*groups: Sequence[Case]) -> tuple[str, ...]:
    return tuple(sorted(case.id for cases in groups for case in cases))
