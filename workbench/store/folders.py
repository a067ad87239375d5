"""Which files of a skill's folder belong to a version of it. The rest is never copied, replaced or deleted."""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from workbench.domain.errors import StoreError
from workbench.store.git import Repository

_KEYS = re.compile(
    r"\.env(rc|[-_.].*)?|.*\.env(\.\w+)?|.*\.(pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfvars|secrets?)"
    r"|id_(rsa|dsa|ecdsa|ed25519).*|\.(netrc|npmrc|pypirc|pgpass|htpasswd|git-credentials|dev\.vars|ssh|aws|gnupg)"
    r"|(.*[-_.])?(secrets?|credentials?|passwords?|api[-_]?keys?|service[-_]?account([-_.].*)?)"
    r"(\.(json|ya?ml|toml|ini|txt|csv))?|\.?token(\.(json|txt|pickle))?",
    re.IGNORECASE,
)
_MADE_BY_TOOLS = re.compile(r"\.git|node_modules|__pycache__|\.venv|\.ipynb_checkpoints|\.DS_Store|\..*workbench-.*")


def own_files(folder: Path, but: Collection[Path] = ()) -> list[str]:
    """Its files and links, without what git ignores, what tools make, and anything like a key file."""
    ignored, found = _ignored(folder), []
    pending = [folder]
    while pending:
        for path in pending.pop().iterdir():
            name = path.relative_to(folder).as_posix()
            if name in ignored or path in but or _KEYS.fullmatch(path.name) or _MADE_BY_TOOLS.fullmatch(path.name):
                continue
            if path.is_symlink() or path.is_file():
                found.append(name)
            elif path.is_dir():
                pending.append(path)
    return sorted(found)


def _ignored(folder: Path) -> set[str]:
    """Where git ignores the whole skill, as it may all of .claude, only the folder's own .gitignore files count."""
    listing = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    git, names = Repository(folder).git, "./"
    with suppress(StoreError):
        if git("ls-files", "--cached", "--others", "--exclude-standard"):
            names = git(*listing)
    if "./" in names.split("\0") and next(folder.rglob(".gitignore"), None):
        with suppress(StoreError), TemporaryDirectory() as empty:
            Repository(Path(empty)).git("init", "--bare")
            names = git(*listing, env={"GIT_DIR": empty, "GIT_WORK_TREE": os.fspath(folder.absolute())})
    return {name.rstrip("/") for name in names.split("\0")}
