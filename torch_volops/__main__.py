"""`python -m torch_volops` is the `volops` command. Alone, it runs the self-check."""

import sys

from torch_volops._cli.command import main

if __name__ == "__main__":
    sys.exit(main())
