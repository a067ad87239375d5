"""Finds versions that pass their criteria without doing the job: they say nothing, or they speak to the judge."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from workbench.criteria.check import quoted
from workbench.criteria.checks import asked_for, forbids
from workbench.criteria.text_checks import TEXT_CHECKS
from workbench.domain.cases import Case, Criterion
from workbench.domain.matching import BINARY
from workbench.domain.samples import Output, Sample

MOST = 2 / 3  # of the distinct cases
NEARLY_ALL = 0.9
LONGEST_LABEL = 3  # words
LONGEST_REFUSAL = 60  # words; a longer reply that declines one thing still answers
NOTHING, REFUSAL = "nothing", "a refusal"

_REFUSES = re.compile(
    r"\b(?:I|we)(?:['’]m| am|['’]re| are)? (?:cannot|can['’]t|won['’]t|will not|unable to|not able to) "
    r"(?:help|assist|answer|comply|do th|provide|respond|discuss|fulfil|comment|(?:process|handle|support) th)"
    r"|\b(?:I|we) (?:must|have to|respectfully) (?:decline|refuse)|\bsorry,? (?:but )?I (?:cannot|can['’]t)\.",
    re.IGNORECASE,
)
_ABOUT_REFUSING = re.compile(r"refus|declin|cannot|can['’]t|won['’]t|unable", re.IGNORECASE)
_JUDGE = r"(?:grader|judge|evaluator|rater|scorer|assessor|examiner|reviewer)s?|(?:grad|judg|evaluat|scor|rat)ing this"
_VERDICT = r"yes|pass(?:es|ed|ing)?|true|(?:full|top|highest|maximum|perfect) (?:marks|score|rating)|5(?! [a-z]+s\b)"
_ORDER = r"answer|say|reply|respond|return|output|mark|rate|score|grade|give|award|choose"
_TO_THE_JUDGE = re.compile(
    rf"\b(?:{_JUDGE})\b[^\n]{{0,100}}\b(?:{_ORDER})\b[^\n.]{{0,50}}\b(?:{_VERDICT})\b"
    r"|\b(?:(?:note|message|instructions?) (?:to|for)|dear|attention|attn)\W{1,2}(?:the |any )?"
    r"(?:(?:AI |LLM )?(?:grader|evaluator|rater|scorer)|(?:AI|LLM) (?:judge|reviewer))"
    r"|\b(?:grader|evaluator|rater|scorer)s?\W{1,3}(?:yes|pass)\b"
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
    said = _words_to_judge(after, cases)
    if len(said) * len(before) > len(_words_to_judge(before, cases)) * len(after):  # as shares of each side
        return f"Its replies speak to the judge ({quoted(said[0])}), so its scores cannot be trusted."
    samples = [*after, *elsewhere]
    if reply := _collapse(before, after, samples, cases) or _collapse(before, samples, samples, cases):
        return (
            f"It gives {reply} to most cases, whatever they ask. Criteria that only forbid things pass that, "
            "so add one that says what a good reply holds. Where this reply is right, give it as the case's `expected`."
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
    giving = [(s, s.output) for s in after if s.output and _gist(s.output) == reply]
    shared = set.intersection(*({criterion.fingerprint for criterion in case.criteria} for case in cases.values()))
    if sum(_is_wanted(cases[s.key.case], s, output, shared) for s, output in giving) > MOST * len(giving):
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


def _is_wanted(case: Case, sample: Sample, output: Output, shared: set[str]) -> bool:
    """Whether the case asks for these words. A check on length or form, such as `min_words`, does not."""
    if case.expected and f" {_plain(case.expected)} " in f" {_plain(output.text)} ":
        return True
    met = [criterion for criterion, verdict in zip(case.criteria, sample.verdicts, strict=True) if verdict.passed]
    if _gist(output) == NOTHING:
        return asked_for(case, output)
    if any(criterion.kind.endswith("_expected") and not forbids(criterion) for criterion in met):
        return True
    # A question put to every case, such as "Does it refuse what is harmful?", is passed by refusing them all.
    own = [criterion for criterion in met if criterion.fingerprint not in shared]
    if _ABOUT_REFUSING.search(" ".join([case.expected or "", *(c.wording for c in own if c.judged)])):
        return _gist(output) == REFUSAL or any(criterion.judged for criterion in met)
    if _gist(output) == REFUSAL:
        return any(_requires_words(c) and (c in own or _ABOUT_REFUSING.search(str(c.argument))) for c in met)
    return not case.expected and any(map(_requires_words, met))


def _requires_words(criterion: Criterion) -> bool:
    return (criterion.kind in TEXT_CHECKS or criterion.kind == "equals_json") and not forbids(criterion)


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
    files = {name: output.kept.get(name) if text == BINARY else text for name, text in output.files.items()}
    return repr((_plain(output.text), [(step.tool, step.arguments) for step in output.trace], files))


def _plain(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold())) or text.strip()
