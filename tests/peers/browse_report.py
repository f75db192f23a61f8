"""Opens a page in headless Chromium, uses it, and prints what it found as JSON.

Usage: browse_report.py REPORT.html WORDS COLUMN
"""

import csv
import json
import re
import sys
from pathlib import Path
from xml.etree import ElementTree

from browser import open_page


def column(page, name):
    """The visible entries under that heading in the first test's table."""
    table = page.locator(".test > .scroll table.grid").first
    index = table.locator("th").all_text_contents().index(name)
    return table.locator(
        f"tbody tr:visible td:nth-child({index + 1})"
    ).all_text_contents()


def printed_pages(page):
    return len(re.findall(rb"/Type /Page\b", page.pdf(format="A4")))


def browse(page, path, words, heading):
    found = {"requests": []}
    page.on("request", lambda it: found["requests"].append(it.url))
    page.goto(path.resolve().as_uri())
    found["scripts"] = page.locator("script").count()
    found["title"] = page.locator("h1").inner_text()
    found["tests"] = page.locator(".test[id] h3").all_inner_texts()
    found["overview"] = page.locator("#overview").inner_text()
    found["printed_pages"] = [printed_pages(page)]

    page.get_by_role("button", name="Unfold").click()
    found["printed_pages"].append(printed_pages(page))
    first_test = page.locator(".test").first
    found["headings"] = first_test.locator("h4").all_inner_texts()
    found["scrolls_sideways"] = page.evaluate(
        "document.documentElement.scrollWidth > innerWidth"
    )
    found["tables_without_csv"] = (
        page.locator("table").count()
        - page.get_by_role("button", name="Save as CSV").count()
    )

    found["sorted"] = []
    for _ in range(3):
        first_test.get_by_role("button", name=heading).first.click()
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
    with page.expect_download() as saving:
        page.locator(".test > .scroll + button").first.click()
    with open(saving.value.path(), encoding="utf-8-sig", newline="") as saved:
        found["csv"] = list(csv.reader(saved))
    return found


with open_page() as (page, errors):
    found = browse(page, Path(sys.argv[1]), *sys.argv[2:])
    print(json.dumps({**found, "errors": errors}))
