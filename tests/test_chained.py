"""The image chain, its search and its ensemble."""

from dataclasses import replace

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from course_lib import weights
from course_lib.discs import best_places, spatial_softmax
from course_lib.errors import CourseError
from course_lib.geometry import mirror_joints, rescale
from course_lib.models.chain_search import Beam, beam_search, ensemble
from course_lib.models.chained import ChainedPose, Hints, Tower, chain_config, deception
from course_lib.skeletons import LSP, Skeleton
from course_lib.training import Augmentation, Schedule, fit, loop
from course_lib.training.fit import locate_people
from tests.helpers import close, tiny_chain


def pinned(row, xy, joints=14):
    return Hints(torch.tensor(xy).expand(1, joints, 2), torch.arange(joints)[None] == row)


@pytest.mark.parametrize("order", [(), LSP.joints[::-1]])
def test_moving_a_joint_changes_every_later_joint_and_no_earlier_one(order):
    model, image = tiny_chain(order=order, channels=16, decoder=8), torch.rand(1, 3, 32, 32)
    rows = model.config.rows
    assert [LSP.joints[row] for row in rows[:2]] == list(order[:2] or ("neck", "head_top"))
    for step, row in enumerate(rows):
        here, there = (model(image, pinned(row, xy))[0] for xy in ([6.0, 6], [25.0, 22]))
        changed = (here != there).flatten(1).any(1)[rows]
        assert changed.tolist() == [t > step for t in range(14)]


def test_it_feeds_back_its_own_answers_and_an_unchained_one_nothing():
    model, images = tiny_chain(), torch.rand(2, 3, 32, 32)
    everything = torch.ones(2, 14, dtype=torch.bool)
    own = Hints(model.locate(images, flip=False)[0], everything)
    close(model(images, own), model(images), 1e-6)
    assert not torch.equal(model(images, Hints(31 - own.xy, everything)), model(images))
    unchained = tiny_chain(feedback=False)
    assert torch.equal(unchained(images, own), unchained(images))


def test_one_convolution_a_step_is_the_papers_sum_over_pairs():
    chain = tiny_chain().chain
    hidden, told = torch.rand(2, 8, 2, 2), [torch.randn(2, 4, 2, 2) for _ in range(5)]
    update = chain.updates[5]
    w_h, *w_y = update.weight.split([8, 4, 4, 4, 4, 4], 1)
    pairs = sum(F.conv2d(e, w, padding=1) for e, w in zip(told, w_y, strict=True))
    expected = (F.conv2d(hidden, w_h, update.bias, padding=1) + pairs).relu()
    close(chain.step(5, hidden, told)[0], expected, 1e-5)


def test_a_tower_is_the_sum_of_its_branches():
    tower, x = Tower(3, (2, 4, 6)), torch.randn(2, 3, 4, 5)
    close(tower(x), tower.norm(sum(branch(x) for branch in tower.branches)).relu(), 1e-5)


def test_the_papers_sizes():
    model = ChainedPose(chain_config("paper")).eval()
    assert sum(p.numel() for p in deception(model.config).parameters()) == 117_377
    assert sum(isinstance(part, nn.Conv2d) for part in model.encoder.modules()) == 6
    assert sum((update.in_channels - 64) // 16 for update in model.chain.updates) == 120
    assert len({decoder[0].weight.data_ptr() for decoder in model.chain.decoders}) == 16
    assert model(torch.rand(1, 3, 256, 256)).shape == (1, 16, 64, 64)


def test_inception_trains_and_answers_in_the_crops_pixels():
    model, images = ChainedPose(chain_config("inception")), torch.rand(2, 3, 299, 299)
    model.loss(images, 299 * torch.rand(2, 16, 2), torch.ones(2, 16) > 0).backward()
    assert all(p.grad is not None for p in model.parameters())
    peak = torch.zeros(1, 16, 32, 32)
    peak[..., 31, 0] = 50
    model.forward = lambda _: peak
    close(model.locate(images[:1], flip=False)[0][0, 0], [299 / 64 - 0.5, 298.5 - 299 / 64])


def test_an_unlabelled_joint_is_fed_back_as_zeros_whatever_its_coordinates():
    model, images, xy = tiny_chain(), torch.rand(2, 3, 32, 32), 32 * torch.rand(2, 14, 2)
    labelled = torch.arange(14).expand(2, 14) != LSP.index("neck")
    losses = [
        model.loss(images, xy.where(labelled[..., None], v), labelled) for v in (9, torch.nan)
    ]
    assert losses[0] == losses[1]
    assert not model.chain.embed(torch.full((1, 1, 2), torch.nan), torch.zeros(2, 2)).any()


def test_scheduled_sampling_falls_during_a_run_and_survives_resuming(people, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "ROUND", 2)
    monkeypatch.setattr(loop, "SAVE_SECONDS", 0)
    model, seen = tiny_chain(final_truth=0.2), []

    def watch(sampling, _, coins):
        seen.append(float(sampling.chance))
        if len(seen) == 3:
            raise KeyboardInterrupt

    model.sampling.register_forward_hook(watch)
    with pytest.raises(KeyboardInterrupt):
        fit(model, people, Schedule(4, 2), folder=tmp_path, progress=False)
    fit(model, people, Schedule(4, 2), folder=tmp_path, progress=False)
    close(seen, [1, 0.8, 0.6, 0.6, 0.4])
    close(model.sampling(torch.ones(9000)).float().mean(), 0.4, 0.02)


@pytest.mark.parametrize(("optimizer", "rate"), [("muon", 5e-3), ("sgd", 0.1)])
def test_it_can_learn_a_few_people_by_heart(people, optimizer, rate):
    arm = Skeleton("arm", ("neck", "left_wrist", "right_wrist"), ())
    model, few = tiny_chain(skeleton=arm, channels=16, decoder=8), people[:4].with_skeleton(arm)
    still = Augmentation(zoom=0, rotated=0, mirrored=0, tint=0)
    fit(model, few, Schedule(100, 4, optimizer, rate), still, progress=False)
    found, truth = locate_people(model, few)
    assert (found - truth).norm(dim=-1).mean() < 1.5


def test_a_beam_of_one_is_greedy():
    model, images = tiny_chain(), torch.rand(3, 3, 32, 32)
    for ours, greedy in zip(
        beam_search(model, images, 1), model.locate(images, False), strict=True
    ):
        close(ours, greedy)


def test_a_beam_finds_a_pose_that_greedy_decoding_misses():
    """Joint b is first, at x = 2 or 12. From 2, joint a has two places, and from 12 one."""

    def step(t, hidden, told):
        chances = torch.zeros(len(hidden), 4, 16)
        for row, lean in enumerate(hidden.flatten().tolist()):
            masses = (lean, 1 - lean) if t == 0 else (0.55, 0.45) if told[0][row] < 7 else (0, 1)
            chances[row, 1, 2], chances[row, 1, 12] = masses
        return hidden, chances.log()

    model = tiny_chain(skeleton=Skeleton("two", ("a", "b"), ()), order=("b", "a"))
    del model.encoder, model.chain.embed
    model.encoder, model.chain.step = lambda _: torch.tensor([0.6, 0.9]), step
    model.chain.embed = lambda cells, _: cells[:, 0, 0]
    images = torch.zeros(2, 3, 16, 16)
    close(beam_search(model, images, 1)[0][..., 0], [[2, 2], [2, 2]])
    xy, chances = beam_search(model, images, 2)
    close(xy[..., 0], [[12, 12], [2, 2]])
    close(chances, [[1, 0.4], [0.55, 0.9]])


def test_a_beams_chances_are_those_of_the_pose_that_it_gives():
    model, image = tiny_chain(input_size=64), torch.rand(1, 3, 64, 64)
    xy, chances = beam_search(model, image, 3)
    logits = model(image, Hints(xy, torch.ones(1, 14) > 0))
    places, masses = best_places(spatial_softmax(logits), 3)
    nearest = (rescale(places, 4) - xy[:, :, None]).norm(dim=-1).min(-1)
    assert nearest.values.max() < 1e-3
    close(masses.gather(-1, nearest.indices[..., None])[..., 0], chances, 1e-5)


def test_with_the_flip_test_a_mirrored_picture_gives_the_mirrored_pose():
    model, images = tiny_chain(), torch.rand(2, 3, 32, 32)
    for network in (model, Beam(model, 2), ensemble(model, tiny_chain(input_size=48))):
        side = network.config.input_size
        images = F.interpolate(images, side)
        xy, scores = mirror_joints(*network.locate(images.flip(-1)), side, LSP)
        close(scores, network.locate(images)[1], 1e-4)
        assert (xy - network.locate(images)[0]).abs().median() < 1e-3


def test_an_ensemble_settles_on_what_both_scales_allow_and_can_be_saved(tmp_path):
    both = ensemble(tiny_chain(input_size=64), tiny_chain())
    weights.save_model(both, tmp_path / "both.safetensors")
    again = weights.load_model(tmp_path / "both.safetensors")
    assert again.config == both.config and again.config.input_size == 64
    close(again.coarse.encoder[0][0].weight, both.coarse.encoder[0][0].weight)
    fine, coarse = torch.zeros(1, 14, 16, 16), torch.zeros(1, 14, 8, 8)
    fine[..., 2:4, 2:4], fine[..., 10:12, 4:6], coarse[..., 5, 2] = 30, 25, 25
    sides = []
    both.fine.forward = lambda images: sides.append(images.shape[-1]) or fine
    both.coarse.forward = lambda images: sides.append(images.shape[-1]) or coarse
    close(both.locate(torch.rand(1, 3, 64, 64), flip=False)[0][0, 0], [19.5, 43.5], 0.01)
    assert sides == [64, 32]


def test_bad_designs_are_refused():
    config = chain_config("quick")
    bad = {"order": ("neck",) * 14, "kernels": (3,), "input_size": 72}
    for (key, value), message in zip(bad.items(), ("once", "even", "multiple of 16"), strict=True):
        with pytest.raises(CourseError, match=message):
            replace(config, **{key: value})
    with pytest.raises(CourseError, match="square"):
        tiny_chain()(torch.rand(1, 3, 32, 48))
    with pytest.raises(CourseError, match="same skeleton"):
        ensemble(tiny_chain(), tiny_chain(skeleton=LSP.without("neck")))
