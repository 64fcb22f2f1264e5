"""Reads the arrays of structs in which libpfm4 keeps its events."""

import ast
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field

from debian import Package

TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|[{},]|[^"{},]+')


@dataclass
class Struct:
    """A C initialiser. Its fields are expressions, or further initialisers."""

    fields: dict[str, str] = field(default_factory=dict)
    nested: dict[str, "Struct"] = field(default_factory=dict)
    items: list["Struct"] = field(default_factory=list)

    def text(self, name: str) -> str:
        return self.fields.get(name, "").strip('"')

    def words(self, name: str) -> set[str]:
        """The constants that the field ORs together."""
        return set(re.findall(r"\w+", self.fields.get(name, "")))

    def number(self, name: str, **constants: int) -> int:
        expression = re.sub(r"(?i)(?<=[0-9a-f])(ull|ul|u)\b", "", self.fields.get(name, "0"))
        return _value(ast.parse(" ".join(expression.split()), mode="eval").body, constants)


def _value(node: ast.expr, constants: dict[str, int]) -> int:
    match node:
        case ast.Constant(int(value)):
            return value
        case ast.Name(name):
            return constants[name]
        case ast.BinOp(left, ast.BitOr(), right):
            return _value(left, constants) | _value(right, constants)
        case ast.BinOp(left, ast.LShift(), right):
            return _value(left, constants) << _value(right, constants)
        case ast.BinOp(left, ast.Add(), right):
            return _value(left, constants) + _value(right, constants)
    raise ValueError(f"cannot evaluate {ast.unparse(node)}")


def arrays(libpfm4: Package, header: str) -> dict[str, list[Struct]]:
    """The arrays of one header under lib/events, by name."""
    command = ["cc", "-E", "-P", "-x", "c", str(libpfm4.path / "lib/events" / header)]
    source = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    starts = re.finditer(r"(\w+)\s*\[\]\s*=\s*\{", source)
    return {
        start[1]: _initialiser(token[0] for token in TOKEN.finditer(source, start.end())).items
        for start in starts
    }


def _initialiser(tokens: Iterator[str]) -> Struct:
    """Reads up to the brace that closes the initialiser."""
    struct, pending = Struct(), ""
    for token in tokens:
        if token not in ("{", "}", ","):
            pending += token
            continue
        name, _, value = (part.strip(" \t\n.") for part in pending.partition("="))
        pending = ""
        if token == "{" and name:
            struct.nested[name] = _initialiser(tokens)
        elif token == "{":
            struct.items.append(_initialiser(tokens))
        elif value:
            struct.fields[name] = value
        if token == "}":
            break
    return struct
