"""Reads and adds to a git repository. The working files, the index and HEAD are never touched."""

import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from workbench.domain.errors import StoreError
from workbench.store.content import File

_NOBODY = {"NAME": "workbench", "EMAIL": "workbench@localhost"}


@dataclass(frozen=True)
class Repository:
    root: Path

    @classmethod
    def around(cls, path: Path) -> "Repository":
        path = path.resolve()
        try:
            return cls(Path(cls(path if path.is_dir() else path.parent).git("rev-parse", "--show-toplevel")).resolve())
        except StoreError as error:
            raise StoreError(f"{path} is in no git repository. Run `git init` there first. {error}") from None

    def git(self, *arguments: str, given: str | bytes = "", env: Mapping[str, str] = {}, check: bool = True) -> str:
        try:
            done = subprocess.run(
                ["git", "--literal-pathspecs", "-C", self.root, *arguments],
                input=os.fsencode(given),
                capture_output=True,
                env={**os.environ, **env},
            )
        except FileNotFoundError:
            raise StoreError("git is not installed.") from None
        if done.returncode and check:
            raise StoreError(f"git {arguments[0]} says: {done.stderr.decode(errors='replace').strip()}")
        return "" if done.returncode else os.fsdecode(done.stdout).strip()

    def find(self, revision: str) -> str | None:
        return self.git("rev-parse", "--quiet", "--verify", revision, check=False) or None

    def store(self, path: str, content: bytes) -> str:
        """The blob of this content, with the line ends that the repository wants for that path."""
        return self.git("hash-object", "-w", "--stdin", f"--path={path}", given=content)

    def commit(self, parent: str | None, files: Mapping[str, File | None], message: str) -> str | None:
        """A commit that changes just these files, made in an index of its own. If none differs, the parent."""
        with TemporaryDirectory() as folder:
            env = {"GIT_INDEX_FILE": str(Path(folder, "index"))}
            self.git("read-tree", parent or "--empty", env=env)
            tracked = self.git("ls-files", "-z", "--stage", env=env).split("\0")
            programs = {entry.partition("\t")[2] for entry in tracked if entry.startswith("100755")}
            for path, file in files.items():
                if file is None:
                    self.git("update-index", "--force-remove", "--", path, env=env)
                    continue
                mode = "100755" if path in programs or (file.mode or 0) & 0o100 else "100644"
                blob = self.store(path, file.content)
                self.git("update-index", "--add", "--replace", "--cacheinfo", mode, blob, path, env=env)
            tree = self.git("write-tree", env=env)
        if parent and tree == self.find(f"{parent}^{{tree}}"):
            return parent
        unknown = [role for role in ("AUTHOR", "COMMITTER") if not self.git("var", f"GIT_{role}_IDENT", check=False)]
        identity = {f"GIT_{role}_{part}": value for role in unknown for part, value in _NOBODY.items()}
        return self.git("commit-tree", tree, *(["-p", parent] if parent else []), given=message, env=identity)

    def check_out(self, revision: str, path: Path, home: Path) -> Path:
        """A copy, under `home`, of this file or folder as it was at that commit. The same content is copied once."""
        real = path.resolve()
        if revision.startswith("-") or not (commit := self.find(f"{revision}^{{commit}}")):
            raise StoreError(f"The repository in {self.root} has no commit `{revision}`. If it is remote, fetch it.")
        name = "/".join(real.relative_to(self.root).parts)
        if not (content := self.find(f"{commit}:{name}")):
            raise StoreError(f"Commit `{revision}` has no {name}.")
        copy = home.absolute() / content / real.name
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(dir=copy.parent) as draft:  # so that a copy cut short is never taken for whole
                env = {"GIT_INDEX_FILE": str(Path(draft, "index"))}
                self.git("read-tree", commit, env=env)
                files = self.git("ls-files", "-z", "--", name or ".", env=env)
                self.git("checkout-index", f"--prefix={draft}/files/", "-z", "--stdin", given=files, env=env)
                if not copy.exists():  # another run may have been quicker
                    Path(draft, "files", name).rename(copy)
        return copy
