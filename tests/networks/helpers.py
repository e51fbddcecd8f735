import torch
from torch import nn

import torch_volops
from torch_volops._patching import tally


def block(before, after):
    norm = nn.InstanceNorm3d(after, affine=True)
    return nn.Sequential(nn.Conv3d(before, after, 3, padding=1), norm, nn.LeakyReLU(inplace=True))


def small_network():
    return nn.Sequential(block(2, 16), block(16, 24), nn.Conv3d(24, 3, 1)).eval()


def volume(channels=2):
    return torch.randn(1, channels, 9, 10, 11)


def enabled(call, *args):
    """Counts afresh."""
    tally.TALLY.clear()
    with torch.no_grad(), torch_volops.enabled():
        return call(*args)


def plain(call, *args):
    with torch.no_grad():
        return call(*args)


def served(name="conv3d"):
    return tally.TALLY[f"network.{name}", ""]


def copies():
    """How many deferred tensors became ordinary ones. A network's result is one."""
    return served("output")


def left():
    return {key for key in tally.TALLY if key[1] and key[0].startswith("network.")}


def assert_agrees(network, *args):
    ours = enabled(network, *args)
    torch.testing.assert_close(
        ours, plain(network, *args), rtol=1e-4, atol=1e-4, check_stride=True, equal_nan=True
    )
    return ours
