"""`pose-course train`, and using what it saves."""

import json

import pytest
import torch

from course_lib import weights
from course_lib.experiments.starts import start_hourglass
from course_lib.experiments.trainer import train_model
from course_lib.images import to_pillow
from course_lib.skeletons import LSP, MPII
from tests import layouts
from tests.helpers import tiny_cascade

SHORT = ["--steps", 2, "--batch-size", 2, "--limit", 8, "--device", "cpu"]


@pytest.fixture
def photo(people, tmp_path):
    to_pillow(people[1].image).save(tmp_path / "photo.png")
    return tmp_path / "photo.png"


def test_train_then_evaluate_and_predict_with_the_result(command, photo, tmp_path):
    words = ["train", "hourglass", "--steps", 3, "--batch-size", 4, "--limit", 8, "--device", "cpu"]
    run = tmp_path / "runs/hourglass-quick"
    assert command(*words)[0] == 0 and (run / "curve.png").exists()
    assert command(*words)[0] == 0  # a finished run is left as it is
    assert "seed was 0, not 5" in command(*words, "--seed", 5)[0]
    assert command(*words, "--init", run, "--input-size", 32, "--out", "more")[0] == 0
    assert len(weights.read("more").card.commands) == 2
    report = json.loads(command("evaluate", "more", "--limit", 8, "--json")[1])
    assert report["scores"]["PCK@0.2 (12 joints)"] < 50
    (record,) = json.loads(command("predict", photo, "--model", run / "checkpoint.safetensors")[1])
    assert record["names"] == list(MPII.joints)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["resnet"], "hourglass, deeppose"),
        (["hourglass", "--size", "huge"], "quick, course, fast, paper"),
        (["hourglass", "--dataset", "lsp"], "pose-course data get lsp"),
        (["hourglass", "--dataset", "studio:0"], "repeats"),
        (["hourglass", "--dataset", "lsp+flic"], "contradict"),
        (["hourglass", "--dataset", "parse+flic"], "contradict"),
        (["hourglass", "--input-size", 100], "96 or 112"),
        (["hourglass", "--stages", 2], "deeppose only"),
        (["hourglass", "--init", "deeppose"], "only from another hourglass"),
        (["hourglass", "--order", "neck"], "chained only"),
        (["chained", "--frames", 4], "chained-video only"),
        (["chained", "--order", "neck,nose"], "each joint once"),
        (["chained", "--input-size", 70], "multiple of 16"),
        (["chained", "--init", "hourglass"], "course size"),
        (
            ["chained", "--init", "chained", "--order", ",".join(LSP.joints)],
            "keeps its model's order",
        ),
        (["deeppose", "--size", "course", "--init", "chained"], "lacks the last blocks"),
        (["chained-video", "--frames", 0], "at least 1 frame"),
        (["chained-video", "--horizon", -1], "number of frames"),
        (["chained-video", "--dataset", "lsp-moving"], "pose-course data get lsp"),
        (["chained-video", "--dataset", "mocap-clips"], "your copy of cmu/"),
        (["chained-video", "--dataset", "studio-clips", "--limit", 1, "--frames", 9], "9 frames"),
        (["deeppose", "--sigma", "nan"], "positive"),
        (["deeppose", "--init", "hourglass"], "course size"),
        (["deeppose", "--init", "deeppose", "--input-size", 96], "cannot change size"),
    ],
)
def test_bad_training_requests_are_explained(command, words, message):
    assert message in command("train", *words)[0]


def test_deeppose_can_be_grown_a_stage_at_a_time(command, tmp_path):
    assert command("train", "deeppose", *SHORT, "--out", "whole")[0] == 0
    assert command("train", "deeppose", *SHORT, "--stages", 1)[0] == 0
    assert weights.load_model("runs/deeppose-quick").config.stages == 1
    assert command("train", "deeppose", *SHORT)[0] == 0
    grown, whole = (weights.read(name).tensors for name in ("runs/deeppose-quick", "whole"))
    assert all(torch.equal(grown[key], whole[key]) for key in whole)
    assert "model.refiners.1.deviation" in grown
    assert "different settings" in command("train", "hourglass", *SHORT, "--out", "whole")[0]
    assert "would be lost" in command("train", "deeppose", *SHORT, "--stages", 2)[0]


def test_fine_tuning_a_cascade_starts_every_stage_from_its_own_weights(tmp_path):
    start = tiny_cascade(stages=3)
    weights.save_model(start, tmp_path / "start.safetensors")
    options = {"steps": 2, "batch_size": 2, "rate": 1e-6, "limit": 8, "progress": False}
    init = str(tmp_path / "start.safetensors")
    folder, history = train_model("deeppose", out=tmp_path / "run", init=init, **options)
    tuned = weights.load_model(folder)
    assert tuned.config == start.config and len(history.losses) == 4
    for ours, theirs in zip(tuned.parameters(), start.parameters(), strict=True):
        torch.testing.assert_close(ours, theirs, atol=1e-3, rtol=0)


def test_a_chain_in_an_order_of_ones_own(command, photo):
    order = MPII.joints[::-1]
    assert command("train", "chained", *SHORT, "--order", ", ".join(order), "--out", "run")[0] == 0
    assert weights.load_model("run").chain.rows == list(range(15, -1, -1))
    assert "PCK@0.2" in command("evaluate", "run", "--limit", 4, "--beam", 3)[1]
    assert "needs an image chain" in command("evaluate", "hourglass", "--beam", 3)[0]
    assert len(json.loads(command("predict", photo, "--model", "run")[1])[0]["xy"]) == 16


def test_a_video_chain_trained_on_single_frames_remembers_nothing_until_it_sees_clips(command):
    words = ["train", "chained-video", "--steps", 2, "--batch-size", 2, "--limit", 2]
    words += ["--dataset", "studio+studio-clips"]
    assert command(*words, "--frames", 1, "--horizon", 2, "--out", "stills")[0] == 0
    assert command(*words, "--init", "stills", "--seed", 1, "--out", "clips")[0] == 0
    stills, clips = weights.load_model("stills"), weights.load_model("clips")
    assert not stills.chain.recur.past.weight.any() and clips.chain.recur.past.weight.any()
    assert (stills.config.horizon, clips.config.horizon) == (2, 2)
    torch.testing.assert_close(
        clips.encoder[1][0].weight, stills.encoder[1][0].weight, atol=0.02, rtol=0
    )
    assert "Jitter" in command("evaluate", "clips", "--dataset", "studio-clips", "--limit", 2)[1]


def test_the_flic_to_buffy_recipe(command, home):
    layouts.flic(home / "flic")
    layouts.buffy(home / "buffy")
    assert command("train", "deeppose", "--dataset", "flic", "--sigma", 1, *SHORT)[0] == 0
    assert weights.load_model("runs/deeppose-quick").config.sigma == 1
    words = ["runs/deeppose-quick", "--dataset", "buffy", "--split", "train", "--json"]
    scores = json.loads(command("evaluate", *words)[1])["scores"]
    assert {"PCP strict upper arm", "PCP strict forearm", "PDJ@0.2 (6 joints)"} <= set(scores)
    assert "PCP strict thigh" not in scores


def test_the_fast_size_starts_from_the_shipped_weights_first_layers():
    shipped = weights.load_model("hourglass")
    fast = start_hourglass("fast", shipped.config.skeleton, shipped, None, False)
    assert sum(p.numel() for p in fast.parameters()) == 1_511_688
    assert all(torch.equal(v, shipped.state_dict()[k]) for k, v in fast.state_dict().items())
