import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import save_file

from course_lib import weights
from course_lib.errors import CourseError
from course_lib.models.chained import Hints, read_maps
from course_lib.models.chained_video import for_one_video
from course_lib.skeletons import Skeleton
from course_lib.training import Schedule, fit
from course_lib.training.fit import plain_crops
from tests.helpers import close, tiny_model


def test_a_model_with_its_own_skeleton_and_card_round_trips(tmp_path):
    dog = Skeleton("chien à moi", ("nose", "tail"), (("nose", "tail"),))
    model, card = (
        tiny_model(skeleton=dog).eval(),
        weights.Card(["run"], {"dogs": "CC0"}, {"x": 1.5}),
    )
    model.stem[0][1].running_var.fill_(1e6)  # which float16 cannot hold
    weights.save_model(model, tmp_path / "a.safetensors", card)
    loaded, images = weights.load_model(tmp_path / "a.safetensors"), torch.rand(1, 3, 32, 32)
    assert loaded.config == model.config and weights.read(tmp_path / "a.safetensors").card == card
    assert loaded.stem[0][1].running_var[0] == 1e6
    close(loaded(images), model(images), 0.01)


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    path = tmp_path / "a.safetensors"
    weights.save_model(tiny_model(), path)
    before = path.read_bytes()

    def disk_full(_):
        raise OSError("disk full")

    monkeypatch.setattr("os.fsync", disk_full)
    with pytest.raises(OSError, match="disk full"):
        weights.save_model(tiny_model(seed=1), path)
    assert path.read_bytes() == before and list(tmp_path.iterdir()) == [path]


def test_files_that_are_not_ours_are_refused_by_name(tmp_path, monkeypatch):
    (tmp_path / "text.pt").write_text("hello, this is not a model")
    save_file({"x": torch.zeros(1)}, tmp_path / "foreign.safetensors")
    for name in ("text.pt", "foreign.safetensors"):
        with pytest.raises(CourseError, match=f"{name} is not a Pose Course"):
            weights.load_model(tmp_path / name)
    with pytest.raises(
        CourseError,
        match="one of: body3d, chained, chained-video, deeppose, hand, hand-detector, hourglass",
    ):
        weights.load_model("hourglas")
    saved = weights.read("hourglass")
    saved.architecture["config"]["wings"] = 2
    with pytest.raises(CourseError, match="needs 'wings', from a newer"):
        weights.config_of(saved)
    with monkeypatch.context() as patch:
        patch.setattr(weights, "FORMAT", weights.FORMAT + 1)
        weights.save_model(tiny_model(), tmp_path / "future.safetensors")
    with pytest.raises(CourseError, match="newer"):
        weights.load_model(tmp_path / "future.safetensors")


def test_the_shipped_hourglass_is_small_and_carries_its_card():
    saved = weights.read("hourglass")
    assert weights.find("hourglass").stat().st_size <= 10_000_000
    assert set(saved.card.terms) == {"lsp", "lspet", "studio", "no-people", "imagenet"}
    assert saved.card.commands[0].startswith("pose-course train hourglass")
    assert all(t.dtype == torch.float16 for t in saved.tensors.values() if t.ndim > 1)


def test_the_shipped_deeppose_has_three_stages_and_says_where_it_started():
    saved = weights.read("deeppose")
    assert weights.find("deeppose").stat().st_size <= 8_500_000
    assert weights.config_of(saved).stages == 3 and "imagenet" in saved.card.terms
    assert "--init hourglass" in saved.card.commands[-1]


@pytest.mark.parametrize("name", ["chained", "chained-video"])
def test_the_shipped_chains_are_small_and_listen_to_what_they_are_told(name, people):
    model = weights.load_model(name)
    assert weights.find(name).stat().st_size <= 4_300_000 and "lsp" in weights.read(name).card.terms
    crops, truth = plain_crops(people.with_skeleton(model.config.skeleton), model.config.input_size)
    if name == "chained-video":  # a second frame, on which only the first can be any guide
        crops = torch.stack([crops, torch.full_like(crops, 0.5)], 1)
        truth = torch.stack([truth, truth], 1)
    errors = []
    for told in (truth, truth.roll(1, 0)):
        hints = Hints(told, torch.ones(truth.shape[:-1], dtype=torch.bool))
        logits = model(crops, hints) if name == "chained" else model(crops, None, hints)[0]
        errors.append((read_maps(logits, crops.shape[-1], 1.5)[0] - truth).norm(dim=-1).mean())
    assert errors[0] < 0.9 * errors[1]


@pytest.mark.parametrize("name", ["model", "checkpoint"])
def test_files_of_format_1_still_open_whole(name):
    path = Path(__file__).parent / "files" / f"format-1-{name}.safetensors"
    model, card = weights.load_model(path), weights.read(path).card
    image = torch.linspace(0, 1, 3 * 16 * 16).view(1, 3, 16, 16)
    close(model(image).std(), card.scores["deviation of the output on a ramp"], 1e-4)


@pytest.mark.parametrize("name", ["ensemble", "video-chain"])
def test_chains_of_format_1_still_open_whole(name):
    path = Path(__file__).parent / "files" / f"format-1-{name}.safetensors"
    frames = torch.linspace(0, 1, 3 * 32 * 32).view(1, 3, 32, 32).expand(3, -1, -1, -1)
    _, scores = for_one_video(weights.load_model(path)).locate(frames)
    close(scores[-1, -1], weights.read(path).card.scores["last score on a ramp"], 1e-4)


@pytest.mark.parametrize("name", ["hand-detector", "hand-maps", "hand-gcn"])
def test_hand_models_of_format_1_still_open_whole(name):
    path = Path(__file__).parent / "files" / f"format-1-{name}.safetensors"
    output = weights.load_model(path)(torch.linspace(0, 1, 3 * 32 * 32).view(1, 3, 32, 32))
    close(output[-1].abs().sum(), weights.read(path).card.scores["last output on a ramp"], 0.01)


def test_a_checkpoint_of_format_1_still_resumes(people, tmp_path):
    old = Path(__file__).parent / "files/format-1-checkpoint.safetensors"
    shutil.copy(old, tmp_path / weights.CHECKPOINT_FILE)
    model = tiny_model(channels=8, input_size=16)
    history = fit(model, people[:4], Schedule(30, 4), folder=tmp_path, device="cpu", progress=False)
    assert len(history.losses) == 30
    assert history.losses[:25] == weights.read(old).tensors["losses"].tolist()
