"""Writes a GitHub Actions workflow for a study, and the wheel that it installs."""

import base64
import csv
import hashlib
import io
import json
import re
from importlib.metadata import distribution
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from jinja2 import Template

from workbench.batch.git import FOLDER
from workbench.domain.errors import StudyError
from workbench.domain.settings import ROLES
from workbench.domain.spec import StudySpec
from workbench.store.git import Repository
from workbench.tasks.would_use import key_variable

_PACKAGE = Path(__file__).parents[1]


def write_workflow(spec: StudySpec, task: str) -> Path:
    """In the study's repository, or in its folder if that is in none yet. An edited workflow is never overwritten."""
    in_repository = any((folder / ".git").exists() for folder in (spec.folder, *spec.folder.parents))
    root = Repository.around(spec.folder).root if in_repository else spec.folder.resolve()
    if not spec.skill.path.resolve().is_relative_to(root):
        raise StudyError(f"The workflow sees only {root}, and the skill {spec.skill.path} is outside it. Move it in.")
    study = spec.path.resolve().relative_to(root)
    if "${{" in str(study):
        raise StudyError(f"GitHub would read the `${{{{` in {study} as an expression. Rename it.")
    name = re.sub(r"[^\w-]+", "-", study.parent.as_posix().strip(".") or spec.skill.name).strip("-") or "study"
    wheel = f"{FOLDER}/skill_workbench-{distribution('skill-workbench').version}-py3-none-any.whl"
    template = Template(
        Path(__file__).with_name("workflow.yml.jinja").read_text(encoding="utf-8"),
        variable_start_string="<<",
        variable_end_string=">>",
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    paths = {"study": study.as_posix(), "runs": f"{FOLDER}/runs/{name}", "wheel": wheel}
    quoted = {key: json.dumps(path, ensure_ascii=False) for key, path in paths.items()}
    text = template.render(name=name, task=task, keys=key_variables(spec), **quoted)
    path = root / f".github/workflows/workbench-{name}.yml"
    _write_wheel(root / wheel)
    if path.exists() and path.read_text(encoding="utf-8") != text:
        raise StudyError(f"{path} already exists, and is never overwritten. Edit it, or delete it first.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def key_variables(spec: StudySpec) -> list[str]:
    """The repository secrets that the study's models need."""
    names = {key_variable(spec.settings.models.for_role(role)) for role in ROLES}
    return sorted(name for name in names if name and re.fullmatch(r"[A-Za-z]\w*", name))


def _write_wheel(path: Path) -> None:
    """Pack this very installation: no index has the workbench, and its name there could be anyone's."""
    installed = distribution("skill-workbench")
    info = f"skill_workbench-{installed.version}.dist-info"
    files = {}
    for file in sorted(_PACKAGE.rglob("*")):
        parts = file.relative_to(_PACKAGE.parent).parts
        if file.is_file() and not any(part in ("__pycache__", "bundled") or part.startswith(".") for part in parts):
            files["/".join(parts)] = file.read_bytes()
    for name in ("METADATA", "WHEEL", "entry_points.txt"):
        files[f"{info}/{name}"] = (installed.read_text(name) or "").encode()
    record = io.StringIO()
    for name, content in files.items():
        checksum = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
        csv.writer(record).writerow([name, f"sha256={checksum}", len(content)])
    files[f"{info}/RECORD"] = f"{record.getvalue()}{info}/RECORD,,\r\n".encode()
    path.parent.mkdir(parents=True, exist_ok=True)
    with ZipFile(path, "w") as wheel:
        for name, content in files.items():
            wheel.writestr(ZipInfo(name), content, ZIP_DEFLATED)  # undated, so the same code gives the same file
