"""`python -m tests.bench [PART…]`"""

import os
import sys
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.bench.fixtures import install_packages

PARTS = ("checkout", "checkers", "packs", "interfaces", "growth")

# Allow bytecode caching, to match an installed package.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
install_packages()
for part in sys.argv[1:] or PARTS:
    with TemporaryDirectory() as scratch:
        import_module(f"tests.bench.{part}").main(Path(scratch))
