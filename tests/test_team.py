import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from course_lib import weights
from course_lib.devices import pick_device
from course_lib.errors import CourseError
from course_lib.training.team import Team
from tests import in_a_team


@pytest.fixture(scope="module")
def team_run(tmp_path_factory):
    """The folder in which two CPU processes worked, what they printed, and what each found."""
    folder, script = tmp_path_factory.mktemp("team"), Path(in_a_team.__file__)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    done = subprocess.run(
        [*torchrun, "--standalone", "--local-addr", "127.0.0.1", script],
        cwd=folder,
        env=os.environ | {"COURSE_PRECISION": "float32", "OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert done.returncode == 0, done.stderr
    return folder, done, [json.loads((folder / f"{rank}.json").read_text()) for rank in (0, 1)]


def test_two_processes_learn_what_one_would(team_run, monkeypatch):
    monkeypatch.setenv("COURSE_PRECISION", "float32")
    alone, (leader, other) = in_a_team.regress(), team_run[2]
    for key in ("losses", "weights"):
        assert leader["plain"][key] == other["plain"][key] == pytest.approx(alone[key], abs=1e-5)
    assert leader["plain"]["scores"] == other["plain"]["scores"] != {}


def test_each_process_draws_its_own_random_numbers(team_run):
    leader, other = (result["noisy"] for result in team_run[2])
    assert not set(leader["draws"]) & set(other["draws"]) and leader["weights"] == other["weights"]


def test_a_team_resumes_from_the_leaders_checkpoint(team_run):
    folder, _, results = team_run
    assert (folder / "disk-0").exists() and not (folder / "disk-1").exists()
    for result in results:
        assert len(result["resumed"]["draws"]) == 5
        assert result["resumed"]["weights"] == result["noisy"]["weights"]


@pytest.mark.parametrize("model", in_a_team.MODELS)
def test_every_model_trains_in_a_team(team_run, model):
    folder, done, _ = team_run
    run = folder / "runs" / f"{model}-quick"
    assert done.stdout.count(f"are in {run.relative_to(folder)}\n") == 1
    assert all(p.isfinite().all() for p in weights.load_model(run).parameters())
    assert len(weights.read(run / weights.CHECKPOINT_FILE).tensors["losses"]) == 4
    assert "Warning" not in done.stderr


def test_a_batch_is_shared_out_whole():
    parts = [Team(rank, 3).part(21, together=3) for rank in range(3)]
    assert [(part.start, part.stop) for part in parts] == [(0, 6), (6, 12), (12, 21)]
    with pytest.raises(CourseError, match="3 processes need batches of at least 6, not 5"):
        Team(0, 3).part(5)


def test_each_process_takes_its_own_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    for name, value in {"WORLD_SIZE": "4", "LOCAL_RANK": "1"}.items():
        monkeypatch.setenv(name, value)
    assert pick_device() == torch.device("cuda")
    monkeypatch.setenv("TORCHELASTIC_RUN_ID", "none")
    assert pick_device() == pick_device("cuda") == torch.device("cuda:1")
    monkeypatch.setenv("LOCAL_RANK", "2")
    with pytest.raises(CourseError, match="no device 'cuda:2'"):
        pick_device()
