"""Decides whether and how to build the CUDA library."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import torch

from tools.build.native import SOURCES, TORCH, Build, torch_flags

OLDEST_ARCHITECTURE = 70
COMMON_ARCHITECTURES = "7.5 8.0 9.0+PTX 10.0 12.0+PTX"
# Torch's list may also name these.
FAMILIES = {"Kepler": "3.5", "Maxwell": "5.0", "Pascal": "6.0", "Volta": "7.0", "Turing": "7.5"}
FAMILIES |= {"Ampere": "8.0", "Ada": "8.9", "Hopper": "9.0", "Blackwell": "10.0"}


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
    if sys.platform != "linux":
        return "the CUDA kernels are built only on Linux"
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


def known_architectures() -> list[int]:
    listing = subprocess.check_output([str(find_nvcc()), "--list-gpu-arch"], text=True)
    return [int(number) for number in re.findall(r"compute_(\d+)", listing)]


def flags_for(names: str, known: list[int]) -> list[str]:
    """What nvcc cannot build is skipped if it is too old, and gets the newest PTX if too new."""
    usable = [number for number in known if number >= OLDEST_ARCHITECTURE]
    flags = []
    for name in names.replace(";", " ").split():
        base, _, ptx = name.partition("+")
        match = re.fullmatch(r"(\d+)\.(\d)([af]?)", FAMILIES.get(base, base))
        if match is None:
            raise SystemExit(
                f"TORCH_CUDA_ARCH_LIST takes entries such as 8.6 or 9.0+PTX, got {name!r}"
            )
        number = int(match[1] + match[2])
        if number < min(usable):
            print(f"torch_volops: skipping {name}, which is too old for the kernels or this nvcc")
        elif number not in usable:
            nearest = max(other for other in usable if other < number)
            print(
                f"torch_volops: this nvcc does not know {name}, which gets the PTX of sm_{nearest}"
            )
            flags.append(f"-gencode=arch=compute_{nearest},code=compute_{nearest}")
        else:
            kinds = ("sm", "compute") if ptx else ("sm",)
            flags += [f"-gencode=arch=compute_{number},code={kind}_{number}" for kind in kinds]
    return list(dict.fromkeys(flags))


def architecture_flags() -> list[str]:
    capabilities = sorted(
        {torch.cuda.get_device_capability(i) for i in range(torch.cuda.device_count())}
    )
    visible = " ".join(f"{major}.{minor}+PTX" for major, minor in capabilities)
    known = known_architectures()
    choices = os.environ.get("TORCH_CUDA_ARCH_LIST", ""), visible, COMMON_ARCHITECTURES
    return next(flags for names in choices if (flags := flags_for(names, known)))


def nvcc_command() -> list[str]:
    return [
        str(find_nvcc()),
        *("-std=c++17", "-O3", "--fmad=false", "-DUSE_CUDA", f"-I{SOURCES}", *torch_flags()),
        "-Xcompiler=-fPIC,-fvisibility=hidden,-ffp-contract=off",
    ]


def compile_kernels(build: Build, *extra_flags: str) -> list[Path]:
    command = [*nvcc_command(), *architecture_flags(), *extra_flags]
    objects = [
        build.compile(source, command, "cuda") for source in sorted(SOURCES.glob("cuda/**/*.cu"))
    ]
    return [*objects, build.compile(SOURCES / "cuda/probe.cpp", [*command, "-x", "cu"], "cuda")]


def cuda_library(build: Build, package: Path, *extra_flags: str) -> Path:
    objects = compile_kernels(build, *extra_flags)
    # nvcc links its runtime statically.
    flags = ["-shared", f"-L{TORCH / 'lib'}", "-ltorch_cuda", "-Xlinker=--exclude-libs=ALL"]
    for flag in build.link_flags:
        flags.append(flag.replace("-Wl,", "-Xlinker=") if "-Wl," in flag else f"-Xcompiler={flag}")
    return build.link(package / "libvolops_cuda.so", objects, *flags, linker=[str(find_nvcc())])
