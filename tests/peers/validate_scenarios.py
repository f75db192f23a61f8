"""Holds each scenario against a JSON Schema, and prints a line for it: ok, or the fault."""

import json
import sys
import tomllib
from pathlib import Path

from jsonschema import Draft7Validator
from jsonschema.exceptions import best_match

schema = json.loads(Path(sys.argv[1]).read_text())
Draft7Validator.check_schema(schema)
for path in sys.argv[2:]:
    error = best_match(
        Draft7Validator(schema).iter_errors(tomllib.loads(Path(path).read_text()))
    )
    print(f"{error.json_path}: {error.message}" if error else "ok")
