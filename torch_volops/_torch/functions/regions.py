"""Distances and components of masks and label maps.

0 is background, as are -0 and NaN, and every other value is a label. Each channel stands alone.
"""

from typing import Any

import torch
from torch import Tensor

from ..core.arguments import Ratio, flag, fx_leaf, integer, reals
from ..core.call import call
from ..core.registration import define
from ..families import Regions, regions

volops = torch.ops.volops

define("distance_transform3d", Regions(regions.distances, regions.distances_with_indices))
define("connected_components3d", Regions(regions.components))
define("keep_largest3d", Regions(regions.cleaned))
define("remove_small3d", Regions(regions.cleaned))
define("fill_holes3d", Regions(regions.cleaned))


@fx_leaf
def distance_transform3d(
    input: Tensor, spacing: Ratio = 1, *, signed: bool = False, return_indices: bool = False
) -> Any:
    """Each labelled voxel's exact distance to the nearest voxel of another value.

    For a mask this is SciPy's `distance_transform_edt`. The border is no boundary, and with no such
    voxel the distance is inf.

    Args:
        input: (N, C, D, H, W), (C, D, H, W) or (D, H, W), of any real, integer or bool dtype.
        spacing: the size of a voxel, as one number or as (D, H, W).
        signed: make those distances negative, and give the background its distance to the nearest
            labelled voxel instead of 0.
        return_indices: also return a nearest voxel's flat index in D * H * W, as int64, or -1.

    Returns:
        The input's shape, in float32.

    Example:
        >>> torch_volops.distance_transform3d(torch.tensor([[[0, 0, 1, 1, 2]]]), signed=True)
        tensor([[[ 2.,  1., -1., -1., -1.]]])
    """
    with_indices = flag("return_indices", return_indices)
    op = volops.distance_transform3d_with_indices if with_indices else volops.distance_transform3d
    return call(op.default, input, reals("spacing", spacing), flag("signed", signed))


@fx_leaf
def connected_components3d(input: Tensor, connectivity: int = 26) -> tuple[Tensor, Tensor]:
    """Numbers the connected parts of each label from 1, by their first voxel in D, H, W order.

    Args:
        input: (N, C, D, H, W), (C, D, H, W) or (D, H, W), of any real, integer or bool dtype.
        connectivity: 6 connects across faces, 18 also across edges, and 26 also across corners.

    Returns:
        The numbers in int32 (int64 from 2^31 voxels), and each volume's count of them in int64.

    Example:
        >>> torch_volops.connected_components3d(torch.tensor([[[7, 7, 0, 7, 5]]]))
        (tensor([[[1, 1, 0, 2, 3]]], dtype=torch.int32), tensor(3))
    """
    return call(volops.connected_components3d.default, input, integer("connectivity", connectivity))


@fx_leaf
def keep_largest3d(input: Tensor, count: int = 1, connectivity: int = 26) -> Tensor:
    """Keeps the largest components of each label, the earlier among equals. The rest becomes 0.

    Args:
        input, connectivity: as in `connected_components3d`.
        count: how many to keep of each label.

    Returns:
        The input's shape and dtype.

    Example:
        >>> torch_volops.keep_largest3d(torch.tensor([[[7, 0, 7, 7, 5]]]))
        tensor([[[0, 0, 7, 7, 5]]])
    """
    return call(
        volops.keep_largest3d.default,
        input,
        integer("count", count),
        integer("connectivity", connectivity),
    )


@fx_leaf
def remove_small3d(input: Tensor, min_size: int, connectivity: int = 26) -> Tensor:
    """Keeps the components of at least `min_size` voxels. The rest becomes 0.

    Args:
        input, connectivity: as in `connected_components3d`.
        min_size: in voxels.

    Returns:
        The input's shape and dtype.

    Example:
        >>> torch_volops.remove_small3d(torch.tensor([[[7, 0, 7, 7, 5]]]), 2)
        tensor([[[0, 0, 7, 7, 0]]])
    """
    return call(
        volops.remove_small3d.default,
        input,
        integer("min_size", min_size),
        integer("connectivity", connectivity),
    )


@fx_leaf
def fill_holes3d(input: Tensor, connectivity: int = 6) -> Tensor:
    """Background that reaches no border, and whose neighbours all have one label, takes that label.

    For a mask this is SciPy's `binary_fill_holes`. An axis of length 1 is all border.

    Args:
        input: as in `connected_components3d`.
        connectivity: of the background, and of its neighbours: 6, 18 or 26.

    Returns:
        The input's shape and dtype.

    Example:
        >>> shell = torch.full((3, 3, 3), 4)
        >>> shell[1, 1, 1] = 0
        >>> torch_volops.fill_holes3d(shell)[1, 1]
        tensor([4, 4, 4])
    """
    return call(volops.fill_holes3d.default, input, integer("connectivity", connectivity))
