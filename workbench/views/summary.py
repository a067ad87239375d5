"""Results in plain words, for the terminal and for `repr`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from workbench.search.stop import EXPLANATIONS
from workbench.tasks.held_out_uses import wear_warning

MOST_CRITERIA = 15
WITHHELD = {"refusal": "were refusals", "filter": "were filtered", "reasoning": "spent every token on reasoning"}
VERDICTS = {"improved": "Improved", "unproven": "Probably better, but unproven", "no_gain": "No gain"}


def percent(value: float | None, interval: Sequence[float] | None = None) -> str:
    if value is None:
        return "unknown"
    return f"{value:.1%}" + (f" (90% interval {interval[0]:.1%} to {interval[1]:.1%})" if interval else "")


def points(value: float, interval: Sequence[float] | None = None) -> str:
    ends = f" (90% interval {100 * interval[0]:+.1f} to {100 * interval[1]:+.1f})" if interval else ""
    return f"{100 * value:+.1f} points{ends}"


def dollars(usd: float | None) -> str:
    return "unknown" if usd is None else f"${usd:.4f}" if 0 < usd < 0.1 else f"${usd:,.2f}"


def summarise_run(result: Mapping[str, Any], diff: str = "") -> str:
    lines = [f"Run {result['run']}"]
    if "unfinished" in result:
        lines.append(f"No result. {result['unfinished']}")
    elif "verdict" in result:
        lines += _improvement(result, diff)
    elif "drifted" in result:
        lines += describe_drift(result)
    elif "shorter" in result:
        lines += _audit(result)
    elif "placements" in result:
        lines += ["Themes:", *(f"  {theme}" for theme in result["themes"])]
    elif "criteria" in result:
        lines += _measurement(result)
    if "triggers" in result or "drafted_queries" in result:
        from workbench.views.trigger_summary import describe_triggers

        lines += describe_triggers(result)
    return "\n".join([*lines, *caveats(result), *_spending(result)])


def caveats(result: Mapping[str, Any]) -> Iterator[str]:
    """What a reader must know before trusting the numbers."""
    if result.get("confirmed_on") and not result["held_out"]:
        yield "No cases were held out, so this holds for these cases only."
    if result.get("stopped") == "budget" and result.get("rounds") == 0:
        yield "The budget left no room to try an edit. Raise `budget` and run the same name again."
    if worn := wear_warning(result.get("held_out_uses", 0)):
        yield worn
    yield from _mishaps(result)
    yield from (f"With no skill, {mishap}" for mishap in _mishaps(result.get("no_skill") or {}))
    if tools := result.get("tools"):
        yield {"live": "Tools were live.", "fixed": "Tools gave fixed replies."}.get(
            tools, "Some tool replies were fixed."
        )
    if source := result.get("rescored_from"):
        yield f"Only the scoring had changed, so the outputs of run {source} were scored again. `fresh` samples anew."
    yield from result.get("notes", ())


def _mishaps(counts: Mapping[str, Any]) -> Iterator[str]:
    if counts.get("samples", 0) < counts.get("planned_samples", 0):
        yield (
            f"{counts['samples']} of {counts['planned_samples']} samples were taken before the budget cut the run "
            "short. Raise `budget` and run the same name again to finish."
        )
    for why, number in counts.get("withheld", {}).items():
        yield f"{number} of {counts['samples']} replies {WITHHELD[why]}. They are scored like any other."
    if counts.get("errors"):
        yield f"{counts['errors']} of {counts['samples']} samples have unscored checks, which count in no score."
    if counts.get("cut_off"):
        yield f"{counts['cut_off']} outputs were cut off at the limit, and fail every check that more text could undo."


def describe_drift(result: Mapping[str, Any], *, with_criteria: bool = True) -> Iterator[str]:
    compared, score = result["compared"], result["compared"]["score"]
    fell = ["the score"] * score["fell"] + result["fell"]
    since = f"since run {result['against']}"
    yield f"Drift {since}: {', '.join(fell)} fell." if fell else f"No drift shown {since}."
    if result["below_minimum"]:
        yield f"The score of {percent(result['score'])} is below the minimum of {percent(result['min_pass_rate'])}."
    change = f"{points(result['lift'], result['lift_interval'])} on {compared['cases']} cases"
    yield f"Score: {percent(score['before'])} before, {percent(score['after'])} now: {change}."
    for name in result["fell"][: MOST_CRITERIA * with_criteria]:
        yield f"  {compared['criteria'][name]['before']:>4.0%} to {compared['criteria'][name]['after']:>4.0%}  {name}"
    unchanged = "nothing in the study" + (", so look to the provider or the tools behind it" if fell else "")
    yield f"Changed: {'; '.join(result['changed'].values()) or unchanged}."


def _improvement(result: Mapping[str, Any], diff: str) -> Iterator[str]:
    yield f"{VERDICTS[result['verdict']]}. {result['explanation']}"
    if result["confirmed_on"] and result["lift"] is not None:
        cases = f"{len(result['confirmed_on'])} {'held-out ' * result['held_out']}cases"
        yield f"Lift: {points(result['lift'], result['lift_interval'])} on {cases}."
        yield f"Score: {percent(result['baseline'])} before, {percent(result['score'])} after."
    elif result["baseline"] is not None:
        yield f"Baseline: {percent(result['baseline'])}."
    if "tuned_on" in result:
        yield f"The version is that of run {result['source']}, which searched on {result['tuned_on']}."
    else:
        yield f"Stopped after {result['rounds']} rounds: {EXPLANATIONS[result['stopped']]} ({result['stopped']})."
    if result["saved"]:
        yield f"Saved: {result['saved']}\n\n{diff}"


def _audit(result: Mapping[str, Any]) -> Iterator[str]:
    yield "What each rule adds to the score, in points with a 90% interval:"
    for rule in sorted(result["rules"], key=lambda rule: -rule["worth"]):
        worth = f"{100 * rule['worth']:+5.1f} ({100 * rule['low']:+5.1f} to {100 * rule['high']:+5.1f})"
        text = " ".join(rule["rule"].split())
        fate = "cut" if rule["dropped"] and result["saved"] else "kept"
        yield f"  {worth}  {rule['mark']:<20}  {fate:<4}  {text[:60]}{'…' * (len(text) > 60)}"
    yield result["explanation"]
    if result["lift"] is not None:
        yield f"Shorter against the original: {points(result['lift'], result['lift_interval'])}."
    if result["saved"]:
        yield f"Saved: {result['saved']}, less about {result['tokens_saved']} of {result['tokens_before']} tokens."
    yield "This holds for these cases and criteria only. A rule that none of them tests shows no effect."


def _measurement(result: Mapping[str, Any]) -> Iterator[str]:
    yield f"Score: {percent(result['score'], result['score_interval'])} over {result['samples']} samples."
    ranked = sorted(result["criteria"].items(), key=lambda item: item[1]["score"])
    for name, criterion in ranked[:MOST_CRITERIA]:
        low, high = criterion["interval"]
        yield f"  {criterion['score']:>4.0%} ({low:>4.0%} to {high:>4.0%})  {name}"
    if len(ranked) > MOST_CRITERIA:
        yield f"  and {len(ranked) - MOST_CRITERIA} more criteria, which score no lower."
    if (bare := result.get("no_skill")) and bare["lift"] is not None:
        yield f"With no skill: {percent(bare['score'])}. The skill adds {points(bare['lift'], bare['lift_interval'])}."


def _spending(result: Mapping[str, Any]) -> Iterator[str]:
    tokens = result["tokens"]
    counted = f"{tokens['input']:,} tokens in ({tokens['cached']:,} cached) and {tokens['output']:,} out; "
    yield f"Spent: {result['calls']:,} calls; {counted if tokens['input'] else ''}cost {dollars(result['usd'])}."
    yield from describe_models(result["models"])


def describe_models(models: Mapping[str, str]) -> Iterator[str]:
    for model in dict.fromkeys(models.values()):
        yield f"{', '.join(role for role in models if models[role] == model).capitalize()}: {model}"
