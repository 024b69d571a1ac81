"""Describes the stored format: its tables, and each field, default, tag and word of its JSON.

python tests/formats/shapes.py > tests/formats/shapes.txt
"""

from enum import Enum
from typing import Literal, get_args, get_origin

import attrs

from greenroom import kernel as k
from greenroom import stores
from greenroom.effects._stores.sql import schema

COLUMNS = (
    k.Checkpoint,
    k.Event,
    k.Observation,
    k.MemoryRecord,
    stores.Claim,
    stores.Doubt,
    stores.RunRequest,
)


def words_in(annotation):
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [word for each in get_args(annotation) for word in words_in(each)]


def default_of(field):
    default = field.default
    if default is attrs.NOTHING:
        return ""
    if isinstance(default, attrs.Factory):
        default = default.factory()
    return f" = {k.to_json(default, type(default))}"


def lines_of(annotation, seen):
    if get_origin(annotation) is not None:
        for each in get_args(annotation):
            yield from lines_of(each, seen)
    elif isinstance(annotation, type) and annotation not in seen:
        seen.add(annotation)
        name = annotation.__name__
        if issubclass(annotation, Enum):
            yield from (f"{name} {member.value}" for member in annotation)
        elif attrs.has(annotation):
            if isinstance(tag := vars(annotation).get("kind"), str):
                yield f"{name} is {tag}"
            for field in attrs.fields(annotation):
                if field.type is not k.History:  # A prompt is never stored.
                    words = "".join(f" |{word}" for word in words_in(field.type))
                    yield f"{name}.{field.alias}{default_of(field)}{words}"
                    yield from lines_of(field.type, seen)


def described():
    seen = set()
    tables = schema.statements(integer="INTEGER", full_text=(*schema.FTS5, *schema.TSVECTOR))
    values = [line for column in COLUMNS for line in lines_of(column, seen)]
    return [*(" ".join(statement.split()) for statement in tables), *sorted(values)]


if __name__ == "__main__":
    print(*described(), sep="\n")
