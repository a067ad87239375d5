"""Keeps an output from replacing a file that a study reads, or a run's journal."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from workbench.domain.errors import StoreError, WorkbenchError
from workbench.formats.files import noting_reads, read_text
from workbench.formats.load import load_spec
from workbench.formats.reads import study_files
from workbench.formats.sources import open_study
from workbench.store.journal import JOURNAL, chosen_runs_dirs, read_header, resolve_runs_dir, run_folders

_NEVER_AN_OUTPUT = re.compile(
    rf"{JOURNAL}|\.env|skill\.md|study\.ya?ml|criteria-(labels|draft|notes|history).*|.*\.py", re.IGNORECASE
)
in_use: set[Path] = set()  # the files of the studies that this process has opened


def require_output(path: Path, runs_dir: Path | None = None, study: Path | None = None) -> None:
    """Files are compared as files, so a link or another spelling of the path makes no difference."""
    real = Path(os.path.realpath(path))
    owner = None
    if any(_NEVER_AN_OUTPUT.fullmatch(name) for name in (path.name, real.name)):
        owner = "studies and runs keep their own files under that name"
    elif real.is_file():
        owner = next((owner for file, owner in _inputs(path, real, runs_dir, study) if _same(file, real)), None)
    if owner:
        raise StoreError(f"{path} is not replaced, because {owner}. Choose another name for the output.")


def _inputs(path: Path, real: Path, runs_dir: Path | None, given: Path | None) -> Iterator[tuple[Path, str]]:
    """Files with the reason to keep each. A command may be given no study, so runs and nearby studies count too."""
    for file in list(in_use):
        yield file, "a study reads it"
    around = {*real.parents, *path.absolute().parents, Path.cwd(), *Path.cwd().parents}
    studies = {given or real.parent, *_studies_near(real, around)}
    for folder in {resolve_runs_dir(runs_dir), *chosen_runs_dirs, *(folder / "data/runs" for folder in around)}:
        for run in run_folders(folder):
            yield run / JOURNAL, "it is a run's journal"
            with suppress(StoreError, OSError):  # another run's damage is no reason to refuse
                if header := read_header(run):
                    studies.add(header.study)
                    yield from ((Path(file), f"run `{run.name}` read it") for file in header.files)
    for study in sorted(studies):
        for file in _read_by(study, real):
            yield file, f"the study {study} reads it"


def _studies_near(output: Path, around: set[Path]) -> set[Path]:
    found = set(around)
    for file in (file for folder in around for file in _glob(folder, "*.y*ml")):
        with suppress(WorkbenchError):
            if re.search(r"(?m)^(skill|prompts):", read_text(file)):
                found.add(file)
    parents = (output.parent, output.parent.parent, Path.cwd())
    return found | {file.parent for folder in parents for file in _glob(folder, "*/study.y*ml")}


def _glob(folder: Path, pattern: str) -> list[Path]:
    with suppress(OSError):
        return list(folder.glob(pattern))
    return []


def _read_by(study: Path, wanted: Path) -> list[Path]:
    with noting_reads() as read, suppress(WorkbenchError, OSError):
        open_study(study)  # so that its own file is noted even if loading fails
        spec = load_spec(study, draft=True)
        return [*study_files(spec), *spec.folder.glob("criteria-labels*")]
    # It has a mistake, so what it would go on to read is known only by the names in it.
    for file in (file for file in read if file.stem != "config" or file == study):  # any program may have a config
        names = (wanted.name, *(folder.name for folder in wanted.parents if file.parent in folder.parents))
        with suppress(WorkbenchError):
            if re.search(rf"(?<![\w-])({'|'.join(map(re.escape, names))})(?![\w-])", read_text(file)):
                return [wanted]
    return list(read)


def _same(one: Path, other: Path) -> bool:
    with suppress(OSError):
        return one.samefile(other)
    return False
