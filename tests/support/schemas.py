"""The published JSON Schemas."""

from pathlib import Path

import orjson
from jsonschema import Draft202012Validator

FOLDER = Path(__file__).parents[2] / "docs" / "schemas"


def schema(name):
    return orjson.loads((FOLDER / f"{name}.json").read_bytes())


def violations(name, records):
    Draft202012Validator.check_schema(schema(name))
    validator = Draft202012Validator(schema(name))
    return [error.message for record in records for error in validator.iter_errors(record)]
