"""How a trigger run displays: precision and recall, who took each miss, and the new description."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from workbench.domain.cases import TriggerQuery
from workbench.domain.description import one_line
from workbench.domain.skill import Skill
from workbench.run import Run
from workbench.store.record import Record
from workbench.views.diffs import diff_view
from workbench.views.markup import Html, badge, bar, details, heading, join, muted, note, paragraph, tag, text_block
from workbench.views.result import footer, verdict_html
from workbench.views.style import AMBER, BLUE, GREY
from workbench.views.summary import caveats, describe_models, dollars
from workbench.views.tables import table
from workbench.views.trigger_summary import MEANINGS, draft_advice, mistakes, taker, takers, why_unknown

MOST_QUERIES = 200


def contest_html(skill: Skill, rivals: Mapping[str, str], queries: Sequence[TriggerQuery]) -> Html:
    wanted = sum(query.should_trigger for query in queries)
    return join(
        heading(f"Triggers of {skill.name}"),
        text_block(skill.description or "This skill has no description."),
        heading("Its rivals", level=4),
        table(pd.DataFrame(list(rivals.items()), columns=["skill", "description"]), empty="There are none."),
        details(
            f"{wanted} queries should trigger it, and {len(queries) - wanted} should not",
            _queries([vars(query) for query in queries]),
        ),
    )


def triggers_html(record: Record) -> Html:
    result = Run(record).result
    if "drafted_queries" in result:
        return join(heading("Drafted queries"), note(draft_advice(result)), _queries(result["drafted_queries"]))
    control = result["control"]
    checked = control and note(control["explanation"], status="unproven" if control["works"] else "failed")
    if "verdict" in result:
        return join(verdict_html(result), checked, _confirmed(result), _new_description(record, result), footer(result))
    rates = result["triggers"]
    return join(
        heading(f"How often {record.skill.name} is picked"),
        checked,
        map(note, caveats(result)),
        _rates({"Measured (90% interval)": (rates, BLUE)}),
        _mistakes(rates),
        muted(f"Run {result['run']}: {result['calls']:,} calls, cost {dollars(result['usd'])}."),
        map(muted, describe_models(result["models"])),
    )


def _queries(rows: Sequence[Mapping[str, Any]]) -> Html:
    return table(pd.DataFrame(rows, columns=["should_trigger", "query"]), most=MOST_QUERIES, empty="There are none.")


def _rates(columns: Mapping[str, tuple[Mapping[str, Any], str]]) -> Html:
    rows = [
        {"Measure": join(tag("b", name.capitalize()), muted(meaning))}
        | {title: _rate(rates, name, colour) for title, (rates, colour) in columns.items()}
        for name, meaning in MEANINGS.items()
    ]
    return table(pd.DataFrame(rows), headers={title: title for title in rows[0]})


def _rate(rates: Mapping[str, Any], name: str, colour: str) -> Html:
    if rates[name] is None:
        return muted(f"Unknown: {why_unknown(rates, name)}")
    value, (low, high) = rates[name], rates[f"{name}_interval"]
    words = join(" ", tag("b", f"{value:.0%}"), f" ({low:.0%} to {high:.0%})")
    return tag("div", bar(value, low, high, colour), words, class_="nowrap")


def _mistakes(rates: Mapping[str, Any]) -> Html:
    if not (wrong := mistakes(rates)):
        return paragraph("Every query went where it should.")
    total = sum(rates["misses"].values())
    misses = [(taker(name), count, bar(count / total, colour=AMBER)) for name, count in rates["misses"].items()]
    rows = [
        (badge("failed", "missed" if row["should_trigger"] else "wrongly picked"), row["query"], takers(row["picks"]))
        for row in wrong
    ]
    takers_table = table(pd.DataFrame(misses, columns=["picked_instead", "times", "share_of_misses"]))
    return join(
        join(heading("Who took the misses", level=4), takers_table) if misses else None,
        heading("Queries that went wrong", level=4),
        table(pd.DataFrame(rows, columns=["fault", "query", "picked_(times)"]), most=MOST_QUERIES),
    )


def _confirmed(result: Mapping[str, Any]) -> Html | None:
    if not result["triggers"]:
        return None
    columns = {"Original (90% interval)": (result["triggers_before"], GREY), "New": (result["triggers"], BLUE)}
    remaining = details("What the new description still gets wrong", _mistakes(result["triggers"]))
    return join(heading("Before and after, as confirmed"), _rates(columns), remaining)


def _new_description(record: Record, result: Mapping[str, Any]) -> Html:
    before, after = record.skill.body, one_line(record.skill_at(result["version"]).body)
    if before == after:
        return paragraph("The description stays as it is.")
    saved = join("Saved as ", tag("code", result["saved"]), ", in which nothing else differs.")
    return join(
        heading("What was tried" if result["verdict"] == "no_gain" else "The new description"),
        diff_view(before, after),
        paragraph(f"It has {len(after):,} characters. ", saved if result["saved"] else "It is not saved."),
    )
