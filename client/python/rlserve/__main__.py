"""`python -m rlserve`."""

import sys

from rlserve.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
