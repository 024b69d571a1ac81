import os
import shutil
import subprocess

import pytest

from greenroom.effects._executors.commands.sandbox.bubblewrap import Unavailable, find_bubblewrap

GIT = shutil.which("git")
PATH = os.environ["PATH"]


class Repository:
    def __init__(self, path):
        self.path = path
        path.mkdir()
        self.git("init", "-b", "main")

    def git(self, *words):
        identity = ["-c", "user.name=Ana", "-c", "user.email=ana@example.com"]
        env = {"PATH": PATH, "GIT_CONFIG_NOSYSTEM": "1"}
        done = subprocess.run([GIT, *identity, *words], cwd=self.path, env=env, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode().strip()

    def write(self, files):
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(text)

    def commit(self, files):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-m", "A message about private things")


@pytest.fixture(params=["confined", "unconfined"])
def repository(request, tmp_path, monkeypatch):
    if GIT is None:
        pytest.skip("git is not installed")
    if request.param == "unconfined":
        (tmp_path / "programs").mkdir()
        (tmp_path / "programs/git").symlink_to(GIT)
        monkeypatch.setenv("PATH", str(tmp_path / "programs"))
    elif isinstance(found := find_bubblewrap(tmp_path), Unavailable):
        pytest.skip(found.reason)
    return Repository(tmp_path / "repository")
