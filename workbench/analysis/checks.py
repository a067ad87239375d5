"""The verdicts of some runs, each with the sample that it is about and the assertion that it answers."""

from functools import cached_property

import pandas as pd

from workbench.analysis.definitions import read_definitions
from workbench.analysis.frames import Runs
from workbench.analysis.scope import last_begun, latest_run, version_labels
from workbench.domain.results import ThemesResult
from workbench.domain.samples import PASS_MARK
from workbench.domain.themes import Assertion, Placement, group_assertions
from workbench.store.log import PHASE, Log
from workbench.store.record import Record

_SAMPLE_KEY = ["run", "version", "case", "repeat"]
_NOT_THE_SKILL = ("no_skill", "probe", "control")


class Checks:
    """`verdicts` holds numbers alone, so that a million filter at once.

    Its `sample` is a row of `samples`, and its `assertion` a row of `assertions`. `checks` (scored), `unscored`
    and `failed` are 1 or 0, and `shortfall` is what its score lacks of 1. `stands_for` is above 1 where a judge read
    only a sample of a log.
    """

    def __init__(self, source: Runs, notes: list[str]) -> None:
        self.source, self.runs = source, source.runs
        self.labels = version_labels(self.runs)
        self.of_log = bool((self.runs["kind"] == "logs").any())  # such a run is never read together with another
        self._records: dict[str, Record] = {}
        self._logs: dict[str, Log] = {}
        self._placements: dict[str, pd.DataFrame] = {}
        if self.of_log:
            self.labels = self.log(self.runs["run"].iloc[0]).labels
        definitions = read_definitions(source)
        self.tags, self.notes = definitions.tags, [*notes, *definitions.notes]
        self._definitions = definitions.assertions

        table = source.table("verdicts")
        self._reasons = table["reason"]
        keys = table.select([*_SAMPLE_KEY, "phase", "criterion"]).to_pandas(strings_to_categorical=True)
        sample = keys.groupby(_SAMPLE_KEY, sort=False, observed=True).ngroup()
        self.samples = self._describe(keys.loc[sample.drop_duplicates().index, [*_SAMPLE_KEY, "phase"]])
        asked = pd.MultiIndex.from_arrays([self.samples["setup"].take(sample), keys["case"], keys["criterion"]])
        score = table["score"].to_pandas()
        self.verdicts = pd.DataFrame(
            {
                "sample": sample,
                "assertion": definitions.numbers.reindex(asked).astype(int).to_numpy(),
                "checks": score.notna().astype(float),
                "unscored": (score.isna() & table["abstained"].is_null().to_pandas()).astype(float),
                "failed": (score <= PASS_MARK).astype(float),
                "shortfall": 1 - score.fillna(1),
                "stands_for": table["stands_for"].to_pandas() * score.notna(),
            }
        )

    def verdicts_of(self, samples: "pd.Series[bool]") -> pd.DataFrame:
        return self.verdicts[samples.to_numpy()[self.verdicts["sample"]]]

    def tagged(self, tag: str) -> "pd.Series[bool]":
        """Which samples are of a case with this tag."""
        return self.samples["case"].isin(self.tags.loc[self.tags["tag"] == tag, "case"])

    @cached_property
    def assertions(self) -> pd.DataFrame:
        """Themes come from one text, so that they stay the same whichever version is looked at."""
        frame = self._definitions.assign(theme=self.placements(last_begun(self.runs)["original"])["theme"])
        return frame.astype(dict.fromkeys(("case", "criterion", "id", "theme", "cluster"), "category"))

    def text(self, version: str) -> tuple[str, int]:
        """A version's instructions, and the line of its file on which they start."""
        versions = self.source.versions
        held = versions.loc[versions["version"] == version, ["text", "first_line"]].dropna()
        return (held["text"].iloc[0], int(held["first_line"].iloc[0])) if len(held) else ("", 1)

    def references(self, version: str) -> dict[str, str]:
        """The text of each reference file that could be edited, in the latest run of this version that had any."""
        held = self.runs[["run"]].merge(self.source.table("references").to_pandas())
        held = held[held["version"] == version]
        return dict(held.loc[held["run"].isin(held["run"].tail(1)), ["file", "text"]].to_numpy().tolist())

    def placements(self, version: str) -> pd.DataFrame:
        """Each assertion's theme, and the rule in this version that it tests. A model's grouping comes first."""
        if version not in self._placements:
            assertions = [Assertion(*row) for row in self._definitions[list(Assertion._fields)].to_numpy()]
            grouping = group_assertions(self.text(version)[0], assertions, self.references(version))
            refined = self._refined(version)
            rows = [_merged(grouping[a[:2]], refined.get((a.case, a.criterion, a.wording))) for a in assertions]
            self._placements[version] = pd.DataFrame(rows, columns=list(Placement._fields)).astype({"rule": float})
        return self._placements[version]

    def reasons(self, verdicts: pd.DataFrame) -> list[str]:
        return [self._reasons[row].as_py() for row in verdicts.index]

    def record(self, run: str) -> Record:
        if run not in self._records:
            self._records[run] = Record(self.source.runs_dir / run)
        return self._records[run]

    def log(self, run: str) -> Log:
        if run not in self._logs:
            self._logs[run] = Log(self.record(run))
        return self._logs[run]

    @cached_property
    def refined_by(self) -> str | None:
        """The run in which a model grouped these assertions, if there is one."""
        return latest_run(self.source, "themes")

    def _refined(self, version: str) -> dict[tuple[str, ...], Placement]:
        record = self.record(self.refined_by) if self.refined_by else None
        if record is None or not isinstance(record.outcome, ThemesResult) or record.skill.version != version:
            return {}
        if record.references_at(version) != self.references(version):  # its rules had other numbers
            return {}
        return {row[:3]: Placement(*row[3:]) for row in record.outcome.placements}

    def _describe(self, samples: pd.DataFrame) -> pd.DataFrame:
        """Adds each sample's model, and whether it is a fair measure of a version."""
        runs = self.runs.set_index("run")[["model", "setup", "original", "best"]].fillna({"model": "no model"})
        runs = runs.astype("category").assign(age=range(len(runs), 0, -1))
        samples = samples.reset_index(drop=True)
        of_run = runs.loc[samples["run"]].reset_index(drop=True)
        version = samples["version"].astype(object)
        counts = ~samples["phase"].isin(_NOT_THE_SKILL)
        original = (counts & (version == of_run["original"].astype(object))) | (samples["phase"] == PHASE)
        # The samples that chose a version flatter it, so only its confirmation measures it.
        confirmed = (samples["phase"] == "confirm") & (version == of_run["best"].astype(object))
        flags = {"counts": counts, "original": original, "measured": original | confirmed}
        return samples.join(of_run[["model", "setup", "age"]]).assign(**flags)


def _merged(own: Placement, models: Placement | None) -> Placement:
    """The rule that a criterion states stands, whatever a model made of it earlier."""
    if models is None:
        return own
    return own._replace(theme=models.theme) if own.matched == "stated" else models
