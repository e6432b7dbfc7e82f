"""The user's Pydantic schema: the replies built around it, and the frame that its instances make."""

import json
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime
from decimal import Decimal
from enum import Enum
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeAlias, Union, get_args, get_origin

import polars as pl
from pydantic import AnyUrl, BaseModel, Field, create_model, model_validator
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import to_jsonable_python

Schema: TypeAlias = type[BaseModel]
Column: TypeAlias = tuple[pl.DataType, Callable[[Any], Any]]  # and how a value becomes a cell

_SCALARS: dict[type, Column] = {
    bool: (pl.Boolean(), bool),
    int: (pl.Int64(), int),
    float: (pl.Float64(), float),
    Decimal: (pl.Float64(), float),
    datetime: (pl.Datetime("us"), lambda time: time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time),
    date: (pl.Date(), lambda day: day),
    str: (pl.String(), str),
    AnyUrl: (pl.String(), str),
}


def checked_schema(schema: Any) -> Schema:
    if not is_schema(schema):
        raise TypeError(f"schema must be a subclass of pydantic.BaseModel, not {schema!r}")
    return schema  # type: ignore[no-any-return]


class _NothingSkipped(GenerateJsonSchema):
    def field_is_required(self, field: Any, total: bool) -> bool:
        return field["schema"].get("default", ...) is None or super().field_is_required(field, total)

    def default_schema(self, schema: Any) -> dict[str, Any]:
        return {
            key: value for key, value in super().default_schema(schema).items() if (key, value) != ("default", None)
        }


def json_schema(schema: Schema) -> dict[str, Any]:
    """The schema as a model sees it. Optional fields must be given, if only as null, or small models skip them."""
    return schema.model_json_schema(schema_generator=_NothingSkipped)


def is_schema(annotation: Any) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, BaseModel)


def bare(annotation: Any) -> Any:
    """The type without Optional or Annotated."""
    if get_origin(annotation) is Annotated:
        return bare(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        choices = {bare(choice) for choice in get_args(annotation)} - {NoneType}
        return choices.pop() if len(choices) == 1 else float if choices == {int, float} else annotation
    return annotation


def element(annotation: Any) -> Any:
    """The type of the items of a list, or None for any other type."""
    annotation = bare(annotation)
    if (get_origin(annotation) or annotation) in (list, set, frozenset, Sequence):
        return bare(next(iter(get_args(annotation)), Any))
    return None


def items_of(schema: Schema) -> Schema:
    """The reply to an extraction: `items`."""
    unwrapped = _accepting(schema, "items", lambda value: value if isinstance(value, list) else [value])
    return create_model("Items", __validators__=unwrapped, items=(list[schema], ...))  # type: ignore[valid-type]


def answer_of(schema: Schema) -> Schema:
    """The reply to a question: `data`, which is null if the passages do not say, and `sources`."""
    unwrapped = _accepting(schema, "data", lambda value: value)
    data: Any = schema | None
    return create_model("Reply", __validators__=unwrapped, data=(data, ...), sources=(list[int], []))


def _accepting(schema: Schema, name: str, wrap: Callable[[Any], Any]) -> dict[str, Any]:
    """A validator for models that leave out the wrapper and reply in the user's schema itself."""
    names = {*schema.model_fields, *(field.alias for field in schema.model_fields.values())}

    def rewrap(value: Any) -> Any:
        if isinstance(value, dict):
            found = names & value.keys()
            return {name: wrap(value)} if found and (name not in value or found - {name, "sources"}) else value
        return {name: wrap(value)} if isinstance(value, list) else value

    return {"rewrap": model_validator(mode="before")(rewrap)}


def lists_of(schema: Schema) -> Schema:
    """The part of a schema that each page can add to: its lists, and the nested objects that have lists."""
    fields: dict[str, Any] = {}
    for name, field in schema.model_fields.items():
        if element(field.annotation):
            fields[name] = (list[element(field.annotation)], Field(description=field.description))  # type: ignore[misc]
        elif holds_list(field.annotation, lambda item: True):
            fields[name] = (bare(field.annotation) | None, Field(description=field.description))
    return create_model(schema.__name__, **fields)


def holds_list(annotation: Any, wanted: Callable[[Any], bool], outer: tuple[Schema, ...] = ()) -> bool:
    """Whether the type is a list of a wanted type, or a model with one at any depth."""
    annotation = bare(annotation)
    if item := element(annotation):
        return wanted(item)
    if not is_schema(annotation) or annotation in outer:
        return False
    return any(holds_list(f.annotation, wanted, (*outer, annotation)) for f in annotation.model_fields.values())


def to_frame(schema: Schema, items: Sequence[BaseModel]) -> pl.DataFrame:
    """A row for each item. Lists and nested models stay typed; what has no Polars type becomes JSON text."""
    columns = {name: _column(field.annotation, (schema,)) for name, field in schema.model_fields.items()}
    return pl.DataFrame(
        pl.Series(name, [_cell(convert, getattr(item, name)) for item in items], dtype, strict=False)
        for name, (dtype, convert) in columns.items()
    )


def _column(annotation: Any, outer: tuple[Schema, ...]) -> Column:
    annotation = bare(annotation)
    if item := element(annotation):
        dtype, convert = _column(item, outer)
        return pl.List(dtype), lambda values: [
            _cell(convert, value) for value in (sorted(values) if isinstance(values, set | frozenset) else values)
        ]
    if is_schema(annotation) and annotation not in outer:
        fields = {name: _column(f.annotation, (*outer, annotation)) for name, f in annotation.model_fields.items()}
        struct = pl.Struct({name: dtype for name, (dtype, _) in fields.items()})
        return struct, lambda item: {name: _cell(convert, getattr(item, name)) for name, (_, convert) in fields.items()}
    if get_origin(annotation) is Literal and len(kinds := {type(choice) for choice in get_args(annotation)}) == 1:
        return _column(kinds.pop(), outer)
    if isinstance(annotation, type) and not issubclass(annotation, Enum):
        for kind, column in _SCALARS.items():
            if issubclass(annotation, kind):
                return column
    return pl.String(), _as_text


def _cell(convert: Callable[[Any], Any], value: Any) -> Any:
    return None if value is None else convert(value)


def _as_text(value: Any) -> str:
    plain = to_jsonable_python(value)
    return plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)
