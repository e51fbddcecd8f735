"""The soft skeleton of the clDice loss (Shit et al., CVPR 2021), on a white matter map."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

import torch_volops
from benchmarks.timing import milliseconds
from examples import volumes

Filter = Callable[[Tensor, tuple[int, int, int]], Tensor]


def torch_maximum(x: Tensor, kernel: tuple[int, int, int]) -> Tensor:
    return functional.max_pool3d(x, kernel, 1, [k // 2 for k in kernel])


TORCH = (lambda x, kernel: -torch_maximum(-x, kernel), torch_maximum)
OURS = (
    partial(torch_volops.min_pool3d, stride=1, padding="same"),
    partial(torch_volops.max_pool3d, stride=1, padding="same"),
)


def soft_skeleton(x: Tensor, minimum: Filter, maximum: Filter, iterations: int = 5) -> Tensor:
    """Collects, from ever more eroded copies of x, what an opening removes."""

    def erode(x: Tensor) -> Tensor:
        return minimum(x, (3, 1, 1)).minimum(minimum(x, (1, 3, 1))).minimum(minimum(x, (1, 1, 3)))

    skeleton = None
    for _ in range(iterations + 1):
        eroded = erode(x)
        ridge = (x - maximum(eroded, (3, 3, 3))).relu()
        skeleton = ridge if skeleton is None else skeleton + (ridge - skeleton * ridge).relu()
        x = eroded
    return skeleton


def skeleton_and_gradient(x: Tensor, minimum: Filter, maximum: Filter) -> tuple[Tensor, Tensor]:
    x = x.detach().requires_grad_()
    skeleton = soft_skeleton(x, minimum, maximum)
    return skeleton.detach(), torch.autograd.grad(skeleton.sum(), x)[0]


def white_matter() -> Tensor:
    """A 128^3 patch of probabilities."""
    tissue = volumes.read(volumes.template("wm"))
    return tissue[..., 34:162, 52:180, 30:158] / tissue.max()


if __name__ == "__main__":
    ours, theirs = (partial(skeleton_and_gradient, white_matter(), *ops) for ops in (OURS, TORCH))
    torch.testing.assert_close(ours(), theirs())
    print("skeleton and gradient equal torch's")
    print(
        f"forward + backward: torch {milliseconds(theirs):.0f} ms, torch_volops {milliseconds(ours):.0f} ms"
    )
