"""The language of `verify rule`. A rule is parsed into a tree, and is never run as code."""

from dataclasses import dataclass
from functools import cache
from typing import Any, Generic, Literal, TypeVar

import pyparsing as pp

from lutsmith.errors import InputError
from lutsmith.model import limits

Leaf = TypeVar("Leaf")

_LONGEST = 20_000
_SPELLINGS = str.maketrans({"“": '"', "”": '"', "‘": "'", "’": "'", "\N{NO-BREAK SPACE}": " "})  # noqa: RUF001
_OPERATORS = {"=": "==", "≤": "<=", "≥": ">=", "≠": "!="}


@dataclass(frozen=True)
class Test:
    """`name operator word`. The operator "missing" has no word. A `quoted` name is a column, even if it is `label`."""

    name: str
    quoted: bool
    operator: str
    word: str = ""


@dataclass(frozen=True, eq=False)
class Node(Generic[Leaf]):
    operator: Literal["not", "and", "or", "implies"]
    parts: tuple["Node[Leaf] | Leaf", ...]


def parse(text: str) -> Node[Test] | Test:
    limits.check("characters in a rule", len(text), _LONGEST)
    try:
        return _grammar().parse_string(text if '"' in text else text.translate(_SPELLINGS), parse_all=True)[0]
    except pp.ParseBaseException as error:
        place = f"at {text[error.loc : error.loc + 20]!r}" if text[error.loc :].strip() else "at its end"
        raise InputError(
            f"the rule does not parse {place} (character {error.loc + 1}): {error.msg}. "
            'A rule reads like: age < 18 implies label != "approve"'
        ) from None
    except RecursionError:
        raise InputError("the rule does not parse: it is nested too deeply") from None


@cache
def _grammar() -> pp.ParserElement:
    words = {word: pp.CaselessKeyword(word).suppress() for word in ("not", "and", "or", "implies", "in", "is")}
    bare = ~pp.MatchFirst(words.values()) + pp.Regex(r"[\w.+:-]+")
    quoted = pp.MatchFirst(
        pp.QuotedString(mark, esc_quote=2 * mark, multiline=True, convert_whitespace_escapes=False) for mark in "\"'`"
    )
    name = (quoted("quoted") | bare).set_name("a column or label")
    value = (quoted | bare).set_name("a value")
    operator = pp.one_of("< <= > >= == != = ≤ ≥ ≠").set_name("a comparison")
    negation = pp.Optional(pp.CaselessKeyword("not")("negated"))
    listed = pp.one_of("( [").suppress() - pp.DelimitedList(value) - pp.one_of(") ]").suppress()
    predicate = (
        operator("operator") - pp.Group(value)("words")
        | words["is"] - negation - pp.CaselessKeyword("missing")
        | negation + words["in"] - pp.Group(listed)("words")
    ).set_name('a comparison, "in" or "is missing"')

    def test(found: pp.ParseResults) -> Any:
        operator = found.get("operator", "==" if "words" in found else "missing")
        tests = [
            Test(found[0], "quoted" in found, _OPERATORS.get(operator, operator), word)
            for word in found.get("words", [""])
        ]
        either = Node("or", tuple(tests))
        return Node("not", (either,)) if "negated" in found else either

    def joined(operator: Any) -> Any:
        return lambda found: Node(operator, tuple(found)) if len(found) > 1 else found[0]

    rule, factor = pp.Forward(), pp.Forward()
    factor <<= (
        (words["not"] - factor).set_parse_action(lambda found: Node("not", (found[0],)))
        | pp.Suppress("(") - rule - pp.Suppress(")")
        | (name - predicate).set_parse_action(test)
    ).set_name("a test, such as age < 18")
    both = (factor + (words["and"] - factor)[...]).set_parse_action(joined("and"))
    either = (both + (words["or"] - both)[...]).set_parse_action(joined("or"))
    rule <<= (either + pp.Optional(words["implies"] - rule)).set_parse_action(joined("implies"))
    return rule.parse_with_tabs()
