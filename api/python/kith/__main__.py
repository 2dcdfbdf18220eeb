"""The kith command."""

import os
import signal
import sys

from . import _core


def main() -> int:
    # Python's own handling of these would wait until the command had ended.
    for number in (signal.SIGINT, signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    return _core.run_command([b"kith", *map(os.fsencode, sys.argv[1:])])


if __name__ == "__main__":
    sys.exit(main())
