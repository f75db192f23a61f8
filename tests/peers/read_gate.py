"""Reads a gate's files for CI with others' parsers, and prints what they make of them as JSON."""

import json
import sys
from pathlib import Path

from junitparser import JUnitXml
from markdown_it import MarkdownIt

folder = Path(sys.argv[1])
cases = [
    {
        "suite": suite.name,
        "name": case.name,
        "results": [type(result).__name__ for result in case.result],
    }
    for suite in JUnitXml.fromfile(str(folder / "junit.xml"))
    for case in suite
]
markdown = MarkdownIt("commonmark").enable(["table", "strikethrough"])
lines = [
    it
    for it in markdown.parse((folder / "summary.md").read_text())
    if it.type == "inline"
]
parts = [
    part
    for line in lines
    for part in line.children
    if part.content or part.type != "text"
]
print(
    json.dumps(
        {
            "cases": cases,
            "markup": sorted({part.type for part in parts}),
            "texts": [part.content for part in parts],
        }
    )
)
