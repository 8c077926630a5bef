"""The JSON Schema of config.yml."""

import ast
import inspect
from functools import cache
from itertools import pairwise
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core.core_schema import BeforeValidatorFunctionSchema, ModelSchema

from muster.config.document import OTHER_SPELLING
from muster.config.types import Section, as_list, format_size, on_or_off
from muster.slurm.times import format_duration

_FORMATTERS = {"time span": format_duration, "size": format_size}


def json_schema(section: type[Section]) -> dict[str, Any]:
    schema = section.model_json_schema(schema_generator=_AsWritten)
    return schema | {"patternProperties": {"^x-": {}}}


class _AsWritten(GenerateJsonSchema):
    """Describes what people may type, where pydantic would describe what that is turned into."""

    def model_schema(self, schema: ModelSchema) -> JsonSchemaValue:
        generated = super().model_schema(schema)
        section, properties = schema["cls"], generated["properties"]
        for name, text in _descriptions(section).items():
            properties[name]["description"] = text
        for field in properties.values():
            if field.get("default") and field.get("format") in _FORMATTERS:
                field["default"] = _FORMATTERS[field["format"]](field["default"])
        for key in sorted(OTHER_SPELLING.keys() & properties.keys()):
            _allow_other_spelling(generated, key)
        if section.shorthand:
            generated["type"] = ["object", "string", "number"]
        return generated

    def function_before_schema(self, schema: BeforeValidatorFunctionSchema) -> JsonSchemaValue:
        generated = super().function_before_schema(schema)
        validator = schema["function"]["function"]
        if validator is as_list:
            return {"anyOf": [generated, generated["items"]]}
        if validator is on_or_off:
            return {"anyOf": [*generated["anyOf"], {"type": "boolean"}]}
        return generated


def _allow_other_spelling(section: JsonSchemaValue, key: str) -> None:
    other, properties = OTHER_SPELLING[key], section["properties"]
    properties[other] = properties[key] | {"description": f"Another spelling of `{key}`.", "deprecated": True}
    rule = {"if": {"required": [other]}, "then": {"properties": {key: {"type": "null"}}}}
    if key in section.get("required", ()):
        section["required"].remove(key)
        rule["else"] = {"required": [key]}
    section.setdefault("allOf", []).append(rule)


def _descriptions(section: type[Section]) -> dict[str, str]:
    """The docstrings under its fields. pydantic can read them itself, but then does so at every start."""
    bases = (base for base in reversed(section.__mro__) if base is not Section and issubclass(base, Section))
    return {name: text for base in bases for name, text in _own_descriptions(base).items()}


@cache
def _own_descriptions(section: type[Section]) -> dict[str, str]:
    descriptions = {}
    (definition,) = ast.parse(inspect.getsource(section)).body
    for pair in pairwise(ast.iter_child_nodes(definition)):
        match pair:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                descriptions[name] = inspect.cleandoc(text)
    return descriptions
