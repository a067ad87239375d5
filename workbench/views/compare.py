"""Draws the frame of `compare_runs`."""

import pandas as pd

from workbench.analysis.compare import study_notes
from workbench.domain.wording import INTERVAL, dollars, points, signed_interval
from workbench.views.figures import Plot, finished, label, new_figure, nothing_to_plot
from workbench.views.html import Html, join, ui
from workbench.views.style import GREY, mark
from workbench.views.tables import Format, table

MOST_ROWS = 200
MOST_DRAWN = 40
_STATUS = {"carries over": "improved", "not shown": "unproven", "a criterion fell": "harms", "done": "passed"}


def overview(jobs: pd.DataFrame) -> Html:
    """The totals, each job that has no result, and how the studies were read."""
    if jobs.empty:
        return ui.note("There are no runs to compare yet. Run `workbench batch batch.yaml`, or a baseline.")
    usd = jobs.usd.sum(skipna=False)
    figures: dict[str, object] = {f"jobs {status}": count for status, count in jobs.status.value_counts().items()}
    figures |= {"calls": f"{jobs.calls.sum():,}", "cost": dollars(None if pd.isna(usd) else usd)}
    failed = jobs[jobs.status == "failed"].head(MOST_DRAWN).to_dict("records")
    failures = [f"{job['run']} failed. {job['message']}" for job in failed]
    cut = ui.first_of(MOST_DRAWN, int((jobs.status == "failed").sum()))
    return join(ui.tiles(figures), ui.notes(failures, "failed"), cut, ui.notes(study_notes(jobs)[:MOST_DRAWN]))


def model_table(models: pd.DataFrame) -> Html:
    """Of `by_model`."""
    won = [f"{won} of {tried}" if tried else "–" for won, tried in zip(models.improved, models.searches, strict=True)]
    rates = pd.Series(map(_rate, models.pass_rate, models.pass_low, models.pass_high), models.index, object)
    shown = models.assign(improved=won, pass_rate=rates, usd=_costs(models))
    formats = {"lift": points}
    headers = {
        "pass_rate": "Score",
        "cases": "Shared cases",
        "lift": "Mean lift",
        "improved": "Improved",
        "calls": "Calls",
        "usd": "Cost",
    }
    return table(shown, formats, headers=_labels(models, "study", "model", "parameters") | headers, most=MOST_ROWS)


def lift_table(jobs: pd.DataFrame, empty: str) -> Html:
    """For jobs that compare two versions."""
    ends = zip(jobs.lift_low, jobs.lift_high, strict=True)
    intervals = ["–" if pd.isna(low) else signed_interval((low, high)) for low, high in ends]
    shown = jobs.assign(interval=intervals, usd=_costs(jobs))
    formats: dict[str, Format] = {"pass_rate": "{:.0%}", "new_pass_rate": "{:.0%}", "lift": points, "outcome": _badge}
    headers = _labels(jobs, "study", "tuned_on", "model", "seed", "parameters") | {"outcome": "Outcome"}
    headers |= {"pass_rate": "Before", "new_pass_rate": "After", "lift": "Lift", "interval": INTERVAL}
    narrow = sorted(set(jobs.study[~jobs.held_out.fillna(True) & jobs.new_pass_rate.notna()]))
    caveat = ui.muted(f"No cases were held out for {', '.join(narrow)}, so a lift holds for those cases only.")
    drawn = table(shown, formats, headers=headers | {"calls": "Calls", "usd": "Cost"}, most=MOST_ROWS, empty=empty)
    fell = jobs[jobs.outcome == "a criterion fell"].head(MOST_DRAWN).to_dict("records")
    which = (f"{job['study']} on {job['model']}, tuned on {job['tuned_on']}: {job['message']}" for job in fell)
    return join(drawn, *map(ui.muted, which), caveat if narrow else None)


def lift_plot(jobs: pd.DataFrame) -> Plot:
    """Each search's lift with its interval, and beneath it the same version on the other models."""
    rows = jobs.assign(source=jobs.tuned_on.fillna(jobs.model), carried=jobs.tuned_on.notna()).dropna(subset="lift")
    if rows.empty:
        return nothing_to_plot("No run has a lift.")
    varying = [name for name in ("study", "source", "seed", "parameters") if rows[name].nunique() > 1] or ["source"]
    drawn = rows.sort_values([*varying, "carried"], kind="stable").head(MOST_DRAWN).to_dict("records")
    figure, axes = new_figure(height=0.9 + 0.32 * len(drawn))
    names = []
    for place, job in enumerate(drawn):
        colour, _, marker = mark(_STATUS.get(job["outcome"], job["outcome"]))
        axes.plot([100 * job["lift_low"], 100 * job["lift_high"]], [place, place], color=colour)
        axes.plot(100 * job["lift"], place, marker, color=colour, markerfacecolor="white" if job["carried"] else colour)
        axes.text(1.01, place, job["outcome"], transform=axes.get_yaxis_transform(), va="center", fontsize=9)
        own = ", ".join(
            f"seed {job[name]}" if name == "seed" else label(job[name], 28) for name in varying if job[name] != ""
        )
        names.append(f"↳ on {label(job['model'], 28)}" if job["carried"] else own)
    axes.axvline(0, color=GREY, linewidth=1)
    axes.set_yticks(range(len(drawn)), names)
    axes.set_ylim(len(drawn) - 0.5, -0.5)
    first = f" (the first {len(drawn)} of {len(rows)})" if len(rows) > len(drawn) else ""
    axes.set_xlabel(f"Lift in points, with its {INTERVAL}{first}")
    return finished(figure, "The lift of each new version, on its own model and on the others")


def _labels(frame: pd.DataFrame, *names: str) -> dict[str, str]:
    """The headers of those of these columns that say anything."""
    return {name: name.replace("_", " ").capitalize() for name in names if frame[name].dropna().astype(str).any()}


def _rate(rate: float, low: float, high: float) -> Html | None:
    if pd.isna(rate):
        return None
    return join(ui.bar(rate) if pd.isna(low) else ui.bar(rate, low, high), f" {rate:.0%}")


def _costs(frame: pd.DataFrame) -> list[str]:
    return [dollars(None if pd.isna(usd) else usd) for usd in frame.usd]


def _badge(outcome: str) -> Html:
    return ui.badge(_STATUS.get(outcome, outcome), outcome)
