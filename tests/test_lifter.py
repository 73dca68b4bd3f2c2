"""The two lifters: their networks, their training, and their commands."""

import json
from dataclasses import replace

import pytest
import torch

from course_lib import geometry, space, weights
from course_lib.datasets import load_views
from course_lib.errors import CourseError
from course_lib.experiments.recipes import BODY_RECIPES, LIFTER_RECIPES
from course_lib.images import read_image, to_pillow
from course_lib.inference import Predictor, evaluate
from course_lib.metrics import errors
from course_lib.models.body_lifter import BodyLifter, body_lifter_config
from course_lib.models.lifter import FOURTEEN, Dense, Lifter, lifter_config, mirror_space
from course_lib.skeletons import H36M, LSP
from course_lib.training import Schedule, loop
from course_lib.training.detector_noise import misdetect
from course_lib.training.lifting import Variety, any_camera, fit_lifter, lift_all, pairs_of, vary
from tests.helpers import close

SHORT = ["--steps", 3, "--batch-size", 4, "--limit", 16, "--device", "cpu"]
QUIET = {"device": "cpu", "progress": False}


@pytest.fixture(scope="module")
def views():
    return load_views("studio", "val", 400)


def small(size="paper", **changes):
    return Lifter(lifter_config(size, width=64, **changes))


def bone_lengths(poses):
    starts, ends = (H36M.indices(joints) for joints in zip(*H36M.bones, strict=True))
    return errors(poses[:, starts], poses[:, ends])


@pytest.mark.parametrize(("skeleton", "count"), [(H36M, 4_291_632), (FOURTEEN, 4_285_482)])
def test_the_papers_parameter_counts(skeleton, count):
    model = Lifter(lifter_config("paper", skeleton=skeleton))
    assert sum(p.numel() for p in model.parameters()) == count
    layers = [part for part in model.modules() if isinstance(part, Dense)]
    assert len(layers) == 6 and layers[1].weight.abs().max() <= 2 * (2 / 1024) ** 0.5
    close(layers[1].weight.std(), 0.88 * (2 / 1024) ** 0.5)  # cutting the tails off narrows it


def test_the_papers_schedule():
    schedule = LIFTER_RECIPES["paper"].schedule
    rates = [schedule.rate_at(step) for step in (0, 50_000, 100_000)]
    assert rates == pytest.approx([1e-3, 1e-3 * 0.96**0.5, 0.96e-3]) and schedule.batch_size == 64


def test_max_norm_limits_the_whole_matrix_in_use_and_not_the_stored_one():
    layer = Dense(8, 5, max_norm=True)
    stored = layer.weight.clone()
    close((layer(torch.eye(8)) - layer.bias).T, stored / stored.norm())
    assert stored.norm() > 1 and torch.equal(layer.weight, stored)


@pytest.mark.parametrize(
    "change",
    [
        {"residual": False},
        {"batch_norm": False},
        {"dropout": 0},
        {"max_norm": False},
        {"blocks": 1},
    ],
    ids=str,
)
def test_each_switch_changes_the_network(change):
    def answer(**changes):
        torch.manual_seed(0)
        return small(**changes)(torch.randn(4, 16, 2))

    assert torch.equal(answer(), answer()) and not torch.allclose(answer(), answer(**change))


@pytest.mark.parametrize("squared", [True, False])
def test_it_learns_and_its_statistics_travel_with_it(views, tmp_path, squared):
    model = small("quick", squared=squared)
    history = fit_lifter(model, views, Schedule(120, 64, rate=1e-2), validation=views, **QUIET)
    xy, xyz = pairs_of(model.config, views)
    floor = space.mpjpe(xyz.mean(0).expand_as(xyz), xyz, H36M).mean()
    assert history.scores[120] < 0.5 * floor and history.metric == "MPJPE (mm)"
    assert model.pixels.deviation[0] == model.pixels.deviation.max()  # the pelvis's x is constant
    assert not model.config.mirrored
    weights.save_model(model, tmp_path / "a.safetensors")
    loaded = weights.load_model(tmp_path / "a.safetensors")
    close(lift_all(loaded, xy[:1]), lift_all(model, xy)[:1], 2)  # alone, as in a batch


def test_the_same_picture_at_another_resolution_lifts_to_the_same_pose(views):
    model = weights.load_model("lifter")
    xy, _ = pairs_of(model.config, views[:8])
    wide = geometry.rescale(xy, 1.92) - torch.tensor([0, 420])
    close(model.lift(wide, (1920, 1080)), model.lift(xy), 0.5)
    with pytest.raises(CourseError, match=r"\[B, 16, 2\].*pelvis, right_hip"):
        model.lift(torch.zeros(1, 17, 2))
    close(model.lift(xy.double().numpy()).numpy(), model.lift(xy))
    xy[3, 2] = torch.nan
    with pytest.raises(CourseError, match="right_knee of pose 3 is NaN"):
        model.lift(xy)


def test_the_world_frame_is_the_same_from_every_camera():
    views = load_views("studio", "val")
    four = views[torch.arange(4) * len(views) // 4]
    for frame, alike in (("world", True), ("camera", False)):
        _, xyz = pairs_of(lifter_config("paper", frame=frame), four)
        assert torch.allclose(xyz[0], xyz[2]) == alike


def test_varied_poses_are_still_bodies_on_the_same_spot(views):
    world = views.world + torch.tensor([700, 0, -300])
    close(vary(world, Variety()), world)
    rigid = vary(world, Variety(turn=True, bend=20, tilt=10))
    close(bone_lengths(rigid).sort().values, bone_lengths(world).sort().values, 0.1)
    close(rigid[:, 0], world[:, 0], 0.01)
    ratios = bone_lengths(vary(world, Variety(build=0.1))) / bone_lengths(world)
    assert 0.9 <= ratios.min() < 0.91 and 1.09 < ratios.max() <= 1.1
    close(ratios[:, 0], ratios[:, 1])  # the two hips
    close((vary(world, Variety(wobble=10)) - world).std((0, 2)), [0] + [10] * 16, 1)

    def handedness(poses):  # a mirror that did not exchange sides would reverse this
        at = dict(zip(H36M.joints, poses.unbind(1), strict=True))
        axes = (
            at["left_hip"] - at["right_hip"],
            at["thorax"] - at["pelvis"],
            at["left_knee"] + at["right_knee"] - 2 * at["pelvis"],
        )
        return torch.linalg.det(torch.stack(axes, 1) / 100)

    close(handedness(vary(world, Variety(turn=True))), handedness(world), 0.01)


def test_any_camera_looks_at_the_person_and_the_noise_is_mostly_small(views):
    xy, xyz = any_camera(views.world).see(views.world)
    close(xy[:, 0], [[499.5, 499.5]] * len(xy), 0.1)
    assert xyz[..., 2].min() > 1000 and 0.02 < (xy[:, 10, 1] > xy[:, 0, 1]).float().mean() < 0.2
    clean = pairs_of(body_lifter_config("quick"), views)[0]
    found, trust = misdetect(clean, LSP)
    miss = errors(found, clean)
    assert 2 < miss[trust == 1].median() < 10 and miss[trust == 0].median() > 40


@pytest.mark.parametrize("kind", ["lifter", "body3d"])
def test_training_resumes_exactly_and_never_waits_for_the_device(
    views, tmp_path, monkeypatch, kind
):
    monkeypatch.setattr(loop, "ROUND", 2)
    monkeypatch.setattr(loop, "SAVE_SECONDS", 0)
    recipe = (LIFTER_RECIPES if kind == "lifter" else BODY_RECIPES)["quick"]

    def run(folder):
        torch.manual_seed(0)
        model = small() if kind == "lifter" else BodyLifter(body_lifter_config("quick", width=32))
        return fit_lifter(model, views, Schedule(6, 8), recipe.variety, folder=folder, **QUIET)

    expected, step, seen = run(tmp_path / "whole"), loop.Step.__call__, []

    def interrupted(self, batch):
        with torch.profiler.profile() as profile:
            self.loss(*self.prepare(batch))
        seen.extend(event.key for event in profile.key_averages())
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        calls = iter([step] * 3 + [interrupted])
        patch.setattr(loop.Step, "__call__", lambda self, batch: next(calls)(self, batch))
        run(tmp_path)
    assert run(tmp_path).losses == expected.losses
    assert "aten::addmm" in seen and not {"aten::item", "aten::lift_fresh"} & set(seen)


def test_body3d_ignores_framing_and_joints_that_it_cannot_trust(views):
    model = weights.load_model("body3d")
    xy, xyz = pairs_of(model.config, views)
    lifted = model.lift(xy)
    assert space.mpjpe(lifted, xyz, LSP).mean() < 90
    close(model.lift(0.1 * xy + torch.tensor([3000, -50])), lifted, 2)
    close(model.lift(mirror_space(xy, LSP)), mirror_space(lifted, LSP), 0.1)
    scores, wild = torch.ones(len(xy), 14), xy.clone()
    scores[:, 0], wild[:, 0] = 0, 5000
    close(model.lift(wild, scores), model.lift(xy, scores), 0.5)
    assert model.lift(0 * xy, 0 * scores).isfinite().all()


def test_photo_to_3d_wherever_and_however_large_the_person(people):
    predictor, moves, misses = Predictor("body3d", "cpu"), [], []
    for sample in people[:8]:
        canvas = torch.full((3, 560, 700), 110, dtype=torch.uint8)
        canvas[:, 150:534, 20:404] = geometry.resize(sample.image, 3)[0]
        small_one, large_one = predictor.batch([sample.image, canvas])
        moves.append(errors(small_one.xyz, large_one.xyz).mean())
        misses.append(space.mpjpe(small_one.xyz, sample.with_skeleton(LSP).xyz, LSP))
    assert torch.stack(moves).median() < 60 and torch.stack(misses).median() < 110


def test_predict_writes_xyz_and_draws_a_side_view(command, people, tmp_path):
    to_pillow(people[1].image).save("a.png")
    to_pillow(0 * people[1].image).save("nobody.png")
    assert (
        command(
            "predict",
            "a.png",
            "nobody.png",
            "--model",
            "body3d",
            "--json",
            "p.json",
            "--draw",
            "out",
        )[0]
        == 0
    )
    somebody, nobody = json.loads((tmp_path / "p.json").read_text())
    xyz = torch.tensor(somebody["xyz"])
    assert somebody["names"] == list(LSP.joints) and nobody["xyz"] is None
    close(space.root_of(xyz, LSP), [[0, 0, 0]], 0.1)
    assert 400 < xyz[LSP.index("head_top")].norm() < 1000
    (drawing,) = (tmp_path / "out").glob("a_pose.*")
    assert read_image(drawing)[:, :, 128:].max() > 200
    assert "xyz" not in json.loads(command("predict", "a.png")[1])[0]
    assert "use body3d" in command("predict", "a.png", "--model", "lifter")[0]


@pytest.mark.parametrize("kind", ["lifter", "body3d"])
def test_train_fine_tune_and_evaluate(command, kind):
    assert command("train", kind, *SHORT, "--validate")[0] == 0
    assert "studio val MPJPE" in weights.read(f"runs/{kind}-quick").card.scores
    assert "different settings" in command("train", kind, *SHORT)[0]
    assert command("train", kind, *SHORT, "--init", kind, "--rate", 1e-6, "--out", "more")[0] == 0
    tuned, shipped = (weights.load_model(name) for name in ("more", kind))
    assert torch.equal(tuned.millimetres.mean, shipped.millimetres.mean)
    scores = json.loads(command("evaluate", "more", "--limit", 200, "--json")[1])["scores"]
    assert scores["PA-MPJPE"] < scores["MPJPE"] < 150 and "MPJPE upright" in scores


def test_evaluation_scores_what_it_says(views):
    model = small("quick")
    torch.nn.init.zeros_(model.network.last.weight), torch.nn.init.zeros_(model.network.last.bias)
    report = evaluate(model, "studio", "val", limit=400, device="cpu")
    close(report.scores["MPJPE"], space.centre(views.world, H36M).norm(dim=-1).mean(), 0.01)
    assert "synthetic motion, true 2D, 17 joints" in report.title


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["train", "lifter", "--dataset", "mocap"], "needs cmu/ and hdm05/"),
        (["train", "lifter", "--dataset", "lsp"], "studio, mocap, h36m"),
        (["train", "lifter", "--stages", 2], "--stages does not apply to lifter"),
        (["train", "hourglass", "--validate"], "--validate does not apply"),
        (["train", "lifter", "--init", "body3d"], "another kind"),
        (["train", "deeppose", "--init", "lifter"], "is a lifter"),
        (["train", "body3d", "--size", "paper"], "quick, course"),
        (["train", "lifter", "--detections", "x.npz"], "goes with h36m"),
        (["evaluate", "hourglass", "--detections", "x.npz"], "Only a lifter"),
        (["evaluate", "lifter", "--split", "all"], "train, fit, val, test"),
        (["data", "get", "h36m"], "by hand"),
    ],
)
def test_bad_requests_are_explained(command, words, message):
    assert message in command(*words)[0]


def test_detections_cannot_be_varied(views):
    with pytest.raises(CourseError, match="cannot be varied"):
        fit_lifter(
            small(), replace(views, detected=views.world[..., :2]), Schedule(2), Variety(turn=True)
        )
