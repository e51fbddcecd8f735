"""How close a result must be, by dtype. Every comparison that allows rounding reads this table."""

from dataclasses import dataclass

import torch


@dataclass(frozen=True)
class Tolerance:
    rounding: float  # of storing a result once, relative to it
    tiny: float  # the same among the subnormal numbers, absolute
    summing: float  # of a sum, relative to the total size of its terms
    coordinate: float  # of a point that is worked out in this precision, relative to its terms
    peer: float  # between our sum and torch's, on values of about 1


_SINGLE = {"summing": 16 * 2**-23, "coordinate": 4e-7, "peer": 1e-4}
TOLERANCES = {
    torch.float64: Tolerance(2**-53, 2**-1074, summing=16 * 2**-52, coordinate=1e-15, peer=1e-11),
    torch.float32: Tolerance(2**-24, 2**-149, **_SINGLE),
    torch.float16: Tolerance(2**-11, 2**-24, **_SINGLE),
    torch.bfloat16: Tolerance(2**-8, 2**-133, **_SINGLE),
}
DISTANCE = 1e-6  # relative, as the manual promises


def summing(dtype):
    """Integers are summed in float32, or in float64 above 16 bits."""
    real = torch.float64 if dtype.itemsize >= 4 else torch.float32
    return TOLERANCES[dtype if dtype.is_floating_point else real].summing


def assert_within(actual, exact, error, context=""):
    """`actual` is one rounding of a number that lies within `error` of `exact`."""
    assert actual.shape == exact.shape, context
    if not actual.is_floating_point():
        info = None if actual.dtype == torch.bool else torch.iinfo(actual.dtype)
        saturated = exact.clamp(float(info.min), float(info.max)) if info else exact.clamp(0, 1)
        assert bool(((actual.cpu().double() - saturated).abs() <= 0.5 + error).all()), context
        return
    tolerance, actual = TOLERANCES[actual.dtype], actual.detach().cpu().double()
    allowed = error + tolerance.rounding * (exact.abs() + error) + tolerance.tiny
    same = (actual == exact) | (actual.isnan() & exact.isnan())
    assert bool((same | ((actual - exact).abs() <= allowed)).all()), context


def assert_like_torch(actual, expected, context="", torch_rounds=False):
    """For results or nests of them. `torch_rounds` says that it ran in our dtype, half or not."""
    ours, theirs = map(torch.utils._pytree.tree_leaves, (actual, expected))
    assert ours and len(ours) == len(theirs), context
    for mine, other in zip(ours, theirs, strict=True):
        if mine is None or other is None:
            assert mine is other, context
        elif mine.is_floating_point():
            tolerance = TOLERANCES[mine.dtype]
            # Torch also rounds its partial sums, which may be as large as any result.
            partial = 4 * other.abs().max().item() if torch_rounds and other.numel() else 0
            torch.testing.assert_close(
                mine.cpu().double(),
                other.cpu().double(),
                rtol=tolerance.peer + tolerance.rounding,
                atol=tolerance.peer + partial * tolerance.rounding,
                equal_nan=True,
                msg=lambda text: f"{context} {text}",
            )
        else:
            assert torch.equal(mine.cpu(), other.cpu().to(mine.dtype)), context
