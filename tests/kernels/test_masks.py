"""Any byte but 0 is true in a bool volume. Pillow's masks hold 255."""

import numpy as np
import pytest
import torch

import torch_volops as tv
from devkit import cases
from devkit.draws import with_any_bytes
from devkit.specs import ours


def assert_identical(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("op", cases.OPS)
def test_every_op_gives_the_result_of_a_plain_mask(op, backend):
    for seed in range(8):
        torch.manual_seed(seed)
        case = cases.draw_case(op, seed, backend, [torch.bool], volume=3000)
        call = ours(op, case.args_on(case.x.device))
        assert_identical(call(with_any_bytes(case.x)), call(case.x))


@pytest.mark.parametrize("step", [1, 2, 11])
@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1)])
@pytest.mark.parametrize("place", [(0, 0, 0), (1, 2, 3), (-1, -1, -1)])
def test_a_single_byte_is_found_in_any_view(step, order, place, backend):
    view = torch.zeros(40, 50, 70, dtype=torch.uint8, device=backend).permute(order)
    view = view[3:, 1:9, ::step]
    view[place] = 254
    assert_identical(tv.max_pool3d(view.view(torch.bool), 1), view != 0)
    assert view[place] == 254


@pytest.mark.parametrize("footprint", [3, tv.ball(2), tv.ball(7)])
def test_a_large_array_is_dilated_as_a_plain_one(footprint):
    mask = np.zeros((260, 260, 260), bool)
    mask[::37, ::37, ::37] = True
    loose = with_any_bytes(mask)
    assert np.array_equal(tv.dilate3d(loose, footprint), tv.dilate3d(mask, footprint))
