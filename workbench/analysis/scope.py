"""Chooses the runs whose verdicts may be read together, and names their versions."""

from pathlib import Path

import pandas as pd

from workbench.analysis.frames import Runs, load_runs

# Trigger, drafting and judge-tuning runs have verdicts too, but not on the quality of the skill's outputs.
QUALITY_KINDS = ("baseline", "improve", "verify", "audit", "logs")


def choose_runs(runs_dir: str | Path | None, study: str | Path | None, name: str | None) -> tuple[Runs, list[str]]:
    """The named run, or else all of one study: the one given, or the latest run's. And what was left out."""
    if name not in (None, ""):
        named = load_runs(runs_dir, str(name))
        kinds = set(named.runs["kind"]) - {*QUALITY_KINDS, "compare", "condense"}
        return named, [f"This run is of the kind {kind}, so these are not the skill's own criteria." for kind in kinds]
    everything = load_runs(runs_dir, warn=False)
    runs, notes = everything.runs, list(everything.skipped)
    runs = runs[runs["kind"].isin(QUALITY_KINDS)]
    in_vain = runs["status"].isin(["failed", "interrupted"]) & (runs["samples"] == runs["errors"])
    latest = (runs if in_vain.all() else runs[~in_vain])["study"].tail(1)
    chosen = runs[_of_study(runs, study)] if study else runs[runs["study"].isin(latest)]
    if not study and (others := sorted(set(runs["study"]) - set(chosen["study"]))):
        listed = ", ".join([*others[:3], "…"] if len(others) > 3 else others)
        notes.append(f"These are the runs of {chosen['study'].iloc[-1]}. Set `study` to see another's: {listed}.")
    if (empty := in_vain[chosen.index]).any() and not empty.all():
        notes.append(f"Left out, as they ended with no output fully scored: {', '.join(chosen['run'][empty][-5:])}.")
        chosen = chosen[~empty]
    logs = chosen["kind"] == "logs"
    if logs.any() and len(chosen) > 1:  # real traffic and test cases make no rate together, and logs may overlap
        kept = chosen.tail(1) if logs.iloc[-1] else chosen[~logs]
        apart = ", ".join(chosen.loc[~chosen["run"].isin(kept["run"]), "run"].tail(5))
        notes.append(f"A run on a log is counted apart from all others. Set `name` to see another, such as {apart}.")
        chosen = kept
    partly = chosen["rescored_from"].isin(chosen["run"]) & (chosen["status"] != "finished")
    if partly.any():
        notes.append(f"Left out until they have scored an earlier run's outputs: {', '.join(chosen['run'][partly])}.")
        chosen = chosen[~partly]
    twice = chosen["run"].isin(chosen["rescored_from"])
    if twice.any():
        notes.append(f"Left out, as a later run scored the same outputs again: {', '.join(chosen['run'][twice])}.")
    return everything.only(chosen["run"][~twice]), notes


def latest_run(runs: Runs, kind: str) -> str | None:
    """The last finished run of this kind on the same study, from anywhere in the folder."""
    others = runs.siblings.runs
    found = others[others["study"].isin(runs.runs["study"]) & (others["kind"] == kind)]
    names = found.loc[found["status"] == "finished", "run"]
    return str(names.iloc[-1]) if len(names) else None


def last_begun(runs: pd.DataFrame) -> dict[str, str]:
    """The latest of these runs that has samples, and its original; then the latest run that tried to better that."""
    begun = runs[runs["samples"] > 0] if runs["samples"].any() else runs
    if begun.empty:
        return dict.fromkeys(("run", "original", "best", "best_run"), "")
    last = begun.iloc[-1]
    tried = (begun["kind"] == "improve") | (begun["best"] != begun["original"])
    searches = begun[tried & (begun["original"] == last["original"])]
    search = searches.iloc[-1] if len(searches) else last
    return {"run": last["run"], "original": last["original"], "best": search["best"], "best_run": search["run"]}


def version_labels(runs: pd.DataFrame) -> dict[str, str]:
    """A name for each version that a run began or ended with, oldest first."""
    labels: dict[str, str] = {}
    first = "original" if runs["original"].nunique() == 1 else "first version"
    for run, original, best in runs[["run", "original", "best"]].to_numpy():
        labels.setdefault(original, f"as of {run}" if labels else first)
        labels.setdefault(best, f"result of {run}")
    return labels


def _of_study(runs: pd.DataFrame, study: str | Path) -> "pd.Series[bool]":
    """By the study's path or, if it has moved since, by its skill's name."""
    from workbench.formats.load import load_spec

    path = Path(str(study)).expanduser().resolve()
    same = runs["study"].isin([str(path), str(path / "study.yaml")])
    if same.any():
        return same
    spec = load_spec(path, draft=True)
    same = runs["study"] == str(spec.path)
    moved = [recorded for recorded in set(runs["study"]) if not Path(recorded).exists()]
    return same if same.any() else runs["study"].isin(moved) & (runs["skill"] == spec.skill.name)
