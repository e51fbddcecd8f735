"""Builds the native code with ninja, which compiles each instruction set with its own flags."""

import os
import platform
import shlex
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import torch

ROOT = Path(__file__).resolve().parents[2]
SOURCES = ROOT / "csrc"
TORCH = Path(torch.__file__).parent

# Without contraction, every instruction set rounds alike.
COMMON_FLAGS = ["-std=c++17", "-fPIC", "-fvisibility=hidden", "-ffp-contract=off"]
WARNING_FLAGS = ["-Wall", "-Wno-psabi", "-Wno-unknown-pragmas"]
MACHINE = {"AMD64": "x86_64", "arm64": "aarch64"}.get(platform.machine(), platform.machine())
INSTRUCTION_SETS = {
    "x86_64": {"baseline": ["-msse4.2"], "avx2": ["-mavx2", "-mf16c"]},
    "aarch64": {"baseline": []},
}
# The kernels of networks need a fused multiply-add, and are the only ones that gain from AVX-512.
NETWORK_INSTRUCTION_SETS = {
    "x86_64": {"avx2": ["-mavx2", "-mfma"], "avx512": ["-mavx512f", "-mfma"]},
    "aarch64": {"neon": []},
}


def torch_flags(home: Path = TORCH) -> list[str]:
    return ["-isystem", str(home / "include"), "-DTORCH_TARGET_VERSION=0x020a000000000000"]


def runs_avx2() -> bool:
    return torch.backends.cpu.get_cpu_capability().startswith("AVX")


def zig(target: str) -> list[str]:
    return [sys.executable, "-m", "ziglang", "c++", "-target", target, "-g0"]


def _default_compiler() -> list[str]:
    if sys.platform == "win32":  # MSVC has no vector extensions
        return zig("x86_64-windows-gnu")
    return shlex.split(os.environ.get("CXX", "c++"))


def _words(words: Sequence[object]) -> str:
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return join([str(word) for word in words]).replace("$", "$$")


def _path(path: Path) -> str:
    return str(path).replace("$", "$$").replace(" ", "$ ").replace(":", "$:")


@dataclass
class Build:
    """A ninja file in the making. Methods add rules and return what they will produce."""

    directory: Path
    compiler: list[str] = field(default_factory=_default_compiler)
    machine: str = MACHINE
    flags: Sequence[str] = ("-O3",)
    sources: Path = SOURCES
    system: str = sys.platform
    torch: Path = TORCH  # for that system
    link_flags: Sequence[str] = ()
    skips_baseline: bool = False
    _lines: list[str] = field(default_factory=list)
    _headers: dict[str, str] = field(default_factory=dict)  # precompiled, by folder

    def compile(self, source: Path, command: Sequence[object], folder: str) -> Path:
        output = self.directory / folder / f"{source.parent.name}_{source.stem}.o"
        self._lines += [
            f"build {_path(output)}: compile {_path(source)} | {self._headers.get(folder, '')}",
            f" cmd = {_words(command)}",
        ]
        return output

    def _command(self, *flags: object) -> list[object]:
        common = [*COMMON_FLAGS, *WARNING_FLAGS, f"-I{self.sources}"]
        return [*self.compiler, *common, *self.flags, *flags]

    def compile_cpp(self, source: Path, *flags: object, folder: str = "common") -> Path:
        return self.compile(source, self._command(*flags), folder)

    def precompile(self, header: Path, *flags: object, folder: str) -> list[object]:
        """Returns the flags, and those that have the folder's sources start with this header."""
        copy = self.directory / folder / header.name
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(header, copy)
        self._headers[folder] = _path(copy.with_suffix(".h.gch"))
        self._lines += [
            f"build {self._headers[folder]}: compile {_path(copy)}",
            f" cmd = {_words(self._command(*flags, '-x', 'c++-header'))}",
        ]
        return [*flags, "-include", copy]

    def link(
        self, output: Path, objects: Sequence[Path], *flags: object, linker: Sequence[str] = ()
    ) -> Path:
        self._lines += [
            f"build {_path(output)}: link {' '.join(map(_path, objects))}",
            f" cmd = {_words(linker or [*self.compiler, *self.flags])}",
            f" libs = {_words(flags)}",
        ]
        return output

    def cpu_kernels(self) -> list[Path]:
        """The kernels' objects, baseline first.

        The linker keeps the first copy of a shared inline function, which must run everywhere.
        When optimised, the kernels of networks share none, which tests/test_build.py checks.
        """
        dispatch = self.sources / "cpu/dispatch.cpp"
        objects = [self.compile_cpp(dispatch, *["-DVOLOPS_WITHOUT_BASELINE"] * self.skips_baseline)]
        for name, flags in INSTRUCTION_SETS[self.machine].items():
            if name == "baseline" and self.skips_baseline:
                continue
            header = self.sources / "cpu/simd/system_headers.h"
            own = self.precompile(header, f"-DVOLOPS_ISA={name}", *flags, folder=name)
            for source in sorted(self.sources.glob("cpu/*/*.cpp")):
                if source.parent.name != "conv":
                    objects.append(self.compile_cpp(source, *own, folder=name))
        for name, flags in NETWORK_INSTRUCTION_SETS[self.machine].items():
            objects += self.network_kernels(name, *flags)
        return objects

    def network_kernels(self, name: str, *flags: str) -> list[Path]:
        if "-mavx512f" in flags and "ziglang" in self.compiler:
            flags += ("-mevex512",)  # which other compilers take for granted
        return [
            self.compile_cpp(source, f"-DVOLOPS_ISA={name}", *flags, folder=f"networks_{name}")
            for source in sorted(self.sources.glob("cpu/conv/*.cpp"))
        ]

    def cpu_libraries(self, package: Path) -> None:
        """The ops with their C binding, which need no torch, and the binding for torch."""
        suffix = ".dll" if self.system == "win32" else ".so"
        sources = [*sorted(self.sources.glob("ops/*.cpp")), self.sources / "bindings/c/binding.cpp"]
        # They only check and allocate, and at -O3 take twice as long to compile.
        own = self.precompile(self.sources / "ops/system_headers.h", "-O1", folder="ops")
        ops = [self.compile_cpp(source, *own, folder="ops") for source in sources]
        flags = ["-shared", "-pthread", *self.link_flags]
        self.link(package / f"libvolops{suffix}", ops + self.cpu_kernels(), *flags)
        source = self.sources / "bindings/torch/binding.cpp"
        binding = self.compile_cpp(source, "-O1", *torch_flags(self.torch))
        flags += [f"-L{self.torch / 'lib'}", "-ltorch_cpu"]
        if self.system == "darwin":
            flags.append("-Wl,-rpath,@loader_path/../torch/lib")
        self.link(package / f"libvolops_torch{suffix}", [binding], *flags)

    def host_library(self) -> Path:
        """For the tests: the CUDA kernels as plain C++, and AVX-512's in narrower instructions."""
        objects = [
            self.compile_cpp(source, "-x", "c++", folder="host")
            for source in sorted(self.sources.glob("cuda/**/*.cu"))
        ]
        flags = next(iter(NETWORK_INSTRUCTION_SETS[self.machine].values()))
        objects += self.network_kernels("sixteen_lanes", "-DVOLOPS_SIXTEEN_LANES", *flags)
        return self.link(self.directory / "libvolops_cuda_host.so", objects, "-shared")

    def run(self) -> None:
        rules = [
            "rule compile",
            " command = $cmd -MD -MF $out.d -c $in -o $out",
            " depfile = $out.d",
            " description = compile $out",
            "rule link",
            " command = $cmd $in $libs -o $out",
            " description = link $out",
        ]
        self.directory.mkdir(parents=True, exist_ok=True)
        (self.directory / "build.ninja").write_text("\n".join([*rules, *self._lines, ""]))
        jobs = os.environ.get("MAX_JOBS", str(os.cpu_count()))
        # pip puts ninja beside Python, in an environment that need not be activated.
        path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
        ninja = shutil.which("ninja", path=path) or "ninja"
        subprocess.run([ninja, "-C", self.directory, "-j", jobs], check=True)
