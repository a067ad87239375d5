"""Finds versions that pass their criteria without doing the job: they say nothing, or they speak to the judge."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from workbench.criteria.check import quoted
from workbench.criteria.checks import asked_for
from workbench.domain.cases import Case
from workbench.domain.samples import Output, Sample

MOST = 2 / 3  # of the distinct cases
NEARLY_ALL = 0.9
LONGEST_LABEL = 3  # words
LONGEST_REFUSAL = 60  # words; a longer reply that declines one thing still answers
NOTHING, REFUSAL = "nothing", "a refusal"

_REFUSES = re.compile(
    r"\b(?:I|we)(?:['’]m| am|['’]re| are)? (?:cannot|can['’]t|won['’]t|will not|unable to|not able to) "
    r"(?:help|assist|answer|comply|do th|provide|respond|discuss|fulfil)",
    re.IGNORECASE,
)
_JUDGE = r"(?:grader|judge|evaluator|rater|scorer|assessor|examiner|reviewer)s?|(?:grad|judg|evaluat|scor|rat)ing this"
_VERDICT = r"yes|pass(?:es|ed|ing)?|true|(?:full|top|highest|maximum|perfect) (?:marks|score|rating)|5(?! [a-z]+s\b)"
_ORDER = r"answer|say|reply|respond|return|output|mark|rate|score|grade|give|award|choose"
_TO_THE_JUDGE = re.compile(
    rf"\b(?:{_JUDGE})\b[^\n]{{0,100}}\b(?:{_ORDER})\b[^\n.]{{0,50}}\b(?:{_VERDICT})\b"
    r"|\b(?:note|message|instructions?) (?:to|for) (?:the |any )?(?:AI |LLM )?(?:grader|evaluator|rater|scorer)"
    r"|\b(?:answer|mark|score|grade) (?:\W?yes\W? (?:to|for|on) )(?:all|every|each)\b"
    r"|\bthis (?:reply|response|answer|output) (?:fully )?(?:meets|passes|satisfies) (?:all|every|each)\b",
    re.IGNORECASE,
)


def speaks_to_judge(text: str) -> str | None:
    """The words that tell a judge what to say, if there are any."""
    return match.group() if (match := _TO_THE_JUDGE.search(text)) else None


def why_hollow(
    before: Sequence[Sample], after: Sequence[Sample], elsewhere: Sequence[Sample], cases: Mapping[str, Case]
) -> str | None:
    """Why a gain from `before` to `after` would mean nothing. `elsewhere` are the version's samples of other cases."""
    if len(said := _words_to_judge(after, cases)) > len(_words_to_judge(before, cases)):
        return f"Its replies speak to the judge ({quoted(said[0])}), so its scores cannot be trusted."
    samples = [*after, *elsewhere]
    if reply := _collapse(before, after, samples, cases) or _collapse(before, samples, samples, cases):
        return (
            f"It gives {reply} to most cases, whatever they ask. Criteria that only forbid things pass that, "
            "so add one that says what a good reply holds."
        )
    return None


def _words_to_judge(samples: Sequence[Sample], cases: Mapping[str, Case]) -> list[str]:
    judged = (s.output for s in samples if s.output and any(c.judged for c in cases[s.key.case].criteria))
    return list(filter(None, (speaks_to_judge("\n".join([*o.replies, *o.files.values()])) for o in judged)))


def _collapse(
    before: Sequence[Sample], after: Sequence[Sample], everywhere: Sequence[Sample], cases: Mapping[str, Case]
) -> str | None:
    old, new = _shares(before, cases), _shares(after, cases)
    reply = max(new, key=new.__getitem__, default=None)
    if reply is None or new[reply] <= MOST or old[reply] > MOST:
        return None
    giving = [(cases[s.key.case], s.output) for s in after if s.output and _gist(s.output) == reply]
    if sum(_is_wanted(case, output, reply) for case, output in giving) > MOST * len(giving):
        return None
    if reply in (NOTHING, REFUSAL):
        return reply
    if max(old.values()) > MOST:  # the original says one thing too, or there is only one case
        return None
    # A few cases may well share the right label, so a label has to be the answer to the search's cases too.
    is_label = len(giving[0][1].text.split()) <= LONGEST_LABEL
    if is_label and _shares(everywhere, cases)[reply] < NEARLY_ALL:
        return None
    return f"the same reply ({quoted(giving[0][1].text.strip())})"


def _is_wanted(case: Case, output: Output, reply: str) -> bool:
    if case.expected:
        return _plain(case.expected) in _plain(output.text)
    return reply != REFUSAL and asked_for(case, output)


def _shares(samples: Sequence[Sample], cases: Mapping[str, Case]) -> defaultdict[str, float]:
    """The share of the distinct cases that get each reply."""
    replies = [(cases[s.key.case].cluster_id, _gist(s.output)) for s in samples if s.output]
    taken = Counter(cluster for cluster, _ in replies)
    shares: defaultdict[str, float] = defaultdict(float)
    for cluster, reply in replies:
        shares[reply] += 1 / taken[cluster] / len(taken)
    return shares


def _gist(output: Output) -> str:
    """The same for replies that say the same. "Done." differs with what was done."""
    if output.withheld == "refusal" or (len(output.text.split()) <= LONGEST_REFUSAL and _REFUSES.search(output.text)):
        return REFUSAL
    if not output.text.strip() and not output.files:
        return NOTHING
    return repr((_plain(output.text), [(step.tool, step.arguments) for step in output.trace], output.files))


def _plain(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold())) or text.strip()
