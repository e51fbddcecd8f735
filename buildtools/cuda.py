"""Decides whether and how to build the CUDA library."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import torch

from buildtools.native import SOURCES, TORCH, TORCH_FLAGS, Build

COMMON_ARCHITECTURES = "7.5 8.0 9.0+PTX"
BLACKWELL = "10.0 12.0+PTX"  # from CUDA 12.8


def find_nvcc() -> str | None:
    home = os.environ.get("CUDA_HOME")
    if home:
        return shutil.which("nvcc", path=f"{home}/bin")
    return shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")


def nvcc_release() -> tuple[int, ...]:
    banner = subprocess.check_output([str(find_nvcc()), "--version"], text=True)
    return tuple(map(int, re.findall(r"release (\d+)\.(\d+)", banner)[0]))


def obstacle() -> str | None:
    """Why the CUDA library cannot be built here, or None if it can."""
    nvcc = find_nvcc()
    if torch.version.cuda is None:
        return f"torch {torch.__version__} has no CUDA"
    if nvcc is None:
        return "nvcc was not found"
    release = nvcc_release()[0]
    if release != int(torch.version.cuda.split(".")[0]):
        return f"nvcc is from CUDA {release} but torch uses CUDA {torch.version.cuda}"
    return None


def wanted() -> bool:
    setting = os.environ.get("VOLOPS_CUDA")
    if setting not in (None, "", "0", "1"):
        raise SystemExit(f"VOLOPS_CUDA must be 0 or 1, got {setting!r}")
    reason = "VOLOPS_CUDA=0" if setting == "0" else obstacle()
    if reason and setting == "1":
        raise SystemExit(f"VOLOPS_CUDA=1, but {reason}")
    if reason:
        print(f"torch_volops: building for the CPU only, because {reason}")
    return reason is None


def architecture_flags() -> list[str]:
    capabilities = sorted(
        {torch.cuda.get_device_capability(i) for i in range(torch.cuda.device_count())}
    )
    visible = " ".join(f"{major}.{minor}+PTX" for major, minor in capabilities)
    names = os.environ.get("TORCH_CUDA_ARCH_LIST") or visible
    names = names or f"{COMMON_ARCHITECTURES} {BLACKWELL * (nvcc_release() >= (12, 8))}"
    flags = []
    for name in names.replace(";", " ").split():
        match = re.fullmatch(r"(\d+)\.(\d[af]?)(\+PTX)?", name)
        if match is None:
            raise SystemExit(
                f"TORCH_CUDA_ARCH_LIST takes entries such as 8.6 or 9.0+PTX, got {name!r}"
            )
        if int(match[1]) < 7:
            raise SystemExit(f"the CUDA kernels need compute capability 7.0 or more, got {name}")
        number = match[1] + match[2]
        flags.append(f"-gencode=arch=compute_{number},code=sm_{number}")
        if match[3]:
            flags.append(f"-gencode=arch=compute_{number},code=compute_{number}")
    return flags


def nvcc_command() -> list[str]:
    return [
        str(find_nvcc()),
        *("-std=c++17", "-O3", "--fmad=false", "-DUSE_CUDA", f"-I{SOURCES}", *TORCH_FLAGS),
        "-Xcompiler=-fPIC,-fvisibility=hidden,-ffp-contract=off",
    ]


def cuda_library(build: Build, package: Path, *extra_flags: str) -> Path:
    command = [*nvcc_command(), *architecture_flags(), *extra_flags]
    objects = [
        build.compile(source, command, "cuda") for source in sorted(SOURCES.glob("cuda/**/*.cu"))
    ]
    objects.append(build.compile(SOURCES / "cuda/probe.cpp", [*command, "-x", "cu"], "cuda"))
    # nvcc links its runtime statically.
    flags = ["-shared", f"-L{TORCH / 'lib'}", "-ltorch_cuda", "-Xlinker=--exclude-libs=ALL"]
    return build.link(package / "libvolops_cuda.so", objects, *flags, linker=command[:1])
