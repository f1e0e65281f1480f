"""Extracts terms, names, paths and stack frames from an issue's text."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from math import log
from typing import NamedTuple

from patchtrail_code.index import terms as words
from patchtrail_code.languages import MESSAGES
from patchtrail_code.languages.conventions import FRAME_PATH, FrameFormat
from patchtrail_code.search.stopwords import COMMON_TERMS

#: Of a longer issue, such as one with a pasted log, the start and the end are read.
MAX_CHARACTERS = 40_000
_MAX_TERMS = 300
_MAX_NAMES = 200
_MAX_PHRASES = 120
_PHRASE_WORDS = 4

_COMMENT = re.compile(r"<!--.{0,2000}?-->", re.DOTALL)
# What an issue template adds: headings, check boxes, and lists of installed versions.
_TEMPLATE_LINE = re.compile(
    r"^(#{2,6} .*|(\*\*|__)[^*_\n]{1,80}(\*\*|__):? *|[-*] \[[ xX]\].*"
    r"|[-* ]{0,12}[\w .-]{1,30}(: {1,20}|==| {2,30})(v?\d+\.\d\S{0,30}|None) *)$",
    re.MULTILINE,
)
# What every stack trace or form says, and the folders above an installed package.
_BOILERPLATE = re.compile(
    rf"{MESSAGES.trace_boilerplate}|_No response_"
    r"|(?<!\S)\S{0,300}/(site-packages|dist-packages|node_modules)/"
)
_IMAGE = re.compile(r"!\[[^\]\n]{0,200}\]\([^)\s]{0,500}\)|<img\b[^>]{0,500}>")
_URL = re.compile(r"https?://[^\s)>\]]+")
# These look like paths, and are a file of the reporter's playground and the name of the runtime.
_NO_PATH = re.compile(r"[?&]file=[^\s)>\]]*|(?<![\w./-])Node\.js\b")
_FENCE = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_CODE_LINE = re.compile(r"^(\t| {2,}|>>>|\.\.\.|In \[|\$ |(from|import) \w|[\w.]+ ?[=(]).*", re.MULTILINE)
_QUOTED = re.compile(r"`([^`\n]{1,200})`")
_NAME = re.compile(r"(?<![A-Za-z0-9_])[A-Za-z_]\w*(?:(?:\.|::|#)[A-Za-z_]\w*)*\(?", re.ASCII)
_TWO_WORDS = re.compile(r"\b([A-Za-z]{3,20})[ -](?=([A-Za-z]{3,20})\b)")
_HYPHENATED = re.compile(r"(?<![\w-])[A-Za-z][A-Za-z\d]{0,20}(?:-[A-Za-z\d]{1,20}){1,8}\b")
_CODE_LIKE = re.compile(r"[_.(]|.[A-Z]")
_PATH = re.compile(r"(?<![\w./@-])[\w./@-]{1,300}\.[A-Za-z]\w{0,5}\b(?:#L(\d{1,7}))?", re.ASCII)
_IMPORT = re.compile(r"\bfrom ([\w.]{1,200}) import \(?([\w, ]{1,300})")
#: Most languages print `path:line`, perhaps after `at function (`.
_USUAL_FRAME = FrameFormat(
    rf"(?:\bat (?:\S{{0,200}}\.)?(?P<function>\w+) ?\(\S{{0,40}}?|(?<![\w./@-])){FRAME_PATH}:(?P<line>\d{{1,7}})", False
)
_FRAMES = [
    (re.compile(each.pattern, re.MULTILINE), each.is_innermost_last) for each in (*MESSAGES.stack_frames, _USUAL_FRAME)
]


class Frame(NamedTuple):
    """`depth` is 0 where the error was raised."""

    path: str
    line: int
    function: str
    depth: int


@dataclass(frozen=True)
class Clues:
    title: str
    #: The text without its code.
    prose: str
    #: Weighted terms of the whole text, of the title, and of the sentences alone.
    terms: dict[str, float]
    title_terms: dict[str, float]
    prose_terms: dict[str, float]
    #: Identifiers and dotted names, weighted by how plainly they are code.
    names: dict[str, float]
    title_names: dict[str, float]
    #: Paths, each with the line it points at or 0.
    paths: dict[str, int]
    #: Words joined by hyphens, as rules, plug-ins and components are named.
    hyphenated: frozenset[str]
    frames: list[Frame]
    #: Runs of words that may be copied from the code: messages and source lines.
    phrases: list[tuple[bytes, ...]]
    #: Terms that stand side by side, weighted.
    pairs: dict[tuple[str, str], float]
    has_images: bool
    #: A word of the issue for each term.
    spellings: dict[str, str]

    @cached_property
    def combined_terms(self) -> dict[str, float]:
        """The three sets of terms as one, in which the title counts most and pasted code least."""
        return {
            term: 0.4 * weight + 0.6 * self.prose_terms.get(term, 0) + 1.5 * self.title_terms.get(term, 0)
            for term, weight in self.terms.items()
        }

    @property
    def function_names(self) -> list[str]:
        """The functions of the innermost frames, outer ones first, and then the names that are written as code."""
        framed = [frame.function for frame in sorted(self.frames, key=lambda frame: -frame.depth) if frame.function]
        written = [name for name, weight in self.names.items() if weight >= 0.5]
        return list(dict.fromkeys(framed[-4:] + written[:20]))


def read_clues(issue: str, extra_terms: Sequence[str] = ()) -> Clues:
    if len(issue) > MAX_CHARACTERS:
        issue = f"{issue[: MAX_CHARACTERS // 2]}\n{issue[-MAX_CHARACTERS // 2 :]}"
    shown = _COMMENT.sub("", issue.replace("\r", "").replace("\\", "/")).strip()
    first, _, body = _IMAGE.sub("", shown).partition("\n")
    linked = "\n".join([first, _TEMPLATE_LINE.sub(lambda line: " ".join(_QUOTED.findall(line[0])), body), *extra_terms])
    text = _URL.sub(lambda url: " ".join(url[0].split("/")[3:][-2:]), _BOILERPLATE.sub(" ", linked))
    title = " ".join([text.partition("\n")[0][:300], *extra_terms])
    prose = _CODE_LINE.sub("", _FENCE.sub("", text))
    frames = _frames(linked)
    framed = {frame.path for frame in frames}
    paths = {found[0].partition("#")[0]: int(found[1] or 0) for found in _PATH.finditer(_NO_PATH.sub("", linked))}
    return Clues(
        title=title,
        prose=prose,
        terms=_weighted(text),
        title_terms=_weighted(title),
        prose_terms=_weighted(prose),
        names=_names(text, prose),
        title_names=_names(title, title),
        paths={path: line for path, line in paths.items() if path not in framed},
        hyphenated=frozenset(_HYPHENATED.findall(text)),
        frames=frames,
        phrases=list(dict.fromkeys(_phrases(_URL.sub("", linked))))[:_MAX_PHRASES],
        pairs=dict.fromkeys(pairwise(words.terms(text)), 0.3)
        | dict.fromkeys(pairwise(words.terms(prose)), 0.6)
        | dict.fromkeys(pairwise(words.terms(title)), 2.0),
        has_images=bool(_IMAGE.search(shown)),
        spellings={term: word for word in reversed(re.findall(r"\w+", text, re.ASCII)) for term in words.terms(word)},
    )


def _weighted(text: str) -> dict[str, float]:
    counts = words.count_terms(text).most_common(_MAX_TERMS)
    weights = {term: (1 + log(count)) * (0.2 if term in COMMON_TERMS else 1) for term, count in counts}
    # People write "foreign key" for ForeignKey.
    joined = Counter(words.stem((first + second).lower()) for first, second in _TWO_WORDS.findall(text))
    joined |= Counter(map(words.whole, _HYPHENATED.findall(text)))
    return {term: (1 + log(count)) * 0.4 for term, count in joined.most_common(_MAX_TERMS // 3)} | weights


def _names(text: str, prose: str) -> dict[str, float]:
    quoted = " ".join(_QUOTED.findall(prose))
    in_quotes, in_prose = set(_NAME.findall(quoted)), set(_NAME.findall(prose))
    names: Counter[str] = Counter()
    weights: dict[str, float] = {}
    for written in _NAME.findall(text):
        name = re.sub(r"::|#", ".", written.rstrip("("))
        if written in in_quotes or _CODE_LIKE.search(written):
            weight = 1.0 if written in in_prose else 0.5
        else:
            weight = 0.4 if name[0].isupper() else 0.2
        if name.lower() not in words.STOP_WORDS and len(name) > 1:
            names[name] += 1
            if weight == 1 and name[0].isupper() and name.endswith("s"):
                weights.setdefault(name[:-1], weight)
            weights[name] = max(weight, weights.get(name, 0))
    for module, imported in _IMPORT.findall(text):
        weights |= {f"{module}.{name.split()[0]}": 0.5 for name in imported.split(",") if name.strip()}
    scored = {name: weight * (1 + log(names[name] or 1) / 2) for name, weight in weights.items()}
    return dict(sorted(scored.items(), key=lambda item: -item[1])[:_MAX_NAMES])


def _frames(text: str) -> list[Frame]:
    frames: dict[tuple[str, int], Frame] = {}
    for pattern, innermost_last in _FRAMES:
        found = list(pattern.finditer(text))
        for depth, match in enumerate(reversed(found) if innermost_last else found):
            frame = Frame(match["path"], int(match["line"] or 0), match["function"] or "", depth)
            frames.setdefault((frame.path, frame.line or -depth), frame)
    return list(frames.values())[:100]


def _phrases(text: str) -> Iterator[tuple[bytes, ...]]:
    lines = text.splitlines()
    # A message is worth more than a line of a stack trace, and there is room for only so many.
    for line in sorted(lines, key=lambda line: not re.search(r"Error|Exception|Warning|panic|[\"'`]", line)):
        if not line.lstrip().startswith(("File ", "at ")):
            tokens = words.tokens(line.encode(errors="replace"))
            if len(tokens) >= _PHRASE_WORDS - 1:
                yield tuple(tokens[:60])


def shingles(tokens: Sequence[bytes]) -> Iterator[tuple[bytes, ...]]:
    return zip(*(tokens[start:] for start in range(_PHRASE_WORDS)), strict=False)
