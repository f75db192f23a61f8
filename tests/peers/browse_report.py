"""Opens a page in headless Chromium, uses it, and prints what it found as JSON.

Usage: browse_report.py REPORT.html WORDS COLUMN
"""

import json
import sys
from pathlib import Path
from xml.etree import ElementTree

from browser import open_page


def column(page, name):
    """The visible entries under that heading in the first test's table."""
    table = page.locator("section table.grid").first
    index = table.locator("th").all_text_contents().index(name)
    return table.locator(
        f"tbody tr:visible td:nth-child({index + 1})"
    ).all_text_contents()


def browse(page, path, words, heading):
    found = {"requests": []}
    page.on("request", lambda it: found["requests"].append(it.url))
    page.goto(path.resolve().as_uri())
    found["scripts"] = page.locator("script").count()
    found["title"] = page.locator("h1").inner_text()
    found["tests"] = page.locator("#answers h2").all_inner_texts()
    found["answers"] = page.locator("#answers").inner_text()
    found["headings"] = page.locator("section").first.locator("h3").all_inner_texts()
    found["scrolls_sideways"] = page.evaluate(
        "document.documentElement.scrollWidth > innerWidth"
    )

    found["sorted"] = []
    for _ in range(3):
        page.locator("section").first.get_by_role("button", name=heading).first.click()
        found["sorted"].append(column(page, heading))

    with page.expect_download() as saving:
        page.get_by_role("button", name="Save as SVG").first.click()
    svg = ElementTree.parse(saving.value.path()).getroot()
    found["saved"] = {"tag": svg.tag, "text": " ".join("".join(svg.itertext()).split())}

    page.get_by_role("searchbox").fill(words)
    found["filtered"] = {
        "rows": len(column(page, heading)),
        "says": page.inner_text("output"),
    }
    found["printed_octets"] = len(page.pdf())
    return found


with open_page() as (page, errors):
    found = browse(page, Path(sys.argv[1]), *sys.argv[2:])
    print(json.dumps({**found, "errors": errors}))
