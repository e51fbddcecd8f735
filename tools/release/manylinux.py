"""By `auditwheel show`, a wheel needs at most glibc 2.28, and no other library than torch's."""

import json
import subprocess
import sys


def main(wheel: str) -> None:
    command = [sys.executable, "-m", "auditwheel", "show", "--json", wheel]
    audit = json.loads(subprocess.check_output(command))
    kind, *glibc = audit["sym_tag"].split("_")[:3]
    if kind != "manylinux" or tuple(map(int, glibc)) > (2, 28):
        sys.exit(f"{wheel} has the symbols of {audit['sym_tag']}")
    if others := audit["external_libs"].keys() - {"libtorch_cpu.so", "libtorch_cuda.so"}:
        sys.exit(f"{wheel} needs {others}")
    print(f"{wheel} needs torch and {audit['sym_tag']}")


if __name__ == "__main__":
    main(sys.argv[1])
