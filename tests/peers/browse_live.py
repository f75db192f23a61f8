"""Watches a soak's live page in headless Chromium, and prints what it found as JSON.

Usage: browse_live.py URL
"""

import json
import sys

from browser import open_page


def rows(page):
    return [
        row.locator("td").all_inner_texts()
        for row in page.locator("#streams tbody tr").all()
    ]


with open_page() as (page, errors):
    page.goto(sys.argv[1])
    first = rows(page)
    page.wait_for_event("load")
    found = {
        "rows": [first, rows(page)],
        "title": page.inner_text("h1"),
        "news": page.inner_text("#news"),
        "scripts": page.locator("script").count(),
        "post": page.request.post(sys.argv[1]).status,
        "errors": errors,
    }
    print(json.dumps(found))
