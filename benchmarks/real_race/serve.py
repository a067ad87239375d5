"""Keep a local model loaded between the runs of a race, until this program is stopped.

python -m benchmarks.real_race.serve embedded/3b server.env &
source server.env
"""

import argparse
import shlex
import signal
import sys
from pathlib import Path

from workbench.models.local import embedded


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("file", type=Path, help="written once the model is loaded, and removed at the end")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    exports = [f"export {name}={shlex.quote(value)}\n" for name, value in embedded.share(options.model).items()]
    options.file.touch(mode=0o600, exist_ok=False)  # it holds the server's key
    try:
        options.file.write_text("".join(exports), encoding="utf-8")
        signal.pause()
    finally:
        options.file.unlink()


if __name__ == "__main__":
    main()
