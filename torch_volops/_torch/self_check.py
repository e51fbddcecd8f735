"""Reports the build, and runs every check on each device."""

import platform
from functools import partial

import torch
from torch import nn

from .. import __version__
from .._native.library import NETWORK_INSTRUCTION_SET, instruction_set
from .checks import CHECKS, check
from .core import library
from .overrides.dispatcher import enabled


@torch.no_grad()
def _check_network() -> None:
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(0)
        layers = [nn.Conv3d(1, 32, 3), nn.InstanceNorm3d(32), nn.LeakyReLU(), nn.Conv3d(32, 32, 3)]
        layers += [nn.Conv3d(32, 64, 3, 2), nn.ConvTranspose3d(64, 20, 2, 2), nn.Conv3d(20, 3, 1)]
        network, x = nn.Sequential(*layers), torch.randn(1, 1, 40, 40, 40)
    with enabled():
        result = network(x)
    torch.testing.assert_close(result, network.double()(x.double()).float(), rtol=0, atol=1e-5)


def main() -> int:
    devices = ["cpu", *(f"cuda:{i}" for i in range(torch.cuda.device_count()))]
    print(
        f"torch_volops {__version__}, torch {torch.__version__}, Python {platform.python_version()}"
    )
    networks = f"{NETWORK_INSTRUCTION_SET} kernels" if NETWORK_INSTRUCTION_SET else "left to torch"
    print(f"CPU: {instruction_set()} kernels, {torch.get_num_threads()} threads")
    print(f"Networks on the CPU: {networks}")
    print(f"CUDA: {library.cuda_obstacle or f'kernels loaded, {len(devices) - 1} GPUs visible'}")
    checks = {(device, name): partial(check, name, device) for device in devices for name in CHECKS}
    checks["cpu", "network"] = partial(_check_network)
    failures = 0
    for (device, name), run in checks.items():
        try:
            run()
            print(f"{device:8}{name:28}ok")
        except (AssertionError, RuntimeError) as error:
            failures += 1
            print(f"{device:8}{name:28}FAILED: {error}")
    return 1 if failures else 0
