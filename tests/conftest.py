import os
from pathlib import Path

import pytest
import torch

from course_lib import datasets
from course_lib.cli import main
from course_lib.files import data_home

REAL_HOME = data_home()


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COURSE_CACHE", os.fspath(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Every test starts seeded, and with an empty data folder."""
    torch.manual_seed(0)
    monkeypatch.setenv("COURSE_DATA", os.fspath(tmp_path / "data"))
    return tmp_path / "data"


@pytest.fixture
def real(home, monkeypatch):
    """Gives the path of something in the real data folder, or skips the test."""
    monkeypatch.setenv("COURSE_DATA", os.fspath(REAL_HOME))

    def find(name) -> Path:
        if not (REAL_HOME / name).exists():
            pytest.skip(f"{name} is not in $COURSE_DATA")
        return REAL_HOME / name

    return find


@pytest.fixture(scope="session")
def people(private_cache):
    return datasets.load("studio", "test", 24)


@pytest.fixture(scope="session")
def some_hands(private_cache):
    return datasets.load("studio-hands", "test", 24)


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """Run `pose-course`, and give its exit status or error, and what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        monkeypatch.setattr("sys.argv", ["pose-course", *map(str, words)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, capsys.readouterr().out

    return run
