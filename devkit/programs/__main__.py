import importlib
import sys
from pathlib import Path
from time import perf_counter

import numpy as np

if __name__ == "__main__":
    name, folder, result, *options = sys.argv[1:]
    job = importlib.import_module(f"devkit.programs.{name}").job
    start = perf_counter()
    arrays = job(Path(folder), *options)
    np.savez(result, seconds=perf_counter() - start - arrays.pop("untimed", 0), **arrays)
