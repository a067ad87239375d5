"""A run as plain text, for the terminal, `repr` and commit messages."""

from collections.abc import Iterator, Sequence

from workbench.domain.cases import TriggerQuery
from workbench.domain.results import (
    AuditResult,
    BaselineResult,
    CompareResult,
    DraftedQueriesResult,
    LogsResult,
    QueryRate,
    RuleRate,
    ThemesResult,
    TriggersImproveResult,
    TriggersResult,
    VerifyResult,
)
from workbench.domain.wording import INTERVAL, count, shorten, signed
from workbench.store.record import Record
from workbench.store.versions import saved_path
from workbench.views import trigger_words
from workbench.views.review_words import warn_of_edits
from workbench.views.spot_check import corrected_lines
from workbench.views.words import caveats, run_models, side_by_side, spending, summarise

MOST_LISTED = 15


def summarise_run(record: Record, diff: str | None = None) -> str:
    """Without the `diff`, it names no saved file either: that path would mean nothing on another machine."""
    summary = summarise(record)
    lines = [f"Run {record.name}", summary.headline, *map(str, summary.figures), *_listing(record), *summary.remarks]
    lines += corrected_lines(record)
    if diff is not None and (saved := saved_path(record)):
        lines.append(f"Saved: {saved}" if isinstance(record.outcome, AuditResult) else f"Saved: {saved}\n\n{diff}")
        lines.append(warn_of_edits(record))
    return "\n".join(filter(None, [*lines, *caveats(record), spending(record), *run_models(record)]))


def _listing(record: Record) -> Iterator[str]:
    match result := record.outcome:
        case BaselineResult() | LogsResult():
            rules = result.rules if isinstance(result, LogsResult) else ()
            listed_below = {rule.criterion for rule in rules}
            ranked = sorted((c for c in result.criteria.items() if c[0] not in listed_below), key=lambda c: c[1].score)
            rows = [f"{c.score:>4.0%} ({c.interval[0]:>4.0%} to {c.interval[1]:>4.0%})  {name}" for name, c in ranked]
            yield from _first(rows, "more criteria, which score no lower")
            yield from _broken_rules(rules)
        case VerifyResult() | CompareResult():
            moved = [(name, result.compared.criteria[name]) for name in (*result.fell, *result.rose)]
            yield from _first([f"{change.before:>4.0%} to {change.after:>4.0%}  {name}" for name, change in moved])
            if isinstance(result, CompareResult):
                sides = [("", "A", "B"), *side_by_side(result)]
                width = max(len(a) for _, a, _ in sides)
                yield from (f"{name:<24}{a:<{width}}  {b}" for name, a, b in sides)
        case AuditResult():
            yield from _rules(result, saved=bool(saved_path(record)))
        case TriggersResult() | TriggersImproveResult():
            yield from _triggers(result)
        case DraftedQueriesResult():
            yield from (f"  {_wanted(query)}  {query.query}" for query in result.drafted_queries)
        case ThemesResult():
            yield from (f"  {theme}" for theme in result.themes)


def _broken_rules(rules: Sequence[RuleRate]) -> Iterator[str]:
    rows = [
        f"{rule.rate:>4.0%} ({rule.low:>4.0%} to {rule.high:>4.0%})  {rule.broken:>3} of {rule.applicable:<3}  "
        f"{rule.criterion}  {shorten(rule.rule, 70)}"
        for rule in rules
        if rule.broken
    ]
    if rules:
        yield f"Of {count(len(rules), 'rule')}, the judge found {len(rows)} broken." + (
            " The most often broken first, with the rate where each applies:" if rows else ""
        )
    yield from _first(rows)
    if rows:
        yield "`workbench add-rule STUDY ID` makes one a criterion, and `workbench spot-check RUN` checks the judge."


def _rules(result: AuditResult, saved: bool) -> Iterator[str]:
    yield f"What each rule adds to the score, in points with a {INTERVAL}:"
    idle = [rule for rule in result.rules if rule.untested and not rule.dropped and rule.low <= 0 <= rule.high]
    left_out = set(idle[MOST_LISTED:])
    for rule in sorted(set(result.rules) - left_out, key=lambda rule: (-rule.worth, rule.line)):
        worth = f"{signed(rule.worth):>5} ({signed(rule.low):>5} to {signed(rule.high):>5})"
        fate = "cut" if rule.dropped and saved else "kept"
        yield f"  {worth}  {'untested' if rule.untested else rule.mark:<20}  {fate:<4}  {shorten(rule.rule, 61)}"
    if left_out:
        yield f"  and {len(left_out)} more that are untested, and kept."


def _triggers(result: TriggersResult | TriggersImproveResult) -> Iterator[str]:
    before = result.triggers_before if isinstance(result, TriggersImproveResult) else None
    if rates := result.triggers:
        for name in trigger_words.MEANINGS:
            now = trigger_words.describe_measure(rates, name)
            if before:
                now = f"{trigger_words.describe_measure(before, name)} before, {now} after"
            yield f"{name}: {now}."
        if rates.misses:
            yield f"Misses went to: {trigger_words.describe_picks(rates.misses)}."
        rows = [
            f"{_wanted(query)}  {shorten(query.query, 100)} -> {trigger_words.describe_picks(query.picks)}"
            for query in trigger_words.mistakes(rates)
        ]
        yield from _first(rows)
    if result.control:
        yield result.control.explanation


def _wanted(query: TriggerQuery | QueryRate) -> str:
    return "should    " if query.should_trigger else "should not"


def _first(rows: list[str], rest: str = "more") -> Iterator[str]:
    yield from (f"  {row}" for row in rows[:MOST_LISTED])
    if len(rows) > MOST_LISTED:
        yield f"  and {len(rows) - MOST_LISTED} {rest}."
