"""The verdicts of some runs as arrays of numbers, so that a million of them filter at once."""

from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from workbench.analysis.definitions import read_definitions
from workbench.analysis.frames import Runs
from workbench.analysis.scope import last_begun, latest_run, version_labels
from workbench.domain.themes import Assertion, Placement, group_assertions
from workbench.store.record import Record

Rows = NDArray[np.intp]  # positions among the verdicts
_NOT_THE_SKILL = ("no_skill", "probe", "control")


class Checks:
    """Each verdict points at a row of `samples` and a row of `assertions`."""

    def __init__(self, source: Runs, notes: list[str]) -> None:
        self.source, self.runs = source, source.runs
        self.labels = version_labels(self.runs)
        self._verdicts = source.table("verdicts")
        self._records: dict[str, Record] = {}
        self._placements: dict[str, pd.DataFrame] = {}
        definitions = read_definitions(source)
        self.tags, self.notes = definitions.tags, [*notes, *definitions.notes]
        self._definitions = definitions.assertions

        run, version, case, criterion = (_coded(self._verdicts[n]) for n in ("run", "version", "case", "criterion"))
        repeat = self._verdicts["repeat"].to_numpy()
        opens = np.ones(len(repeat), dtype=bool)  # a sample's verdicts follow one another
        opens[1:] = np.any([np.diff(key) != 0 for key in (run.codes, version.codes, case.codes, repeat)], axis=0)
        self.sample = np.cumsum(opens) - 1
        phase = _coded(self._verdicts["phase"].filter(opens))
        keys = {"run": run[opens], "version": version[opens], "case": case[opens], "repeat": repeat[opens]}
        self.samples = self._describe(pd.DataFrame(keys | {"phase": phase}))

        setup = pd.Categorical(self.runs.set_index("run")["setup"].reindex(run.categories))
        parts = (setup.codes[run.codes], case.codes, criterion.codes)
        names = [part.categories.tolist() for part in (setup, case, criterion)]
        shape = [max(len(each), 1) for each in names]
        codes, distinct = pd.factorize(np.ravel_multi_index(parts, shape))
        places = zip(*(part.tolist() for part in np.unravel_index(distinct, shape)), strict=True)
        numbers = [definitions.numbers[names[0][s], names[1][c], names[2][k]] for s, c, k in places]
        self.assertion = np.array(numbers, dtype=np.intp)[codes]

        self.scored = self._verdicts["passed"].is_valid().to_numpy()
        self.failed = ~self._verdicts["passed"].fill_null(True).to_numpy()
        self.shortfall = 1 - self._verdicts["score"].fill_null(1.0).to_numpy()

    @cached_property
    def assertions(self) -> pd.DataFrame:
        """Themes come from one text, so that they stay the same whichever version is looked at."""
        frame = self._definitions.assign(theme=self.placements(last_begun(self.runs)["original"])["theme"])
        return frame.astype(dict.fromkeys(("case", "criterion", "theme", "cluster"), "category"))

    def text(self, version: str) -> tuple[str, int]:
        """A version's instructions, and the line of its file on which they start."""
        versions = self.source.versions
        held = versions.loc[versions["version"] == version, ["text", "first_line"]].dropna()
        return (held["text"].iloc[0], int(held["first_line"].iloc[0])) if len(held) else ("", 1)

    def placements(self, version: str) -> pd.DataFrame:
        """Each assertion's theme, and the rule in this version that it tests. A model's grouping comes first."""
        if version not in self._placements:
            assertions = [Assertion(*row) for row in self._definitions[list(Assertion._fields)].to_numpy()]
            grouping = group_assertions(self.text(version)[0], assertions)
            refined = self._refined(version)
            rows = [refined.get((a.case, a.criterion, a.wording), grouping[a[:2]]) for a in assertions]
            self._placements[version] = pd.DataFrame(rows, columns=list(Placement._fields)).astype({"rule": float})
        return self._placements[version]

    def reasons(self, rows: Rows) -> list[str]:
        return [self._verdicts["reason"][row].as_py() for row in rows.tolist()]

    def record(self, run: str) -> Record:
        if run not in self._records:
            self._records[run] = Record(self.source.runs_dir / run)
        return self._records[run]

    @cached_property
    def refined_by(self) -> str | None:
        """The run in which a model grouped these assertions, if there is one."""
        return latest_run(self.source, "themes")

    def _refined(self, version: str) -> dict[tuple[str, ...], Placement]:
        record = self.record(self.refined_by) if self.refined_by else None
        if record is None or record.result is None or record.skill.version != version:
            return {}
        return {tuple(row[:3]): Placement(*row[3:]) for row in record.result["placements"]}

    def _describe(self, samples: pd.DataFrame) -> pd.DataFrame:
        """Adds each sample's model, and whether it is a fair measure of a version."""
        runs = self.runs.set_index("run").reindex(samples["run"].cat.categories)
        of_run, versions = samples["run"].cat.codes.to_numpy(), samples["version"].cat
        own = {
            key: versions.categories.get_indexer(pd.Index(runs[key]))[of_run] == versions.codes
            for key in ("original", "best")
        }
        counts = ~samples["phase"].isin(_NOT_THE_SKILL)
        # The samples that chose a version flatter it, so only its confirmation measures it.
        measured = counts & (own["original"] | (own["best"] & (samples["phase"] == "confirm")))
        order = {name: number for number, name in enumerate(self.runs["run"])}
        return samples.assign(
            model=pd.Categorical(runs["model"].fillna("no model"))[of_run],
            age=np.array([-order[name] for name in runs.index], dtype=int)[of_run],
            counts=counts,
            measured=measured,
            original=counts & own["original"],
        )


def _coded(column: pa.ChunkedArray) -> pd.Categorical:
    coded = pc.dictionary_encode(column).combine_chunks()
    return pd.Categorical.from_codes(coded.indices.to_numpy(), pd.Index(coded.dictionary.to_pylist(), dtype=object))
