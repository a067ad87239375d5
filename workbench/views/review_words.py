"""A review in plain words, for notebooks and the terminal alike."""

import shlex
from collections.abc import Iterator

from workbench.analysis.review import Review
from workbench.domain.edits import files_diff
from workbench.domain.events import RolledBack
from workbench.domain.results import ImproveResult
from workbench.domain.wording import INTERVAL, interval
from workbench.store.record import Record
from workbench.store.versions import changes, own_changes
from workbench.views.words import caveats, summarise

NO_BALLOT = "No case has two different outputs, so there is nothing to vote on."


def describe_tally(review: Review) -> str:
    tally, names = review.tally(), review.names
    decisive = tally["new"] + tally["original"]
    left = f" {tally['left']} left to vote on." if tally["left"] else ""
    if not decisive:
        return ("Every vote is a tie." if tally["tie"] else "No votes have been cast.") + left
    finding = (
        f"The votes prefer {names[tally['preferred']]}" if tally["preferred"] else "The votes show no clear preference"
    )
    return (
        f"{finding}: {names['new']} won "
        f"{tally['new']} of the {decisive} that took a side ({INTERVAL} {interval(tally['interval'])}).{left}"
    )


def describe_standing(review: Review) -> str:
    record = review.record
    if record.promotion:
        return f"Promoted: {record.skill.path} is the new version. The original is in {record.promotion.archived}."
    undone = any(isinstance(event, RolledBack) for event, _ in record.files.history[-1:])
    undecided = "Rolled back to the original." if undone else "Not decided yet."
    return {
        "compared": "A comparison saves nothing, so there is nothing to promote.",
        "unchanged": "This run found no new version, so there is nothing to decide.",
        "saved": f"{undecided} The new version is saved as {review.saved}, and is not in use.",
        "kept": f"Kept as {review.saved}, and not in use.",
        "unsaved": "The new version is not saved. The run still holds its text, so you can keep it after all.",
    }[review.standing]


def describe_pairs(review: Review) -> str:
    return f"{len(review.pairs)} of {len(review.record.cases)} cases have an output of both versions."


def cautions(record: Record) -> Iterator[str]:
    """Why the version may be no better than the original."""
    result = record.outcome
    if isinstance(result, ImproveResult) and result.conclusion != "improved" and result.version != record.skill.version:
        yield f"This version is not shown to be better. {summarise(record).title}."
    if warning := warn_of_edits(record):
        yield warning


def warn_of_edits(record: Record) -> str:
    files = ", ".join(own_changes(record))
    return files and f"The saved version was edited after it was measured: {files}."


def describe_ballot(review: Review) -> str:
    """The next pair, blind. The tally waits for the last vote, since each step of it would give one away."""
    if not (pair := review.next_pair()):
        return describe_tally(review) if review.ballot else NO_BALLOT
    files = {side: "".join(f"\n{name}: {path}" for name, path in kept.items()) for side, kept in pair.files.items()}
    sides = (f"--- {side} ---\n{text}{files[side]}" for side, text in pair.blind.items())
    ask = f"To vote: {shlex.join(['workbench', 'vote', review.name, pair.case.id])} A, B or tie."
    return "\n\n".join([f"--- Case {pair.case.id} ---\n{pair.case.input}", *sides, ask])


def summarise_review(review: Review) -> str:
    parts = [files_diff(changes(review.record))]
    for pair in review.pairs:
        turned = {"broke": pair.turned(to=False), "fixed": pair.turned(to=True)}
        turns = "".join(f", {how} {', '.join(criteria)}" for how, criteria in turned.items() if criteria)
        old, new = (sample.output.text if sample.output else "" for sample in (pair.original, pair.new))
        parts += [
            f"=== Case {pair.case.id}{turns} ===\n{pair.case.input}",
            f"--- From {review.names['original']} ---\n{old}\n--- From {review.names['new']} ---\n{new}",
        ]
    if review.changed:
        parts.append(describe_tally(review))
    parts += [*cautions(review.record), describe_standing(review), *caveats(review.record)]
    return "\n\n".join(filter(None, parts))
