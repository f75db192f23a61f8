"""Prints the seconds that Chromium takes to open a report, and to search it once.

Usage: time_report.py REPORT.html
"""

import sys
import time
from pathlib import Path

from browser import open_page

NEXT_FRAME = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"

with open_page() as (page, errors):
    began = time.monotonic()
    page.goto(Path(sys.argv[1]).resolve().as_uri())
    page.evaluate(NEXT_FRAME)
    page.get_by_role("searchbox").fill("gmac")
    page.evaluate(NEXT_FRAME)
    print(time.monotonic() - began)
    sys.exit("; ".join(errors) or None)
