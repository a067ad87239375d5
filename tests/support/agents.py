"""Keeps the tests from any real coding agent, and puts stand-ins in their place."""

import atexit
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

PROGRAMS = ("claude", "codex")


def hide_real_agents():
    """Each folder of PATH that holds one gives way to a folder of links to its other programs."""
    folders = os.environ["PATH"].split(os.pathsep)
    for index, folder in enumerate(folders):
        if any(shutil.which(program, path=folder or ".") for program in PROGRAMS):
            folders[index] = tempfile.mkdtemp(prefix="path-")
            atexit.register(shutil.rmtree, folders[index], ignore_errors=True)
            for file in Path(folder).absolute().iterdir():
                if file.stem not in PROGRAMS:
                    Path(folders[index], file.name).symlink_to(file)
    os.environ["PATH"] = os.pathsep.join(folders)
    assert not any(map(shutil.which, PROGRAMS))


class StandIns:
    """`claude` and `codex`, as the only programs on PATH, under a home of their own."""

    def __init__(self, tmp_path, monkeypatch):
        self.folder, self.home = tmp_path / "bin", tmp_path / "home"
        self.folder.mkdir()
        self.home.mkdir()
        here = Path(__file__).parent
        shutil.copy(here / "scripted.py", self.folder)
        for program in PROGRAMS:
            source = (here / "stand_in_program.py").read_text(encoding="utf-8")
            (self.folder / program).write_text(f"#!{sys.executable} -SE\n{source}", encoding="utf-8")
            (self.folder / program).chmod(0o755)
        monkeypatch.setenv("PATH", str(self.folder))
        monkeypatch.setenv("HOME", str(self.home))

    def behave(self, how):
        (self.folder / "behaviour").write_text(how)

    @property
    def starts(self):
        """What each run of either program was given."""
        return [json.loads(file.read_text()) for file in self.folder.glob("start-*.json")]
