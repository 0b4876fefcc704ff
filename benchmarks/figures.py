"""Run benchmarks, one at a time, and put what they print into docs/figures.md.

Usage: python figures.py [SCRIPT...], by default every script that the page names.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs/figures.md"


def put(script, output):
    before, mark, rest = PAGE.read_text().partition(f"<!-- {script} -->\n")
    if not mark:
        raise SystemExit(f"{PAGE} has no place for {script}.")
    PAGE.write_text(f"{before}{mark}\n{output.strip()}\n\n{rest[rest.index('<!-- end -->') :]}")


if __name__ == "__main__":
    # These make OpenBLAS use an older processor's code.
    for setting in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(setting, None)
    for script in sys.argv[1:] or re.findall(r"<!-- (\w+\.py) -->", PAGE.read_text()):
        print(script, flush=True)
        command = [sys.executable, Path(__file__).with_name(script)]
        put(script, subprocess.check_output(command, text=True))
