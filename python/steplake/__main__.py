"""The `steplake` command, which runs in the same native library as the rest of the package."""

import signal
import sys

from . import _native


def main() -> int:
    # The command handles Ctrl-C itself. Python's handler would add a traceback to that.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.run_command(["steplake", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
