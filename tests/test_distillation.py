"""An hourglass that learns from another."""

import pytest
import torch

from course_lib import weights
from course_lib.errors import CourseError
from course_lib.heatmaps import encode
from course_lib.skeletons import LSP, MPII
from course_lib.training import Augmentation, Schedule, fit
from course_lib.training.distillation import taught_loss, teachers_maps
from course_lib.training.fit import locate_people
from tests.helpers import centroids, close, tiny_chain, tiny_model

STILL = Augmentation(zoom=0, rotated=0, mirrored=0, tint=0)


def test_a_teacher_with_other_crops_points_at_the_same_place():
    teacher, cells = tiny_model(input_size=64), torch.tensor([[[5.5, 9.5]]])

    def forward(images):
        assert images.shape[-1] == 64
        return encode(cells, torch.ones(1, 1, dtype=torch.bool), (16, 16), 2).log()[None]

    teacher.forward = forward
    maps = teachers_maps(teacher, torch.rand(1, 3, 32, 32), torch.Size([8, 8]))
    close(centroids(maps), [[[2.5, 4.5]]], 0.02)


def test_a_student_learns_joints_that_have_no_labels(people):
    teacher, few = weights.load_model("hourglass"), people[:2].with_skeleton(LSP)
    few.labels["labelled"][:] = False
    before, student = weights.read("hourglass").part("model."), tiny_model(input_size=64)
    fit(student, few, Schedule(60, 2, rate=0.02), STILL, teacher=teacher, progress=False)
    found, truth = locate_people(student, few)
    assert (found - truth).norm(dim=-1).median() < 3
    assert all(torch.equal(v.cpu(), before[k].to(v.dtype)) for k, v in teacher.state_dict().items())


def test_pairs_that_cannot_work_are_refused():
    for student, teacher, message in [
        (tiny_model(loss="squared_error"), tiny_model(), "quick, course or fast"),
        (tiny_model(), tiny_chain(), "an hourglass too"),
        (tiny_model(skeleton=MPII), tiny_model(), "joints of lsp"),
    ]:
        with pytest.raises(CourseError, match=message):
            taught_loss(student, teacher)


def test_a_run_names_its_teacher_and_resumes_only_with_that_one(command):
    for seed in (0, 1):
        card = weights.Card(["the teacher's run"], {"cats": "CC0"})
        weights.save_model(tiny_model(seed, skeleton=MPII), f"{seed}.safetensors", card)
    words = ["train", "hourglass", "--steps", 1, "--batch-size", 2, "--limit", 2, "--out", "run"]
    assert command(*words, "--teacher", "0.safetensors")[0] == 0
    card = weights.read("run").card
    assert card.commands[0] == "the teacher's run" and {*card.terms} == {"cats", "studio"}
    assert "different settings" in command(*words, "--teacher", "1.safetensors")[0]
    assert "different settings" in command(*words)[0]
    assert "hourglass only" in command("train", "chained", "--teacher", "hourglass")[0]
