"""The criteria, cases and edits that await approval."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from workbench.criteria.build import criterion_fields
from workbench.domain.cases import Case, Criterion
from workbench.domain.digest import digest
from workbench.domain.edits import Edit


@dataclass(frozen=True)
class Diagnosed:
    """A reported failure with its diagnosis. It stays with the study."""

    failure: str
    diagnosis: str
    input: str = ""
    output: str = ""
    case: str = ""  # the id of the one that repeats it


@dataclass
class Drafts:
    """Each part is by id."""

    path: Path
    diagnoses: tuple[Diagnosed, ...]  # all so far, the latest last
    criteria: Mapping[str, Criterion]
    deleted: tuple[str, ...]
    replaces: Mapping[str, str | None]  # the stamp of the study's criterion that a draft changes or deletes
    cases: Mapping[str, Case]
    edits: Mapping[str, Edit]

    @property
    def diagnosis(self) -> str:
        return self.diagnoses[-1].diagnosis if self.diagnoses else ""

    @property
    def ids(self) -> list[str]:
        return list(dict.fromkeys([*self.criteria, *self.deleted, *self.cases, *self.edits]))


def stamp(criterion: Criterion) -> str:
    """Tells whether a criterion in the study is still the one that a change was drafted for."""
    return f"was-{digest(criterion_fields(criterion))}"


def with_free_id(criterion: Criterion, taken: set[str]) -> Criterion:
    return replace(criterion, id=claim_id(criterion.id, taken))


def claim_id(wanted: str, taken: set[str]) -> str:
    name, number = wanted, 1
    while name in taken:
        number += 1
        name = f"{wanted}-{number}"
    taken.add(name)
    return name
