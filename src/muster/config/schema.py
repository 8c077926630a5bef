"""The JSON Schema of config.yml."""

import ast
import inspect
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core.core_schema import ModelSchema

from muster.config.sections.cluster import SiteSection
from muster.config.types import Section


def json_schema() -> dict[str, Any]:
    return SiteSection.model_json_schema(schema_generator=_Described)


class _Described(GenerateJsonSchema):
    """pydantic can read the docstrings under fields itself, but then does so at every start."""

    def model_schema(self, schema: ModelSchema) -> JsonSchemaValue:
        generated = super().model_schema(schema)
        sections = [base for base in reversed(schema["cls"].__mro__) if issubclass(base, Section)]
        for name, text in (entry for section in sections for entry in _docstrings(section)):
            generated["properties"][name]["description"] = text
        return generated


def _docstrings(section: type[Section]) -> Iterator[tuple[str, str]]:
    (definition,) = ast.parse(inspect.getsource(section)).body
    for pair in pairwise(ast.iter_child_nodes(definition)):
        match pair:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                yield name, inspect.cleandoc(text)
