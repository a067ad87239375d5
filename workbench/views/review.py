"""A review as static HTML: the outputs side by side, the votes, and what became of the version."""

from workbench.analysis.review import Pair, Review
from workbench.store.record import Record
from workbench.views.markup import Html, badge, columns, details, heading, join, muted, note, shorten, tag, tiles
from workbench.views.outputs import input_view, output_view, verdict_list
from workbench.views.review_summary import describe_standing, describe_tally

MOST_PAIRS = 40


def review_html(record: Record) -> Html:
    """For the report. Empty unless the run ended on a new version."""
    if record.kind != "improve" or record.result is None or not (review := Review(record)).changed:
        return Html()
    return join(
        heading("Blind vote"),
        tally_html(review),
        heading("The outputs, side by side"),
        outputs_html(review),
        standing_html(review),
    )


def outputs_html(review: Review) -> Html:
    """Folded, so that they give nothing away before the vote. Cases where a check broke come first."""
    pairs = sorted(review.pairs, key=lambda pair: (-len(pair.turned(to=False)), -len(pair.turned(to=True))))
    cases = len(review.record.cases)
    lacking = f"{len(pairs)} of {cases} cases have an output of both versions."
    return join(
        map(_labelled, pairs[:MOST_PAIRS]),
        muted(f"The first {MOST_PAIRS} of {len(pairs):,}.") if len(pairs) > MOST_PAIRS else None,
        muted(lacking, " The review notebook's fill_in runs the rest.") if len(pairs) < cases else None,
        muted("One output is a small sample: a check can turn by luck.") if pairs else None,
    )


def blind_html(pair: Pair) -> Html:
    """With no verdicts, and nothing else that tells the versions apart."""
    sides = (join(tag("b", side), output_view(getattr(pair, version).output)) for side, version in pair.sides.items())
    return join(input_view(pair.case), columns(*sides))


def tally_html(review: Review) -> Html:
    tally = review.tally()
    counts = {"for the new version": tally["new"], "for the original": tally["original"], "ties": tally["tie"]}
    lost = [shorten(pair.case.id, 40) for pair in review.ballot if review.winner(pair) == "original"]
    return note(
        describe_tally(tally),
        tiles(counts) if any(counts.values()) else None,
        muted(f"The original won on: {', '.join(lost)}.") if lost else None,
        status={"new": "passed", "original": "failed"}.get(tally["preferred"], "unscored"),
    )


def standing_html(review: Review) -> Html:
    chosen = review.standing in ("promoted", "kept")
    return join(
        note(describe_standing(review), status="kept" if chosen else None),
        note("The saved file was edited after it was measured.", status="unproven") if review.edited_since else None,
    )


def _named(criteria: list[str]) -> str:
    listed = ", ".join(criteria)
    return shorten(listed, 50) if len(listed) <= 50 or len(criteria) == 1 else f"{len(criteria)} checks"


def _labelled(pair: Pair) -> Html:
    turns = {"broke": pair.turned(to=False), "fixed": pair.turned(to=True)}
    marks = [("\u2003", badge(how, f"{how} {_named(ids)}")) for how, ids in turns.items() if ids]
    about = ["held out"] * pair.held_out + ["same output"] * pair.identical
    summary = join(
        tag("b", f"Case {shorten(pair.case.id, 40)}"), " ", tag("span", ", ".join(about), class_="muted"), marks
    )
    sides = (
        join(tag("b", title), output_view(sample.output, sample.verdicts), verdict_list(sample.verdicts, pair.case))
        for title, sample in (("Original", pair.original), ("New", pair.new))
    )
    return details(summary, tag("div", input_view(pair.case), columns(*sides), class_="card"))
