"""Pools a brain volume and segments it with a trained U-Net, beside torch, and draws both."""

import argparse
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import torch
from nibabel.filebasedimages import ImageFileError
from torch import Tensor

import torch_volops
from devkit import volumes
from devkit.timing import milliseconds
from examples.pictures import draw
from torch_volops._native import library

Pool = Callable[[Tensor], Tensor]
WINDOW = {"kernel_size": 3, "stride": 1, "padding": 1, "dilation": 2}


def forward_and_backward(pool: Pool, volume: Tensor) -> tuple[Tensor, Tensor]:
    volume = volume.detach().requires_grad_()
    pooled = pool(volume)
    return pooled.detach(), torch.autograd.grad(pooled, volume, torch.ones_like(pooled))[0]


def saved_megabytes(pool: Pool, volume: Tensor) -> float:
    sizes = []
    with torch.autograd.graph.saved_tensors_hooks(lambda t: sizes.append(t.nbytes), lambda _: None):
        pool(volume.detach().requires_grad_())
    return sum(sizes) / 1e6


@torch.no_grad()
def segment(volume: Tensor) -> dict[str, Tensor]:
    """The brain's mask without and with enable(), under titles that say what each took."""
    network, scan = volumes.brain_extractor(), volumes.for_brain_extractor(volume)
    masks, titles = [], []
    for name, routing in (("torch", nullcontext), ("torch_volops", torch_volops.enabled)):
        with routing():
            masks.append(network(scan)[:, 1:] > 0.5)
            titles.append(f"U-Net, {name}: {milliseconds(partial(network, scan)):.0f} ms")
    titles[1] += f"\n{(masks[0] != masks[1]).sum()} of {scan.numel():,} voxels differ"
    print(*titles, sep="\n")
    return {title: mask.float() for title, mask in zip(titles, masks, strict=True)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "volume", nargs="?", type=Path, help="NIfTI or .npy; default: the MNI template"
    )
    parser.add_argument("--picture", type=Path, default=Path("results/demo.png"))
    options = parser.parse_args()
    path = options.volume or volumes.template("t1")
    ours, theirs = (
        partial(torch_volops.max_pool3d, **WINDOW),
        partial(torch.nn.functional.max_pool3d, **WINDOW),
    )
    try:
        volume = volumes.read(path)
        pooled, gradient = forward_and_backward(ours, volume)
    except (OSError, EOFError, ValueError, RuntimeError, ImageFileError) as error:
        parser.error(f"cannot pool {path}: {error}")

    print(f"{path.name}: {list(volume.shape)}, {WINDOW}")
    print(f"{library.instruction_set()} vector kernels, {torch.get_num_threads()} threads")
    torch.testing.assert_close(
        (pooled, gradient), forward_and_backward(theirs, volume), rtol=0, atol=0, equal_nan=True
    )
    print("output and gradient equal torch's")
    print(f"{'':14}{'forward':>12}{'with backward':>16}{'saved':>12}")
    for name, pool in (("torch", theirs), ("torch_volops", ours)):
        forward, both = (
            milliseconds(partial(pool, volume)),
            milliseconds(partial(forward_and_backward, pool, volume)),
        )
        print(f"{name:14}{forward:9.1f} ms{both:13.1f} ms{saved_megabytes(pool, volume):9.1f} MB")
    images = {"input": volume, "dilated max pool": pooled, "gradient (log)": gradient.log1p()}
    draw(images | segment(volume), options.picture)


if __name__ == "__main__":
    main()
