"""Without a GPU: the CUDA build loads and registers, spills nothing and has wide accesses."""

import re
import sys

from buildtools import cuda
from buildtools.native import ROOT, Build
from checks.staging import run_staged, stage_package

# Kernels that must move their data 16 bytes at a time, by mangled name: (loads too, pattern).
WIDE_KERNELS = [
    (True, r"SelectRow"),
    (True, r"SelectChannels.*Li(4|8|16)E"),
    (True, r"RouteRow"),
    (True, r"RouteChannels.*Li(4|8)E"),
    (True, r"RemapChannels"),
    (True, r"5BlendI.*Li(4|8)ELi1E"),
    (False, r"RemapElements"),
    (False, r"5BlendI.*Li1ELi(4|8)E"),
]

REGISTERED = """
import torch
from torch_volops import _library, _ops
assert _library.cuda_obstacle is None, _library.cuda_obstacle
assert all(op.has_kernel_for_dispatch_key(torch.DispatchKey.CUDA) for op in _ops.ALL)
"""


def faults(ptx: str) -> list[str]:
    kernels = {entry.split("(")[0].strip(): entry for entry in ptx.split(".entry")[1:]}
    found = []
    for loads, pattern in WIDE_KERNELS:
        names = [name for name in kernels if re.search(pattern, name)]
        if not names:
            found.append(f"no kernel matches {pattern}")
        for access in ["ld", "st"] if loads else ["st"]:
            wide = re.compile(rf"\b{access}(\.global)?(\.nc)?\.(v4\.[ubf]32|v2\.[ubf]64)")
            found += [
                f"no 16-byte {access} in {name}" for name in names if not wide.search(kernels[name])
            ]
    print(f"inspected {len(kernels)} kernels")
    return found


def main() -> None:
    if not cuda.wanted():
        sys.exit("this check needs nvcc and a CUDA torch")
    build = Build(ROOT / "build/cuda-check", flags=["-O0"])
    package = stage_package(build.directory)
    build.cpu_library(package)
    strict = [
        "-Xptxas=--warn-on-spills,--warn-on-local-memory-usage,--warning-as-error",
        "--keep",
        f"--keep-dir={build.directory}",
    ]
    cuda.cuda_library(build, package, *strict)
    build.run()
    run_staged(build.directory, "-c", REGISTERED)
    run_staged(build.directory, "-m", "torch_volops")
    if found := faults("".join(path.read_text() for path in build.directory.glob("*.ptx"))):
        sys.exit("\n".join(found))


if __name__ == "__main__":
    main()
