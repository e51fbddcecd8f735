"""`python -m torch_volops.nnunet nnUNetv2_predict -i ...` runs that command on our kernels."""

import sys
from importlib.metadata import entry_points

from torch_volops.nnunet import enable


def main() -> None:
    commands = {entry.name: entry for entry in entry_points(group="console_scripts")}
    if len(sys.argv) < 2 or sys.argv[1] not in commands:
        sys.exit(
            "usage: python -m torch_volops.nnunet COMMAND [ARGUMENTS]\n"
            "COMMAND must be installed, such as nnUNetv2_plan_and_preprocess, nnUNetv2_train or "
            f"nnUNetv2_predict, got {sys.argv[1:2]}"
        )
    del sys.argv[0]
    # The command's module may set thread counts that must come before nnU-Net's other imports.
    command = commands[sys.argv[0]].load()
    try:
        enable()
    except ImportError as error:
        sys.exit(str(error))
    sys.exit(command())


if __name__ == "__main__":
    main()
