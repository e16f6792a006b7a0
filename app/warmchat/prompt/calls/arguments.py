"""The encodings in which models write a call's arguments. Each raises ValueError for what it cannot read."""

import ast
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NoReturn

from warmchat.prompt.calls.patterns import as_regex, filled

Schema = Mapping[str, Any]

JSON_TYPES = {
    str: "string", bool: "boolean", int: "integer", float: "number", list: "array", dict: "object",
    type(None): "null",
}  # fmt: skip
PYTHON_STRING = re.compile(r"""("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')""", re.DOTALL)
CDATA = re.compile(r"<!\[CDATA\[(.*)\]\]>", re.DOTALL)
PYTHON_WORDS = {"true": "True", "false": "False", "null": "None"}


@dataclass(frozen=True)
class Json:
    """A JSON object."""

    def read(self, text: str, schema: Schema) -> Any:
        return read_json(text)

    def write(self, arguments: Mapping[str, Any]) -> str:
        return write_json(arguments)


@dataclass(frozen=True)
class Python(Json):
    """Python's keyword arguments, without the parentheses."""

    def read(self, text: str, schema: Schema) -> Any:
        """They are read as a dictionary, since a key such as `from` or `-n` is not valid Python."""
        pieces = PYTHON_STRING.split(text)
        pieces[::2] = [_in_python(re.sub(r"([\w.-]+)\s*=", r'"\1":', code)) for code in pieces[::2]]
        pieces[1::2] = [string.replace("\n", "\\n") for string in pieces[1::2]]
        return _read_python("{" + "".join(pieces) + "}")

    def write(self, arguments: Mapping[str, Any]) -> str:
        return ", ".join(f"{key}={write_json(value)}" for key, value in arguments.items())


@dataclass(frozen=True)
class Gemma(Json):
    """Like JSON, but keys are bare, and a string is raw text between two special tokens."""

    def read(self, text: str, schema: Schema) -> Any:
        pieces = text.split('<|"|>')
        pieces[::2] = [
            re.sub(r'([{,])\s*([^\s{}\[\],:"]+)\s*:', r'\1"\2":', code).replace(":None", ":null")
            for code in pieces[::2]
        ]
        pieces[1::2] = map(json.dumps, pieces[1::2])
        return read_json("".join(pieces))


@dataclass(frozen=True)
class Tagged(Json):
    """Each argument between tags. A string is raw text, and any other value is JSON."""

    pattern: str  # of one argument, with $key and $value, and perhaps $type or $is_string
    has_cdata: bool = False  # a value may be inside XML's CDATA marks

    def read(self, text: str, schema: Schema) -> Any:
        before, after = self.pattern.split("$value")
        # A line break beside the value belongs to the tag. Any other white space belongs to the value.
        opening = as_regex(before) + r"\n?" * before.endswith("\n")
        closing = r"\n?" * after.startswith("\n") + as_regex(after)
        following = as_regex(before.split("$key")[0])
        argument = re.compile(rf"\s*{opening}(?P<value>.*?){closing}\s*(?={following}|\Z)", re.DOTALL)
        found, at = {}, 0
        while text[at:].strip():
            if not (match := argument.match(text, at)):
                raise ValueError("not a tagged argument")
            said = match.groupdict()
            if re.search(opening, said["value"]):
                raise ValueError("a closing tag is missing")
            is_string = said.get("type") == "string" or said.get("is_string") == "true"
            types = {"string"} if is_string else types_of(property_of(schema, said["key"]))
            marked = self.has_cdata and CDATA.fullmatch(said["value"])
            found[said["key"]], at = _typed(marked[1] if marked else said["value"], types), match.end()
        return found

    def write(self, arguments: Mapping[str, Any]) -> str:
        return "".join(
            (value if isinstance(value, str) else write_json(value)).join(
                self.tags(key, JSON_TYPES[type(value)])
            )
            for key, value in arguments.items()
        )

    def tags(self, key: str, kind: str) -> list[str]:
        """The text before and after the value of an argument, whose JSON type is `kind`."""
        values = {"key": key, "type": kind, "is_string": write_json(kind == "string")}
        return [filled(each, **values) for each in self.pattern.split("$value")]


@dataclass(frozen=True)
class Nested(Json):
    """XML elements, nested as the value is. Each tag has a marker before it, and a list has `item` tags."""

    marker: str

    def read(self, text: str, schema: Schema) -> Any:
        before, *tags = text.split(self.marker)
        if before.strip():
            raise ValueError("not an element")
        return dict(self._elements(iter(tags), None, schema))

    def _elements(self, tags: Iterator[str], parent: str | None, schema: Schema) -> Iterator[tuple[str, Any]]:
        for tag in tags:
            name, _, text = tag.removeprefix("<").partition(">")
            if name == f"/{parent}":
                return
            is_item = name == "item" and "object" not in types_of(schema)
            own = as_schema(schema.get("items")) if is_item else property_of(schema, name)
            children, types = list(self._elements(tags, name, own)), types_of(own)
            if not children and (text.strip() or not types & {"array", "object"}):
                yield name, _typed(text, types)
            elif "object" not in types and all(key == "item" for key, _ in children):
                yield name, [value for _, value in children]
            else:
                yield name, dict(children)
        if parent is not None:
            raise ValueError("an element is not closed")


def read_json(text: str) -> Any:
    """Line breaks inside a string are accepted, since models often leave them unescaped."""
    return json.loads(text, strict=False, parse_constant=_refuse)


def write_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False)


def as_schema(value: object) -> Schema:
    return value if isinstance(value, dict) else {}


def property_of(schema: Schema, key: str) -> Schema:
    return as_schema(as_schema(schema.get("properties")).get(key))


def types_of(schema: Schema) -> set[str]:
    """The JSON types that a schema allows, or an empty set if it does not say."""
    named = schema.get("type")
    types = {each for each in (named if isinstance(named, list) else [named]) if isinstance(each, str)}
    for value in [schema["const"]] if "const" in schema else _listed(schema.get("enum")):
        types.add(JSON_TYPES[type(value)])
    for option in (*_listed(schema.get("anyOf")), *_listed(schema.get("oneOf"))):
        types |= types_of(as_schema(option))
    return types | ({"integer"} if "number" in types else set())


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _typed(text: str, types: set[str]) -> Any:
    """The value that raw text stands for. Where a string is allowed, the schema has to allow any other."""
    for read in (read_json, _read_python) if types != {"string"} else ():
        with suppress(ValueError):
            kind = JSON_TYPES.get(type(value := read(text)))
            if kind and ("string" not in types or kind in types - {"string"}):
                return value
    return text


def _in_python(code: str) -> str:
    return re.sub(r'(?<!")\b(true|false|null)\b(?!")', lambda word: PYTHON_WORDS[word[0]], code)


def _read_python(text: str) -> Any:
    try:
        return ast.literal_eval(text.strip())
    except (SyntaxError, TypeError, MemoryError) as error:
        raise ValueError("not a Python literal") from error


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")
