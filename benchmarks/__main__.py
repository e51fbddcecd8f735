"""Runs benchmark suites, and writes their tables and JSON."""

import argparse
import importlib
import json
import platform
import subprocess
import sys
from pathlib import Path

import torch

from benchmarks import contest
from torch_volops._native import library

# Modules load on demand, so that a suite needs only its own dependencies.
SUITES = {
    "named": ("named", "measure"),
    "quantized": ("named", "measure_quantized"),
    "gpu": ("gpu", "measure"),
    "calls": ("calls", "measure"),
    "sweep": ("sweep", "measure"),
    "jobs": ("jobs", "measure"),
    "ndimage": ("ndimage", "measure"),
    "losses": ("losses", "measure"),
    "commands": ("commands", "measure"),
    "segmentation": ("segmentation", "measure"),
    "limits": ("limits", "measure"),
    "models": ("models", "measure"),
    "networks": ("networks", "measure"),
    "scaling": ("scaling", "measure"),
    "thresholds": ("thresholds", "measure"),
}


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--suites", nargs="+", choices=SUITES, default=["named"])
    parser.add_argument(
        "--filter", default="", help="a regular expression for names, an op or a group"
    )
    parser.add_argument(
        "--layouts", nargs="+", choices=[*contest.LAYOUTS, "fortran"], default=contest.LAYOUTS
    )
    parser.add_argument(
        "--dtypes",
        nargs="+",
        choices=["float32", "bfloat16", "float16", "float64"],
        default=["float32"],
    )
    parser.add_argument(
        "--peers",
        nargs="+",
        choices=[*contest.PEERS, "enabled"],
        default=[*contest.PEERS, "enabled"],
        help="torch eager always runs",
    )
    parser.add_argument("--against", metavar="COMMIT", help="also build and race this commit")
    parser.add_argument("--variant", help="also race this one, such as max_pool/separable, forced")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--batch", type=int, help="of the named workloads, instead of their own")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=0.2, help="to spend on each timing")
    parser.add_argument("--turns", type=int, default=3, help="of each of the commands")
    parser.add_argument("--cases", type=int, default=300, help="in the sweep, and of losses")
    parser.add_argument("--seed", type=int, default=0, help="of the search for losses")
    parser.add_argument("--out", type=Path, default=Path("results"))
    return parser.parse_args()


def run(suite: str, options: argparse.Namespace) -> None:
    torch.set_num_threads(options.threads)
    options.out.mkdir(parents=True, exist_ok=True)
    hardware = (
        torch.cuda.get_device_name()
        if options.device == "cuda"
        else f"{platform.machine()}, {library.instruction_set()}, {options.threads} threads"
    )
    module_name, function = SUITES[suite]
    module = importlib.import_module(f"benchmarks.{module_name}")
    rows = []
    records = [{"torch": torch.__version__, "hardware": hardware}]
    for row in getattr(module, function)(options):
        rows.append(row)
        # A run that is cut short keeps what it has.
        lines = ",\n".join(map(json.dumps, records + rows))
        (options.out / f"{suite}.json").write_text(f"[\n{lines}\n]\n")
        labels = [row[key] for key in ("name", "layout", "pass") if key in row]
        print(f"[{suite} {len(rows)}]", *labels, file=sys.stderr, flush=True)
    if not rows:
        sys.exit(f"nothing in the {suite} suite matches --filter {options.filter!r}")
    text = f"torch {torch.__version__}, {hardware}\n\n{module.describe(rows)}"
    print(text)
    (options.out / f"{suite}.md").write_text(text)


def main() -> None:
    options = parse()
    if len(options.suites) == 1:
        return run(options.suites[0], options)
    # Each gets a process. A thread that one leaves behind would keep our overrides installed,
    # and they would slow down torch's small calls in the next.
    for suite in options.suites:
        command = [sys.executable, "-m", "benchmarks", *sys.argv[1:], "--suites", suite]
        subprocess.run(command, check=True)


if __name__ == "__main__":
    main()
