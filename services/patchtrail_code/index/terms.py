"""Text as search terms. An identifier counts whole and in parts; Chinese and Japanese count in pairs of characters."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain

_SEPARATORS = bytes(byte if byte > 127 or chr(byte).isalnum() or byte == 95 else 32 for byte in range(256))
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]+|[^\W{_UNSPACED}]+")
# A digit and a letter can be a word, as in 3D.
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|(?<!\d)\d[A-Za-z](?![a-z\d])")
_SUFFIX = re.compile(
    r"(?<=...)(?:i[sz]ations?|i[sz](?:e[ds]?|ers?|ing)|ations?|at(?:e[ds]?|ing|ors?)|ions?|ors?|"
    r"ings?|ers?|ed|ly|ies|ied|es|(?<!s)s|e|ys?)$"
)
_STOP_TEXT = """a about after all also am an and any are as at be because been being but by can could did do does doing
for from had has have he here how i if in into is it its just may me might my no not of on or our should so some such
than that the their them then there these they this those to too us very was we were what when where which while who
why will with would you your def self"""
STOP_WORDS = frozenset(_STOP_TEXT.split())


def tokens(content: bytes) -> list[bytes]:
    return content.translate(_SEPARATORS).split()


def stem(word: str) -> str:
    root = _SUFFIX.sub("", word)
    return root[:-1] if len(root) > 3 and root[-1] == root[-2] else root


@lru_cache(maxsize=1 << 17)
def _part_terms(part: str) -> tuple[str, ...]:
    word = part.lower()
    return () if len(word) < 2 or word in STOP_WORDS else (stem(word),)


@lru_cache(maxsize=1 << 17)
def terms_of(token: bytes) -> tuple[str, ...]:
    word = token.decode(errors="replace")
    if not word.isascii():
        return tuple(_non_ascii_terms(word))
    if len(word) > 80 or (word[:1].isdigit() and not _PART.fullmatch(word)):
        return ()
    parts = _PART.findall(word)
    terms = sum(map(_part_terms, parts), ())
    return (
        terms if parts == [word] else (*terms, stem(word.lower().replace("_", "")) if len(parts) > 1 else word.lower())
    )


def _non_ascii_terms(run: str) -> Iterator[str]:
    for word in _WORD.findall(run):
        if word.isascii():
            yield from terms_of(word.encode())
        elif "\u3040" <= word[0] <= "\u9fff":
            yield from (word[start : start + 2] for start in range(max(1, len(word) - 1)))
        else:
            yield word.lower()


def terms(content: bytes | str) -> Iterator[str]:
    data = content.encode(errors="replace") if isinstance(content, str) else content
    return chain.from_iterable(map(terms_of, tokens(data)))


def whole(name: str) -> str:
    """The term of a name as one word, the same for `price-table`, `price_table` and `PriceTable`."""
    return "".join(terms_of(name.replace("-", "_").encode(errors="replace"))[-1:])


def parts(name: str) -> frozenset[str]:
    """The terms of the words that make up a name or a path."""
    return frozenset(terms(" ".join(_PART.findall(name))))


def count_terms(content: bytes | str) -> Counter[str]:
    return Counter(terms(content))


def mention(name: str) -> str:
    """The term of a file of code that holds exactly this identifier."""
    return f"={name}"


def defines(name: str) -> str:
    """The term of a source file that defines this bare or qualified name."""
    return f"!{name}"


def in_names(term: str) -> str:
    """The term of a source file that has `term` in the names it defines."""
    return f"~{term}"


#: The term of a source file that holds its own tests.
HOLDS_TESTS = "#tests"
