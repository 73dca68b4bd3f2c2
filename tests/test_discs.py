import math

import pytest
import torch

from course_lib.discs import best_place, best_places, discs, spatial_softmax
from course_lib.models.chained import chain_config, disc_loss
from tests.helpers import close


def test_a_disc_decodes_to_its_centre_with_no_bias():
    xy = 3 + torch.rand(2000, 2) * torch.tensor([13, 5])
    found, mass = best_place(spatial_softmax(40 * discs(xy, (20, 12))))
    assert (found - xy).norm(dim=-1).max() < 0.5 and (found - xy).mean(0).abs().max() < 0.02
    close(mass, torch.ones(2000))


def test_a_broad_disc_beats_a_higher_but_lighter_spike():
    chances = 0.7 * discs(torch.tensor([4.0, 3]), (16, 8)) / 9
    chances[6, 13] = 0.3
    places, masses = best_places(chances, 3)
    close(places[:2], [[4, 3], [13, 6]])
    close(masses, [0.7, 0.3, 0])
    assert places.isfinite().all()


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_extreme_half_precision_logits_decode_as_float32_does(dtype):
    logits = (1e4 * torch.randn(5, 8, 12)).to(dtype)
    with torch.autocast("cpu", dtype):
        half = best_place(spatial_softmax(logits))
    close(half[0], best_place(spatial_softmax(logits.float()))[0])
    assert half[0].dtype == torch.float32 and half[1].isfinite().all()


def test_the_loss_runs_from_log_n_to_the_log_of_all_cells():
    config, labelled = chain_config("quick"), torch.tensor([[True, False]])
    xy = torch.tensor([[[21.5, 33.5], [torch.nan, 9]]])  # the first is at the cell (5, 8)
    perfect = 30 * discs(torch.tensor([[[5.0, 8], [0, 0]]]), (16, 16))
    close(disc_loss(perfect, xy, labelled, config), math.log(9))
    close(disc_loss(0 * perfect, xy, labelled, config), math.log(256))
