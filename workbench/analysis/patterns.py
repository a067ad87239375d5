"""Where a skill fails, over one run or all of a study's. Every answer is a frame."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from workbench.analysis.checks import Checks
from workbench.analysis.rates import COUNTS, ESTIMATE, failure_rates, tally
from workbench.analysis.scope import choose_runs, last_begun
from workbench.domain.errors import StudyError
from workbench.domain.rules import split_files
from workbench.domain.wording import count, percent

VERSIONS = {
    "original": "the original, as run {run} began with it",
    "best": "the version that run {run} ended with, on samples that did not choose it",
    "measured": "every version that a run began or ended with",
    "all": "every version tried, with the search's one-off mixtures of edits",
}
NO_TAG, NO_VALUE = "(no tag)", "(none)"


def failure_patterns(
    runs_dir: str | Path | None = None,
    *,
    study: str | Path | None = None,
    name: str | None = None,
    version: str | None = None,
    model: str | None = None,
    tag: str | None = None,
) -> "Patterns":
    """Of the named run, or else of every run of the study, which by default is the latest run's."""
    return Patterns(Checks(*choose_runs(runs_dir, study, name))).where(version=version, model=model, tag=tag)


@dataclass(frozen=True, repr=False)
class Patterns:
    """Rates are of one version, the latest run's original, unless `where` picks others."""

    checks: Checks
    version: str = "original"  # a key of VERSIONS, or a version's id
    run: str | None = None
    model: str | None = None
    tag: str | None = None

    def where(self, **choices: Any) -> "Patterns":
        """The same runs, narrowed to a `version`, `run`, `model` or `tag`. None undoes a choice."""
        if isinstance(choices.get("model"), Mapping):  # as a study or a batch gives it
            choices["model"] = choices["model"].get("model")
        given = {key: None if value in (None, "") else str(value) for key, value in choices.items()}
        for key, value in given.items():
            if value is not None and value not in (known := self.options(key)) and len(self.checks.runs):
                listed = f"Choose from: {', '.join(known[:12])}." if known else f"They have no {key}s."
                raise StudyError(f"These runs have no {key} `{value}`. {listed}")
        changes: dict[str, Any] = given | {"version": given.get("version", self.version) or "original"}
        return replace(self, **changes)

    def options(self, key: str) -> list[str]:
        checks = self.checks
        if key == "version":
            return [*VERSIONS, *checks.labels]
        return sorted(set(checks.tags["tag"])) if key == "tag" else list(checks.runs[key].dropna().unique())

    @cached_property
    def runs(self) -> pd.DataFrame:
        runs = self.checks.runs
        if self.run:
            runs = runs[runs["run"] == self.run]
        if self.model:
            runs = runs[runs["model"] == self.model]
        return runs

    @cached_property
    def reference(self) -> dict[str, str]:
        """The run whose original and best version are meant."""
        return last_begun(self.runs)

    @property
    def shown_version(self) -> str:
        """The one version whose text is shown."""
        if self.version not in VERSIONS:
            return self.version
        return self.reference["best" if self.version == "best" else "original"]

    def select(self, *, fair: str | None = None) -> "pd.Series[bool]":
        """Which samples count. `fair` sets the choice of version aside for a flag: measured or original."""
        samples = self.checks.samples
        chosen = samples[fair or ("counts" if self.version == "all" else "measured")]
        whole_log = self.checks.of_log and self.version == "original"
        if not fair and self.version not in ("measured", "all") and not whole_log:
            chosen = chosen & (samples["version"] == self.shown_version)
        if self.run or self.model:
            chosen = chosen & samples["run"].isin(self.runs["run"])
        return chosen & self.checks.tagged(self.tag) if self.tag else chosen

    @cached_property
    def samples(self) -> pd.DataFrame:
        return self.checks.samples[self.select()]

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        return self.checks.verdicts_of(self.select())

    @cached_property
    def cells(self) -> pd.DataFrame:
        return self._all_cells[self._all_cells["current"]]

    @cached_property
    def _all_cells(self) -> pd.DataFrame:
        return tally(self.checks, self.verdicts, earlier=True)

    @cached_property
    def overall(self) -> dict[str, Any]:
        """The failure rate of all checks, with counts. The rate is None when nothing is scored."""
        rows = failure_rates(self.cells.assign(of="all"), "of").drop(columns="of").to_dict("records")
        total: dict[Any, Any] = rows[0] if rows else dict.fromkeys([*ESTIMATE, *COUNTS, "cost"], 0)
        unknown = {} if total["checks"] else dict.fromkeys(ESTIMATE)
        return total | unknown | {"outputs": len(self.samples), "runs": self.samples["run"].nunique()}

    @cached_property
    def criteria(self) -> pd.DataFrame:
        """Criteria, most often failed first. Those since changed or removed come last, and have no cost."""
        assertions = self.checks.assertions
        grouped = assertions.astype({"theme": object}).groupby("criterion", observed=True)[["wording", "theme"]]
        about = grouped.first().where(grouped.nunique() == 1, "differs by case")
        about.index = about.index.astype(object)
        rates, cells = failure_rates(self.cells, "criterion"), self._all_cells
        if len(earlier := cells[~cells["criterion"].isin(rates["criterion"])]):
            rates = pd.concat([rates, failure_rates(earlier, "criterion").drop(columns="cost")], ignore_index=True)
        return rates.join(about, on="criterion")

    @cached_property
    def themes(self) -> pd.DataFrame:
        """Themes, by the score that they cost, so that one unlucky assertion does not come first."""
        sizes = self.cells.groupby("theme", observed=True)["criterion"].nunique().to_dict()
        rates = failure_rates(self.cells, "theme")
        rates["criteria"] = rates["theme"].map(sizes).astype(int)
        return rates.sort_values("cost", ascending=False, kind="stable", ignore_index=True)

    @cached_property
    def cases(self) -> pd.DataFrame:
        """Cases, most often failed first."""
        return failure_rates(self.cells, "case")

    def by(self, field: str) -> pd.DataFrame:
        """Each criterion's failure rate for each value of a field of the recorded conversations, such as `model`."""
        fields = self.checks.source.conversations.set_index("case")
        if field not in fields:
            raise StudyError(f"These conversations have no field `{field}`. Choose from: {', '.join(fields.columns)}.")
        values = fields[field].astype(object).fillna(NO_VALUE)
        cells = self.cells.assign(value=values.reindex(self.cells["case"]).to_numpy())
        return failure_rates(cells, "value", "criterion").drop(columns="cost").rename(columns={"value": field})

    @cached_property
    def themed(self) -> bool:
        """Whether themes say more than criteria do. They do not when every criterion is shared by the cases."""
        assertions = self.checks.assertions
        return bool((assertions["theme"].astype(object) != assertions["criterion"].astype(object)).any())

    @cached_property
    def rule_cells(self) -> pd.DataFrame:
        """The shown version's own cells, each with the number of the rule that it tests, if any."""
        cells = self.cells if self.version not in ("measured", "all") else self.where(version="original").cells
        return cells.join(self.checks.placements(self.shown_version)[["rule", "matched"]], on="assertion")

    @cached_property
    def rules(self) -> pd.DataFrame:
        """Each rule of the shown version, in order, with the failure rate of the checks that test it."""
        body, first_line = self.checks.text(self.shown_version)
        rules = [
            (r.line + (0 if r.file else first_line - 1), " › ".join(r.section), r.words, r.file, r.start, r.end)
            for r in split_files(body, self.checks.references(self.shown_version))
        ]
        frame = pd.DataFrame(rules, columns=["line", "section", "text", "file", "start", "end"])
        tested = self.rule_cells.dropna(subset="rule").astype({"rule": int, "criterion": object})
        rates = failure_rates(tested, "rule").drop(columns="cost").astype({"rule": int}).set_index("rule")
        about = tested.groupby("rule").agg(
            criteria=("criterion", lambda names: list(dict.fromkeys(names))), matched=("matched", "max")
        )
        return frame.join(rates).join(about)

    @property
    def failures_without_rule(self) -> tuple[int, int]:
        """How many of the shown version's failures were matched to no rule, and how many it has."""
        failed = self.rule_cells["failed"]
        return int(failed[self.rule_cells["rule"].isna()].sum()), int(failed.sum())

    @property
    def scope(self) -> str:
        """What the rates are of, in a sentence."""
        if not len(self.checks.runs):
            return f"There is no baseline or improve run to show in {self.checks.source.runs_dir}."
        if self.checks.of_log:
            which = f" made under {self.checks.labels[self.version]}" if self.version not in VERSIONS else ""
            which += f" tagged {self.tag}" if self.tag else ""
            size = count(len(self.samples), "recorded conversation")
            return f"This is about the {size} of run {self.reference['run']}{which}."
        models = list(self.samples["model"].unique())
        which = VERSIONS.get(self.version, "the version {label}")
        run = self.reference["best_run" if self.version == "best" else "run"]
        which = which.format(run=run, label=f"“{self.checks.labels.get(self.version)}”")
        source = f"{count(len(self.samples), 'output')} on {count(self.samples['case'].nunique(), 'case')}"
        if self.tag:
            source += f" tagged {self.tag}"
        if models and len(self.checks.runs) > 1:
            source += f", from {count(self.samples['run'].nunique(), 'run')}"
        if models:
            source += f", by {models[0] if len(models) == 1 else count(len(models), 'model')}"
        return f"This is about {which}: {source}."

    @cached_property
    def notes(self) -> list[str]:
        """What a reader must know before trusting the rates."""
        runs, notes = self.checks.runs, list(self.checks.notes)
        if len(running := runs.loc[runs["status"] == "running", "run"]):
            notes.append(f"Still being written, so these figures will change: {', '.join(running)}.")
        if self.checks.of_log and (runs["status"] != "finished").any():
            notes.append(
                "This run has not ended, so its rates are of a part of the log, which may differ from the rest."
            )
        if (self.verdicts["stands_for"] > 1).any():
            notes.append(
                "The judge read a sample. Its rates are weighted to hold for the whole log; its counts are not."
            )
        if self.overall["unscored"]:
            notes.append(f"{count(self.overall['unscored'], 'check')} could not be scored, and count in no rate.")
        if self.samples["model"].nunique() > 1:
            notes.append("Several models are counted together. The table by model shows them apart.")
        counted = runs[runs["run"].isin(self.samples["run"].unique())]
        if (counted.groupby("model")["conditions"].nunique() > 1).any():
            notes.append("The model's settings, tools or reference files differ between these runs, which are pooled.")
        older = self.checks.samples.loc[self.select(fair="original"), "run"].nunique() - self.overall["runs"]
        if older > 0 and self.version == "original":
            notes.append(f"{count(older, 'run')} on other versions of the skill count only in the trends.")
        if self.version == "all":
            notes.append("Most of a search's samples are of trial versions, so these rates describe no one version.")
        return notes

    def __repr__(self) -> str:
        total = self.overall
        failed = f"{percent(total['rate'], (total['low'], total['high']))} of checks fail." if total["checks"] else ""
        return "\n".join(line for line in (self.scope, failed, *self.notes) if line)
