"""How a run and a study display: the verdict first, then what it rests on."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from workbench.analysis import progress
from workbench.run import Run
from workbench.search.stop import EXPLANATIONS
from workbench.store.record import Record
from workbench.tasks.check import USES, dollar_range, estimate_basis
from workbench.views.baseline import baseline_html
from workbench.views.diffs import diff_view
from workbench.views.markup import Html, badge, details, heading, join, muted, note, paragraph, tag, text_block, tiles
from workbench.views.progress import criterion_label, effect_gauge, headline_html, rate_bar
from workbench.views.style import GREEN, GREY, RED
from workbench.views.summary import VERDICTS, caveats, describe_models, dollars, percent, points
from workbench.views.tables import table

if TYPE_CHECKING:
    from workbench.study import Study

MOST_CRITERIA, MOST_FOLDED = 10, 100


def result_html(record: Record) -> Html:
    """Of a run of any kind, ended or not. How a search went is in `progress.history_html`."""
    result = Run(record).result
    if record.result is None:
        return headline_html(record, progress.catch_up(record))
    if record.kind == "improve":
        return join(verdict_html(result), _start_and_end(record), _changes(record, result), footer(result))
    if record.kind == "carry-over":
        source = paragraph(f"This is the version of run {result['source']}, which searched on {result['tuned_on']}.")
        return join(verdict_html(result), source, _start_and_end(record), map(muted, describe_models(result["models"])))
    if record.kind.startswith("triggers"):
        from workbench.views.triggers import triggers_html

        return triggers_html(record)
    if record.kind == "audit":
        from workbench.views.rules import audit_html

        return audit_html(record)
    if record.kind in ("baseline", "verify"):
        return baseline_html(record)
    return text_block(repr(Run(record)), code=True)


def verdict_html(result: Mapping[str, Any]) -> Html:
    verdict, figures = result["verdict"], None
    if result["confirmed_on"] and result["lift"] is not None:
        low, high = result["lift_interval"]
        cases = f"{'held-out ' * result['held_out']}cases, sampled afresh"
        figures = tiles(
            {
                "lift in the confirmation": points(result["lift"]),
                "its 90% interval": f"{100 * low:+.1f} to {100 * high:+.1f}",
                "score, original and new": f"{percent(result['baseline'])} → {percent(result['score'])}",
                cases: len(result["confirmed_on"]),
            }
        )
    title = VERDICTS[verdict] if result.get("stopped") != "interrupted" else "Stopped, so not confirmed"
    return join(
        note(heading(badge(verdict, title)), paragraph(_with_code(result["explanation"])), figures, status=verdict),
        (note(caveat) for caveat in caveats(result)),
    )


def footer(result: Mapping[str, Any]) -> Html:
    ended = f"The search ended in round {result['rounds']}: {EXPLANATIONS[result['stopped']]}."
    spent = f"Run {result['run']}: {result['calls']:,} calls, cost {dollars(result['usd'])}."
    return join(muted(spent, " ", ended), map(muted, describe_models(result["models"])))


def study_html(study: "Study") -> Html:
    spec, plan = study.spec, study.check()
    baseline, improve = plan["baseline"], plan["improve"]
    jobs = {
        "Baseline": (f"Each case {baseline['repeats']}×, in {baseline['calls']:,} calls", baseline),
        "Improve": (f"Up to {plan['budget']}, with {improve['held_out'] or 'no'} cases held out", improve),
    }
    rows = [(job, what, dollars(cost["usd"]), dollar_range(cost)) for job, (what, cost) in jobs.items()]
    costs = table(pd.DataFrame(rows, columns=["job", "plan", "likely_cost", "range"]))
    used = [
        (USES[kind], join(tag("div", name) for name in names)) for kind, names in plan["would_use"].items() if names
    ]
    criteria = [(name, criterion.requirement, criterion.weight) for name, criterion in spec.criteria.items()]
    return join(
        heading(f"Study of {spec.skill.name}"),
        tiles({"cases": f"{plan['cases']:,}", "criteria": f"{len(criteria):,}", "budget": plan["budget"]}),
        join(costs, map(muted, estimate_basis(plan))) if plan["cases"] else None,
        table(pd.DataFrame(used, columns=["a_run_would_use", "which"])) if used else None,
        details("The skill", muted(spec.skill.path), text_block(spec.skill.body, code=True)),
        details("The criteria", table(pd.DataFrame(criteria, columns=["criterion", "what_it_asks", "weight"]))),
        map(muted, describe_models(plan["models"])),
        map(note, plan["notes"]),
        (note(f"Cannot run: {problem}", status="failed") for problem in plan["problems"]),
    )


def _with_code(text: str) -> Html:
    """Messages put names between backticks."""
    return join(tag("code", part) if number % 2 else part for number, part in enumerate(text.split("`")))


def _start_and_end(record: Record) -> Html | None:
    rates, wording = progress.confirmed_rates(record), progress.wordings(record)
    if rates.empty:
        return None
    rows = [
        {
            "Criterion": join(
                criterion_label(row["criterion"], wording),
                tag("div", badge("failed", "clearly fell")) if row["fell"] else None,
            ),
            "Original": rate_bar(row["before"], GREY),
            "New": rate_bar(row["after"]),
            "Change in points (90% interval)": _change(row["change"], row["low"], row["high"]),
        }
        for row in rates.to_dict("records")
    ]
    headers = {name: name for name in rows[0]}
    first, rest = (pd.DataFrame(part) for part in (rows[:MOST_CRITERIA], rows[MOST_CRITERIA:]))
    more = f"{len(rest):,} more, of which {(rates['change'][MOST_CRITERIA:] < 0).sum():,} went down"
    folded = details(more, table(rest, headers=headers, most=MOST_FOLDED)) if len(rest) else None
    return join(heading("Start and end, as confirmed"), table(first, headers=headers), folded)


def _change(change: float, low: float, high: float) -> Html:
    if (low, high) == (-1, 1):
        return join(tag("b", f"{100 * change:+.1f}"), tag("span", " too few cases to tell", class_="muted"))
    return effect_gauge(change, low, high, 1, GREEN if low > 0 else RED if high < 0 else GREY)


def _changes(record: Record, result: Mapping[str, Any]) -> Html:
    before, after = record.skill.body, record.skill_at(result["version"]).body
    if before == after:
        score = "" if result["baseline"] is None else f" It scored {percent(result['baseline'])} in the search."
        return paragraph(f"The skill stays as it is.{score}")
    if record.promotion:
        where = join("This version is in place, in ", tag("code", record.skill.path), ".")
    elif result["saved"]:
        where = join("Saved as ", tag("code", result["saved"]), ". The original is untouched.")
    else:
        where = join("This version is not saved. The original is untouched.")
    title = "What was tried" if result["verdict"] == "no_gain" else "What changed"
    return join(heading(title), diff_view(before, after), paragraph(where))
