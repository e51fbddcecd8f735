"""Torch's functions on deferred tensors. Each rule has the parameters of its function.

A rule declines whatever torch might refuse, so that the error is torch's own.
"""

from collections.abc import Callable, Sequence
from functools import partial
from math import prod
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.nn import functional as F

from ..._patching.tally import require
from ..functions import avg_pool3d
from .convolution import are_operands, conv3d, conv_transpose3d, is_plain
from .deferred import RULES, UNUSUAL, Deferred, strides_of
from .features import BLOCK, Features

Rule = TypeVar("Rule", bound=Callable[..., Any])
volops = torch.ops.volops
_IN_TRAINING = "it is in training mode. For inference, call model.eval()"


def rule(*functions: Any, in_place: Sequence[Any] = ()) -> Callable[[Rule], Rule]:
    def register(ours: Rule) -> Rule:
        RULES.update(dict.fromkeys(functions, ours))
        RULES.update(dict.fromkeys(in_place, partial(ours, inplace=True)))
        return ours

    return register


def _features(input: Tensor) -> Features:
    require(isinstance(input, Deferred), UNUSUAL)
    assert isinstance(input, Deferred)
    return input.features


def _operand(tensor: Tensor) -> tuple[Features, bool]:
    """A deferred or an ordinary tensor's features, and whether it is channels-last."""
    if isinstance(tensor, Deferred):
        return tensor.features, tensor.channels_last
    require(is_plain(tensor) and tensor.dim() == 5 and tensor.numel(), UNUSUAL)
    is_planar = tensor.stride() == strides_of(tensor.shape, False)
    is_last = tensor.stride() == strides_of(tensor.shape, True)
    require(is_planar or (is_last and 1 not in (tensor.shape[1], tensor[0, 0].numel())), UNUSUAL)
    return Features.view_of(tensor), not is_planar


def _result(input: Any, features: Features, inplace: bool = False) -> Tensor:
    """In the input's layout."""
    if inplace:
        input.features = features
        return input
    require(not input.channels_last or prod(features.size) > 1, "its result has one voxel")
    return Deferred(features, input.channels_last)


def _require_per_channel(input: Tensor, *tensors: Tensor | None) -> None:
    shapes = {tensor.shape for tensor in tensors if tensor is not None}
    require(are_operands(*tensors) and shapes <= {input.shape[1:2]}, UNUSUAL)


rule(torch.conv3d)(conv3d)
rule(torch.conv_transpose3d)(conv_transpose3d)


def _normalised(
    features: Features,
    mean: Tensor,
    variance: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    eps: float,
) -> Features:
    require(eps > 0 and prod(features.size) > 1, UNUSUAL)
    factor = (variance + eps).sqrt_().reciprocal_()
    if weight is not None:
        factor *= weight
    return features.scaled(factor, -mean * factor if bias is None else bias - mean * factor)


@rule(F.instance_norm)
def instance_norm(
    input: Tensor,
    running_mean: Tensor | None = None,
    running_var: Tensor | None = None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    use_input_stats: bool = True,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    features = _features(input)
    _require_per_channel(input, running_mean, running_var, weight, bias)
    mean, variance = _moments(features, running_mean, running_var, use_input_stats)
    return Deferred(_normalised(features, mean, variance, weight, bias, eps), False)


def _moments(
    features: Features, mean: Tensor | None, variance: Tensor | None, measures: bool
) -> Tensor:
    """The input's own, or the running ones."""
    if measures:
        require(mean is variance is None, _IN_TRAINING)
        return features.moments()
    require(mean is not None and variance is not None, UNUSUAL)
    assert mean is not None and variance is not None
    return torch.stack([mean, variance]).double()


def _pooled(moments: Tensor, dim: int) -> tuple[Tensor, Tensor]:
    """The moments of what is alike in size along `dim`, taken together."""

    def average(values: Tensor) -> Tensor:  # unlike mean(), in one order on every processor
        return values.cumsum(dim).narrow(dim, -1, 1).expand_as(values) / values.shape[dim]

    means, variances = moments
    mean = average(means)
    return mean, average(variances + (means - mean).square())


@rule(F.batch_norm)
def batch_norm(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    features = _features(input)
    _require_per_channel(input, running_mean, running_var, weight, bias)
    moments = _moments(features, running_mean, running_var, training)
    mean, variance = _pooled(moments, 0) if training else moments
    return _result(input, _normalised(features, mean, variance, weight, bias, eps))


@rule(F.group_norm)
def group_norm(
    input: Tensor,
    num_groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    features = _features(input)
    _require_per_channel(input, weight, bias)
    require(num_groups > 0 and features.channels % num_groups == 0, UNUSUAL)
    mean, variance = _pooled(features.moments().unflatten(2, (num_groups, -1)), 2)
    normalised = _normalised(features, mean.flatten(1), variance.flatten(1), weight, bias, eps)
    return _result(input, normalised)


@rule(F.leaky_relu, in_place=[F.leaky_relu_])
def leaky_relu(input: Tensor, negative_slope: float = 0.01, inplace: bool = False) -> Tensor:
    require(isinstance(negative_slope, int | float), UNUSUAL)
    return _result(input, _features(input).bent(negative_slope), inplace)


@rule(F.relu, torch.relu, Tensor.relu, in_place=[torch.relu_, Tensor.relu_])
def relu(input: Tensor, inplace: bool = False) -> Tensor:
    return leaky_relu(input, 0, inplace)


@rule(torch.prelu)
def prelu(input: Tensor, weight: Tensor) -> Tensor:
    require(are_operands(weight) and weight.shape in ((), (1,), input.shape[1:2]), UNUSUAL)
    return _result(input, _features(input).bent(weight))


def _elementwise(function: Any, input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    """Torch's own kernel, on the blocks."""
    features, inplace = _features(input), kwargs.pop("inplace", False)
    require(features.channels >= BLOCK and "out" not in kwargs, "it has under 16 channels")
    mapped = features.mapped(lambda blocks: function(blocks, *args, **kwargs), commutes=False)
    return _result(input, mapped, inplace)


_function: Any
_ACTIVATIONS = [F.elu, F.celu, F.selu, F.gelu, F.silu, F.mish, F.hardswish, F.hardtanh, F.relu6]
for _function in [*_ACTIVATIONS, torch.sigmoid, torch.tanh, Tensor.sigmoid, Tensor.tanh]:
    RULES[_function] = partial(_elementwise, _function)


@rule(F.dropout, F.dropout3d)
def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    require(0 <= p <= 1 and (p == 0 or not training), _IN_TRAINING)
    return input


@rule(Tensor.contiguous)
def contiguous(input: Tensor) -> Tensor:
    return input if input.is_contiguous() else Deferred(_features(input), False)


@rule(Tensor.float)
def as_float(input: Tensor) -> Tensor:
    return input


@rule(Tensor.clone, torch.clone)
def clone(input: Tensor) -> Tensor:
    return _result(input, _features(input))


@rule(torch.add, Tensor.add, Tensor.__add__, in_place=[Tensor.add_, Tensor.__iadd__])
def add(input: Tensor, other: Tensor, *, inplace: bool = False) -> Tensor:
    require(isinstance(input, Deferred) or not inplace, "it adds to an ordinary tensor")
    (first, channels_last), (second, _) = _operand(input), _operand(other)
    require(first.shape == second.shape, "its operands differ in shape")
    total = first.plus(second, later=type(input) is type(other))
    return _result(input, total, True) if inplace else Deferred(total, channels_last)


@rule(torch.cat, torch.concat)
def cat(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    require(dim in (1, -4), "it joins along another axis than the channels")
    maps, layouts = zip(*map(_operand, tensors), strict=True)
    require(len({(one.samples, one.size) for one in maps}) == 1, UNUSUAL)
    own = [m if isinstance(t, Deferred) else m.plus() for t, m in zip(tensors, maps, strict=True)]
    return Deferred(Features.joined(own), all(layouts))


def _spatial(
    function: Any, commutes: Callable[[Features], bool], input: Tensor, *args: Any, **kwargs: Any
) -> Tensor:
    """Our kernels for channels-last, which torch's own functions reach under enable()."""
    features = _features(input)
    mapped = features.mapped(lambda blocks: function(blocks, *args, **kwargs), commutes(features))
    return _result(input, mapped)


def _copies(features: Features) -> bool:
    return True


def _is_straight(features: Features) -> bool:
    return not features.is_bent


def _may_meet_zeros(features: Features) -> bool:
    return False


for _function, _commutes in (
    (F.max_pool3d, Features.keeps_order),
    (volops.max_pool3d.default, Features.keeps_order),
    (volops.avg_pool3d.default, _may_meet_zeros),
    (volops.upsample_nearest3d.default, _copies),
    (volops.upsample_trilinear3d.default, _is_straight),
    (volops.replication_pad3d.default, _copies),
    (volops.reflection_pad3d.default, _copies),
):
    RULES[_function] = partial(_spatial, _function, _commutes)


@rule(F.avg_pool3d)
def average(input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    """Torch's result is contiguous in any case."""
    pooled = _features(input).mapped(lambda blocks: avg_pool3d(blocks, *args, **kwargs), False)
    return Deferred(pooled, False)


@rule(F.interpolate)
def interpolate(input: Tensor, *, mode: str, **kwargs: Any) -> Tensor:
    require(mode in ("nearest", "nearest-exact", "trilinear"), UNUSUAL)
    commutes = _is_straight if mode == "trilinear" else _copies
    return _spatial(F.interpolate, commutes, input, mode=mode, **kwargs)


@rule(F.pad)
def pad(input: Tensor, pad: Sequence[int], mode: str = "constant", value: Any = None) -> Tensor:
    require(len(pad) == 6 and mode in ("constant", "replicate", "reflect") and not value, UNUSUAL)
    if not any(pad) and mode != "reflect":
        return clone(input)
    commutes = _may_meet_zeros if mode == "constant" else _copies
    return _spatial(F.pad, commutes, input, pad, mode, value)
