"""The soft skeleton of the clDice loss (Shit et al., CVPR 2021), on a white matter map."""

from collections.abc import Callable
from functools import partial, reduce

import torch
from monai.losses.cldice import soft_skel
from torch import Tensor

import torch_volops
from devkit import volumes
from devkit.timing import milliseconds

AXES = [(3, 1, 1), (1, 3, 1), (1, 1, 3)]
ITERATIONS = 5


def soft_skeleton(x: Tensor) -> Tensor:
    """Collects, from ever more eroded copies of x, what an opening removes."""
    skeleton = None
    for _ in range(ITERATIONS + 1):
        eroded = reduce(
            torch.minimum, (torch_volops.min_pool3d(x, axis, 1, "same") for axis in AXES)
        )
        ridge = (x - torch_volops.max_pool3d(eroded, 3, 1, "same")).relu()
        skeleton = ridge if skeleton is None else skeleton + (ridge - skeleton * ridge).relu()
        x = eroded
    return skeleton


def usual_soft_skeleton(x: Tensor) -> Tensor:
    """MONAI's, on torch's ops. It erodes by negating, and erodes again for each opening."""
    return soft_skel(x, ITERATIONS)


def with_gradient(skeleton_of: Callable[[Tensor], Tensor], x: Tensor) -> tuple[Tensor, Tensor]:
    x = x.detach().requires_grad_()
    skeleton = skeleton_of(x)
    return skeleton.detach(), torch.autograd.grad(skeleton.sum(), x)[0]


def white_matter() -> Tensor:
    """A 128^3 patch of probabilities."""
    tissue = volumes.read(volumes.template("wm"))
    return tissue[..., 34:162, 52:180, 30:158] / tissue.max()


if __name__ == "__main__":
    ours, theirs = (
        partial(with_gradient, skeleton_of, white_matter())
        for skeleton_of in (soft_skeleton, usual_soft_skeleton)
    )
    torch.testing.assert_close(ours(), theirs())
    print("skeleton and gradient equal torch's")
    print(
        f"forward + backward: torch {milliseconds(theirs):.0f} ms, "
        f"torch_volops {milliseconds(ours):.0f} ms"
    )
