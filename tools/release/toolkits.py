"""Compiles the CUDA sources with the oldest and the newest nvcc that our torches can have."""

import os

from tools.build import conda, cuda
from tools.build.native import ROOT, Build

# Each builds for the architecture that is hardest for it. The second may not know its own.
TOOLKITS = {"oldest": ("cuda-nvcc=12.0", "7.5"), "newest": ("cuda-nvcc=13", "99.0")}


def main() -> None:
    for name, (package, architectures) in TOOLKITS.items():
        folder = ROOT / "build/toolkits" / name
        home = conda.environment(folder / "toolkit", package)
        os.environ.update(CUDA_HOME=str(home), TORCH_CUDA_ARCH_LIST=architectures)
        build = Build(folder)
        cuda.compile_kernels(build)
        build.run()
        print(f"nvcc {cuda.nvcc_release()} compiles every source")


if __name__ == "__main__":
    main()
