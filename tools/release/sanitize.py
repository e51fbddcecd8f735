"""Builds all native code with ASan and UBSan, and runs random cases on it."""

import subprocess
import sys
from functools import partial
from multiprocessing.pool import ThreadPool

from tools.build.native import ROOT, Build
from tools.release.staging import run_staged, stage_package

FLAGS = (
    "-Og",
    "-g1",
    "-fsanitize=address,undefined,float-cast-overflow",
    "-fno-sanitize-recover=all",
)


def main(cases: str) -> None:
    build = Build(ROOT / "build/sanitize", flags=FLAGS)
    build.cpu_libraries(stage_package(build.directory))
    host_library = build.host_library()
    build.run()
    # Python is not instrumented, so the runtimes must be loaded ahead of it.
    runtimes = [
        subprocess.check_output([*build.compiler, f"-print-file-name={name}"], text=True).strip()
        for name in ("libasan.so", "libstdc++.so")
    ]
    fuzz = partial(
        run_staged,
        build.directory,
        "-m",
        "tools.release.fuzz",
        LD_PRELOAD=" ".join(runtimes),
        ASAN_OPTIONS="detect_leaks=0:allocator_may_return_null=1:max_allocation_size_mb=512:malloc_context_size=0",
        VOLOPS_HOST_LIBRARY=str(host_library),
    )
    half = str(int(cases) // 2)
    ThreadPool(2).starmap(fuzz, [("0", half), (half, cases)])


if __name__ == "__main__":
    main(sys.argv[1])
