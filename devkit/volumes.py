"""Reads volumes: the user's own, or the MNI ICBM152 2009a templates that nilearn ships."""

from collections.abc import Sequence
from importlib.metadata import distribution
from pathlib import Path

import nibabel
import numpy as np
import torch

import torch_volops


def template(tissue: str) -> Path:
    """`tissue` is "t1", "gm" or "wm"."""
    name = f"nilearn/datasets/data/mni_icbm152_{tissue}_tal_nlin_sym_09a_converted.nii.gz"
    return Path(str(distribution("nilearn").locate_file(name)))


def read(path: Path) -> torch.Tensor:
    """A NIfTI or .npy file as float32 (1, C, D, H, W)."""
    if path.suffix == ".npy":
        array = np.load(path)
    else:
        array = nibabel.load(path).get_fdata()
        if array.ndim == 4:  # NIfTI keeps time or channels last
            array = np.moveaxis(array, 3, 0)
    if not 3 <= array.ndim <= 5 or array.size == 0:
        raise ValueError(f"expected a volume with 3 to 5 dimensions, got shape {array.shape}")
    return torch.from_numpy(np.ascontiguousarray(array, np.float32)).view(1, -1, *array.shape[-3:])


def brain(size: Sequence[int] | None = None, tissue: str = "t1") -> torch.Tensor:
    """A template as (1, 1, D, H, W), from 0 to 1."""
    volume = read(template(tissue))
    volume /= volume.max()
    return volume if size is None else torch_volops.resize3d(volume, size, antialias=True)


def brain_extractor(name: str = "bbox_model") -> torch.nn.Module:
    """deepbet's trained U-Net for 128^3, or "model" for 256^3. Its channel 1 is the brain."""
    return torch.jit.load(distribution("deepbet").locate_file(f"data/models/{name}.pt")).eval()


def for_brain_extractor(volume: torch.Tensor) -> torch.Tensor:
    """At 128^3, with the intensities that it was trained on."""
    small = torch_volops.resize3d(volume[:1, :1].nan_to_num(), (128, 128, 128), antialias=True)
    small = small.clamp(*small.quantile(torch.tensor([0.005, 0.995])))
    return 0.449 + 0.226 * (small - small.mean()) / small.std()


def brain_logits(size: Sequence[int], classes: int = 32) -> torch.Tensor:
    """Smooth scores like a network's: a background, then grey and white matter cut into regions."""
    grey, white = (brain(size, tissue)[0, 0] for tissue in ("gm", "wm"))
    places = torch.stack(
        torch.meshgrid(*(torch.linspace(0, 1, n) for n in size), indexing="ij"), -1
    )
    centres = 0.2 + 0.6 * torch.rand(classes // 2, 3, generator=torch.Generator().manual_seed(0))
    distances = torch.stack([(places - centre).square().sum(-1) for centre in centres])
    remoteness = distances - distances.amin(0)
    scores = [
        1 - grey - white,
        *(tissue - 8 * far for far in remoteness for tissue in (grey, white)),
    ]
    return 10 * torch.stack(scores[:classes])[None]


def organs(
    size: Sequence[int] = (200, 200, 200), labels: int = 16, seed: int | None = None
) -> torch.Tensor:
    """The brain cut into compact parts, as uint8 (D, H, W). With a seed, with errors."""
    coarse = [min(n, 100) for n in size]
    head = torch_volops.gaussian_blur3d(brain(coarse), 1.5)[0, 0] > 0.25
    numbers = torch.Generator().manual_seed(0)
    inside = head.nonzero()
    centres = inside[torch.randint(len(inside), (labels,), generator=numbers)]
    parts = torch.zeros(coarse, dtype=torch.uint8)
    parts[head] = (torch.cdist(inside.float(), centres.float()).argmin(1) + 1).byte()
    if seed is not None:
        numbers.manual_seed(seed)
        wobble = torch_volops.resize3d(
            torch.randn(3, 9, 9, 9, generator=numbers), coarse, mode="cubic"
        )
        parts = torch_volops.warp3d(parts, None, wobble, mode="labels")
        specks = torch.rand(coarse, generator=numbers) < 3e-4
        parts[specks] = torch.where(
            head, 0, torch.randint(labels + 1, coarse, generator=numbers)
        ).byte()[specks]
    return torch_volops.resize_labels3d(parts, size)
