"""What is said of a run. The terminal, the pages and the Markdown only lay these sentences out."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from workbench.domain.results import (
    AuditResult,
    BaselineResult,
    CarryOverResult,
    CompareResult,
    CondenseResult,
    ConfirmedResult,
    DraftedQueriesResult,
    FillInResult,
    ImproveResult,
    Interval,
    LogsResult,
    Measurement,
    SampleCounts,
    ShorterResult,
    Side,
    ThemesResult,
    TriggersResult,
    VerifyResult,
)
from workbench.domain.wording import INTERVAL, count, dollars, percent, points, shorten, signed_interval
from workbench.search.stop import EXPLANATIONS
from workbench.store.record import Record
from workbench.tasks.held_out_uses import overuse_warning
from workbench.views.log_words import log_caveats, log_remarks

REASONS_NAMED = 3
CONCLUSIONS = {"improved": "Improved", "unproven": "Probably better, but unproven", "no_gain": "No gain"}
PREFERENCES = {
    "better": ("improved", "B is better than A"),
    "worse": ("failed", "B is worse than A"),
    "unclear": ("unproven", "Unclear whether B is better than A"),
}
TARGET_ONLY = "Each side's tokens and cost are the target's, without the judge's."
PHASES = {
    "search": "Searching for better wording",
    "confirm": "Confirming on fresh samples",
    "baseline": "Scoring the skill",
    "no_skill": "Running the cases with no skill",
}
_WITHHELD = {"refusal": "were refusals", "filter": "were filtered", "reasoning": "spent every token on reasoning"}
_CUT = "`--cut-untested` (in a notebook, `cut_untested`)"
_TOOLS = {"live": "Tools were live.", "fixed": "Tools gave fixed replies.", "mixed": "Some tool replies were fixed."}
_RULE_MARKS = {
    "helps": "Rules that help",
    "no measurable effect": "Rules that show no effect",
    "harms": "Rules that harm",
}
_SHORTER = {
    "confirmed": ("improved", "Shorter version confirmed"),
    "unconfirmed": ("unproven", "Shorter version unproven"),
    "worse": ("failed", "No shorter version"),
    "none": ("none", "No shorter version"),
}


class KeyFigure(NamedTuple):
    """A tile on a page, and a line in a terminal."""

    name: str
    value: str
    basis: str = ""

    @property
    def label(self) -> str:
        return f"{self.name} {self.basis}".rstrip()

    def __str__(self) -> str:
        return f"{self.name}: {self.value} {self.basis}".rstrip() + "."


@dataclass(frozen=True)
class Summary:
    title: str = ""
    status: str | None = None  # gives the title its colour and symbol
    explanation: str = ""
    figures: Sequence[KeyFigure] = ()
    remarks: Sequence[str] = ()

    @property
    def headline(self) -> str:
        return f"{self.title}. {self.explanation}".rstrip() if self.title else self.explanation


def summarise(record: Record) -> Summary:
    match result := record.outcome:
        case None:
            return Summary("No result", explanation=why_unfinished(record))
        case ConfirmedResult():
            return _confirmation(result)
        case VerifyResult():
            return _drift(result)
        case CompareResult():
            return _comparison(result)
        case BaselineResult():
            return _baseline(result, record.skill.name)
        case LogsResult():
            figures = [_score(result, count(max(result.checked.values()), "conversation"))] if result.criteria else []
            figures += [KeyFigure("Complaints", f"{result.complaints:,}")] if result.complaints else []
            title = f"{count(result.conversations, 'recorded conversation')} of {record.skill.name}"
            return Summary(title, figures=figures, remarks=list(log_remarks(record, result)))
        case ShorterResult():
            return _shorter(result)
        case TriggersResult():
            return Summary(f"How often {record.skill.name} is picked")
        case DraftedQueriesResult():
            advice = (
                f"A model wrote and labelled these queries, so read and correct them in {result.path}. "
                "They are read from there, unless study.yaml sets `triggers`."
            )
            return Summary("Drafted queries", explanation=advice)
        case ThemesResult():
            return Summary(f"Found {count(len(result.themes), 'theme')}")
        case FillInResult():
            return Summary(f"Filled in {count(result.outputs, 'output')}")
    return Summary()


def why_unfinished(record: Record) -> str:
    return (
        record.failure.message if record.failure else "It is still running, or was cut short. The same name resumes it."
    )


def why_unscored(record: Record) -> str:
    reasons = Counter(v.reason for sample in record.samples.values() for v in sample.verdicts if v.unscored)
    lead = "The cause" if len(reasons) == 1 else "The commonest cause"
    return f"{lead}: {shorten(reasons.most_common(1)[0][0], 400)}" if reasons else ""


def caveats(record: Record) -> Iterator[str]:
    """What a reader must know before trusting the numbers."""
    result = record.outcome
    if isinstance(result, ConfirmedResult) and result.confirmed_on and not result.held_out:
        yield "No cases were held out, so this holds for these cases only."
    if isinstance(result, ImproveResult):
        if result.stopped == "budget" and result.rounds == 0:
            yield "The budget left no room to try an edit. Raise `budget` and run the same name again."
        if warning := overuse_warning(result.held_out_uses):
            yield warning
        if result.refused:
            yield _refusals(result.refused)
    if isinstance(result, ShorterResult):
        yield "This holds for these cases and criteria only."
        yield from _untested_rules(result)
    if isinstance(result, LogsResult):
        yield from log_caveats(record, result)
    if isinstance(result, SampleCounts):
        yield from _mishaps(result)
        if result.errors and (cause := why_unscored(record)):
            yield cause
        if result.tools:
            yield _TOOLS[result.tools]
    if isinstance(result, BaselineResult):
        if result.no_skill:
            yield from (f"With no skill, {mishap}" for mishap in _mishaps(result.no_skill))
        if source := result.rescored_from:
            yield (
                f"Only the scoring had changed, so the outputs of run {source} were scored again. `fresh` samples anew."
            )
    if result:
        yield from result.notes


def spending(record: Record) -> str:
    spend = record.spend
    parts = [count(spend.calls, "call"), f"cost {dollars(spend.usd)}"]
    if spend.input_tokens:
        parts.insert(
            1, f"{spend.input_tokens:,} tokens in ({spend.cached_tokens:,} cached) and {spend.output_tokens:,} out"
        )
    return f"Spent: {'; '.join(parts)}."


def run_models(record: Record) -> list[str]:
    models = {role: model.description for role, model in record.header.models.items()}
    if isinstance(record.outcome, CompareResult):  # whose sides name their own
        models.pop("target", None)
    return describe_models(models)


def describe_models(models: Mapping[str, str]) -> list[str]:
    """A line for each model, from the description for each role."""
    return [
        f"{', '.join(role for role in models if models[role] == model).capitalize()}: {model}"
        for model in dict.fromkeys(models.values())
    ]


def lift_figure(result: ConfirmedResult) -> KeyFigure | None:
    """None unless it was confirmed."""
    if not result.confirmed_on or result.lift is None or result.lift_interval is None:
        return None
    cases = count(len(result.confirmed_on), "held-out case" if result.held_out else "case")
    return KeyFigure("Lift", points(result.lift), f"{_in_points(result.lift_interval)} on {cases}")


def side_by_side(result: CompareResult) -> list[tuple[str, ...]]:
    """Rows of a name, A's figure and B's."""

    def figures(side: Side) -> dict[str, str]:
        used = {f"{way.capitalize()} tokens a sample": side.tokens[way] / side.samples for way in ("input", "output")}
        return {
            "Version": side.label,
            "Model": side.model or "the study's runner",
            "Score": percent(side.score),
            "Samples": f"{side.samples:,}",
            **{name: f"{tokens:,.0f}" if side.tokens["input"] else "unknown" for name, tokens in used.items()},
            "Cost": dollars(side.usd),
            "Cost of 1,000 uses": dollars(side.usd and 1000 * side.usd / side.samples),
        }

    a, b = figures(result.a), figures(result.b)
    return [(name, a[name], b[name]) for name in a]


def before_and_now(before: float, now: float) -> str:
    return f"{percent(before)} before, {percent(now)} now"


def what_changed(result: VerifyResult) -> str:
    if result.changed:
        return f"Changed: {'; '.join(result.changed.values())}."
    if result.compared.score.fell or result.fell:
        return "Changed: nothing in the study, so look to the provider or the tools behind it."
    return "Changed: nothing in the study."


def against_minimum(result: VerifyResult) -> str:
    stands = "is below" if result.below_minimum else "meets"
    return f"The score of {percent(result.score)} {stands} the minimum of {percent(result.min_pass_rate)}."


def _confirmation(result: ConfirmedResult) -> Summary:
    title, figures, remarks = CONCLUSIONS[result.conclusion], [], []
    if lift := lift_figure(result):
        figures = [lift, KeyFigure("Score", f"{percent(result.baseline)} before, {percent(result.score)} after")]
    elif result.baseline is not None:
        searched = isinstance(result, ImproveResult) and (
            result.conclusion == "no_gain" or result.stopped == "interrupted"
        )
        figures = [KeyFigure("Baseline on the cases searched" if searched else "Baseline", percent(result.baseline))]
    if isinstance(result, CarryOverResult):
        remarks.append(f"The version is that of run {result.source}, which searched on {result.tuned_on}.")
    if isinstance(result, ImproveResult):
        rounds = count(result.rounds, "round")
        remarks.append(f"Stopped after {rounds}: {EXPLANATIONS[result.stopped]} ({result.stopped}).")
        if result.stopped == "interrupted":
            title = "Stopped, so not confirmed"
    return Summary(title, result.conclusion, result.explanation, figures, remarks)


def _drift(result: VerifyResult) -> Summary:
    score, since = result.compared.score, f"since run {result.against}"
    fell = ("the score", *result.fell) if score.fell else result.fell
    basis = f"{_in_points(result.lift_interval)} on {count(result.compared.cases, 'case')}"
    rose = ", ".join(("the score", *result.rose) if score.rose else result.rose)
    title = f"Better {since}: {rose} rose" if rose else f"No drift shown {since}"
    return Summary(
        title=f"Drift {since}: {', '.join(fell)} fell{f', and {rose} rose' if rose else ''}" if fell else title,
        status="passed" if result.passed else "failed",
        explanation=against_minimum(result) if result.below_minimum else "",
        figures=[
            _score(result),
            KeyFigure("Change", points(result.lift), f"{basis}: {before_and_now(score.before, score.after)}"),
        ],
        remarks=[what_changed(result)],
    )


def _comparison(result: CompareResult) -> Summary:
    (status, title), change = PREFERENCES[result.conclusion], result.compared.score
    basis = f"{_in_points(change.lift_interval)} on {count(result.compared.cases, 'case')}"
    return Summary(title, status, result.explanation, [KeyFigure("Lift", points(change.lift), basis)])


def _baseline(result: BaselineResult, skill: str) -> Summary:
    figures, remarks = [_score(result)], []
    if (bare := result.no_skill) and bare.lift is not None and bare.lift_interval is not None:
        figures.append(KeyFigure("With no skill", percent(bare.score)))
        figures.append(KeyFigure("Added by the skill", points(bare.lift), _in_points(bare.lift_interval)))
        if bare.lift_interval[0] <= 0:
            remarks.append("The skill is not shown to help.")
    return Summary(f"Baseline of {skill}", figures=figures, remarks=remarks)


def _shorter(result: ShorterResult) -> Summary:
    figures = []
    if isinstance(result, AuditResult):
        marks = Counter(rule.mark for rule in result.rules)
        figures += [KeyFigure(name, str(marks[mark])) for mark, name in _RULE_MARKS.items()]
    if isinstance(result, CondenseResult):
        basis = f"(from {result.size_before:,}; the aim was {result.size_wanted:,})"
        figures.append(KeyFigure("Size", f"{result.size:,} {result.unit}", basis))
    if result.lift is not None and result.lift_interval is not None:
        figures.append(KeyFigure("Change", points(result.lift), _in_points(result.lift_interval)))
    if result.saved:
        basis = f"({result.tokenizer or 'estimated'})"
        figures.append(KeyFigure("Tokens cut", f"{result.tokens_saved:,} of {result.tokens_before:,}", basis))
    if saving := result.per_thousand_uses:
        basis = "(as the provider counted" if saving.measured else "(if each reads all the text once"
        price = f"; {dollars(saving.usd)} at the list price)" if saving.usd else ")"
        figures.append(KeyFigure("Saved in 1,000 uses", f"{saving.tokens:,} input tokens", basis + price))
    status, title = _SHORTER[result.shorter]
    return Summary(title, status, result.explanation, figures)


def _untested_rules(result: ShorterResult) -> Iterator[str]:
    cure = f"Add criteria for them, or let them go with {_CUT}."
    if isinstance(result, AuditResult):
        untested = [rule for rule in result.rules if rule.untested]
        if (cut := sum(rule.dropped for rule in untested)) and result.saved:
            yield f"It cuts {count(cut, 'rule')} that no criterion exercises. Read the diff before you promote."
        elif untested and not cut:
            tokens = count(sum(rule.tokens for rule in untested), "token")
            yield f"It keeps {count(len(untested), 'rule')} ({tokens}) that no criterion exercises. {cure}"
    if isinstance(result, CondenseResult):
        if result.untested_changed and result.saved:
            changed = count(len(result.untested_changed), "rule")
            yield f"It changes {changed} that no criterion exercises. Read the diff before you promote."
        if result.size > result.size_wanted:
            yield f"The size was not reached. A rule that no criterion exercises can go only with {_CUT}."
        if result.refused:
            yield _refusals(result.refused)


def _score(result: Measurement, over: str = "") -> KeyFigure:
    basis = f"over {over or count(result.samples, 'sample')}"
    if ends := result.score_interval:
        basis = f"({INTERVAL} {percent(ends[0])} to {percent(ends[1])}) {basis}"
    return KeyFigure("Score", percent(result.score), basis)


def _in_points(ends: Interval) -> str:
    return f"({INTERVAL} {signed_interval(ends)})"


def _refusals(reasons: Mapping[str, int]) -> str:
    total, commonest = sum(reasons.values()), Counter(reasons).most_common(REASONS_NAMED)
    named = [f"{reason} ({edits})" for reason, edits in commonest]
    if rest := total - sum(edits for _, edits in commonest):
        named.append(f"and {rest} more")
    return f"{count(total, 'edit')} {'was' if total == 1 else 'were'} refused and never tried: {'; '.join(named)}."


def _mishaps(counts: SampleCounts) -> Iterator[str]:
    if counts.samples < counts.planned_samples:
        yield (
            f"{counts.samples} of {counts.planned_samples} samples were taken before the budget cut the run "
            "short. Raise `budget` and run the same name again to finish."
        )
    for why, number in counts.withheld.items():
        yield f"{number} of {counts.samples} replies {_WITHHELD[why]}. They are scored like any other."
    for answer, number in counts.abstained.items():
        yield f'The judge answered "{answer}" on {count(number, "check")}. That is neither a pass nor a failure.'
    if counts.errors:
        yield f"{counts.errors} of {counts.samples} samples have unscored checks, which count in no score."
    if counts.files_dropped:
        were = "was" if counts.files_dropped == 1 else "were"
        yield f"{count(counts.files_dropped, 'file')} {were} not kept. The list under each output says why."
    if counts.cut_off:
        yield f"{counts.cut_off} outputs were cut off at the limit, and fail every check that more text could undo."
