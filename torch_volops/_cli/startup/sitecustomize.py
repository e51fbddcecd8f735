"""Python imports this at start-up, because `volops run` puts its folder on PYTHONPATH."""

import os
import sys

_FOLDER = os.path.dirname(__file__)
_ROOT = os.path.dirname(os.path.dirname(os.path.dirname(_FOLDER)))

sys.path[:] = [folder for folder in sys.path if folder != _FOLDER]
if os.path.exists(os.path.join(_ROOT, "tools", "build", "native.py")):  # a checkout
    sys.path.append(_ROOT)

try:
    from torch_volops._cli.hooks import install
except ImportError as error:
    sys.stderr.write(f"volops: warning: {sys.executable} runs unchanged: {error}\n")
else:
    install()

# The one that this file hides. Python ignores the error if there is none.
__import__(sys.modules.pop(__name__).__name__)
