"""`python -m torch_volops` reports the build and checks its ops against torch on each device."""

import sys

from ._self_check import main

if __name__ == "__main__":
    sys.exit(main())
