import os
import subprocess

import pytest


@pytest.fixture
def git(monkeypatch):
    """Runs git in a folder, with none of this machine's settings."""
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")

    def run(folder, *arguments):
        settings = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "init.defaultBranch=main"]
        command = ["git", "-C", folder, *settings, *arguments]
        return subprocess.run(command, check=True, capture_output=True).stdout.decode().strip()

    return run
