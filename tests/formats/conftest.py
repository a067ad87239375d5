import json

import pytest

from workbench.domain.errors import StudyError
from workbench.formats.load import load_spec


class Project:
    """A folder to write files in and load a study from."""

    def __init__(self, folder):
        self.folder = folder

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        content = content if isinstance(content, str | bytes) else json.dumps(content, indent=1)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def study(self, text, **arguments):
        self.write("skill.md", "Be brief.\n")
        self.write("study.yaml", f"skill: skill.md\n{text}")
        return load_spec(self.folder, **arguments)

    def cases(self, name, content, more=""):
        self.write(name, content)
        return self.study(f"cases: {name}\n{more}")

    def evals(self, document, **arguments):
        self.write("SKILL.md", "---\nname: demo\ndescription: Shows things.\n---\nBe brief.\n")
        self.write("evals/evals.json", document)
        return load_spec(self.folder, **arguments)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "demo")


def refusal(load, *arguments, **keywords):
    with pytest.raises(StudyError) as caught:
        load(*arguments, **keywords)
    return str(caught.value)


def checks(case):
    return [(criterion.kind, criterion.argument, *criterion.options.items()) for criterion in case.criteria]
