"""What a reader sees of Markdown once a forge has rendered it.

The text keeps its Markdown, because `__init__` and indentation mean something to a model. A CommonMark parser says
which parts are raw HTML, link definitions and the like; an HTML parser then says what shows of the whole, since a
comment or a tag that one block leaves open hides the blocks after it.
"""

import re
from collections.abc import Iterator, Sequence
from html import escape
from html.parser import HTMLParser
from itertools import takewhile

from markdown_it import MarkdownIt
from markdown_it.token import Token

# Without these rules, emphasis, line breaks and escapes stay as they were typed.
_PARSER = MarkdownIt("commonmark").enable("table").disable(["emphasis", "newline", "text_join"])
# A forge renders a link of any scheme as a link or as its text, never as its source.
_PARSER.validateLink = lambda url: True  # type: ignore[method-assign]
_QUOTE_AND_LIST_MARKS = re.compile(r"(?:[ \t]*(?:>|[-+*](?= |$)|\d{1,9}[.)](?= |$)))*[ \t]*")
_FOOTNOTE = re.compile(r"\[\^([^\]\s]{1,100})\](:?)")
# A forge drops these as tags, but `List<String>`, `in <module>` and `/home/<name>` are typed to be read.
_PLACEHOLDER = re.compile(r"<(?!br>|hr>|[Pp]>|li>)([A-Za-z][a-z0-9]{0,15}(?:[A-Z][a-z]{1,15})?)>")
_VOID = ("area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr")
_NEVER_SHOWN = ("script", "style", "template", "noscript", "noembed", "noframes", "iframe", "object", "title", "rp")
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden|(?:font-size|opacity)\s*:\s*0(?![.\d])", re.I)
_ADDRESS = re.compile(r"[^\s<>]{1,2000}")
_PICTURE_ADDRESS = re.compile(r"\.(?:png|jpe?g|gif|webp)(?:[?#]|$)|/user-attachments/assets/", re.IGNORECASE)
_BARE_URL = re.compile(r"https?://[^\s<>()\[\]\"'`]{1,2000}(?<![.,;:!?])")


def as_rendered(text: str) -> tuple[str, list[str]]:
    """The text that shows, and the addresses of the pictures that it shows or links to, in order."""
    reader = _Reader()
    # The parser is never closed, so that whatever is left open stays hidden, as in a browser.
    reader.feed("".join(_blocks(text)) + "<p>")
    return "".join(reader.text), list(dict.fromkeys(reader.pictures))


def _blocks(text: str) -> Iterator[str]:
    """The document as HTML: its raw HTML as it is, and the source of all else as text."""
    lines, tokens, done = text.split("\n"), _PARSER.parse(text), 0
    cited = {found[1] for found in _FOOTNOTE.finditer(text) if not found[2]}
    closed = set(re.findall(r"</(\w+)", text.lower()))
    for number, token in enumerate(tokens):
        is_leaf = token.type in ("inline", "fence", "code_block", "html_block", "hr", "tr_open")
        if not (is_leaf and token.map) or token.map[0] < done:
            continue
        first, end = token.map
        # What lies between blocks is blank, the rule under a heading, or a link's definition, which never shows.
        yield from (f"{escape(line)}\n" for line in lines[done:first] if not line.strip(" \t>|:=-"))
        source, done = "\n".join(lines[first:end]), end
        marks = found[0] if (found := _QUOTE_AND_LIST_MARKS.match(source)) else ""
        # The parser takes the marks off every line, and a quote's must come back: a quoted mention asks for nothing.
        is_nested = token.level > (token.type == "inline")
        marks, new_line = escape(marks), "\n" + escape(re.sub(r"[^>\t]", " ", marks) if is_nested else "")
        if token.type == "html_block":
            yield marks + _raw(token.content).lstrip(" ").removesuffix("\n").replace("\n", new_line) + "\n"
        elif token.type == "tr_open":
            # Cells beyond the header's are not among the tokens.
            row = takewhile(lambda it: it.type != "tr_close", (tokens[at] for at in range(number, len(tokens))))
            cells = [_inline(cell.children or (), closed) for cell in row if cell.type == "inline"]
            yield f"<p>| {' | '.join(cells)} |\n"
        elif token.type == "fence":
            # Only the first word after the fence is used, to choose the colours.
            opening = lines[first].partition(token.markup)[0] + token.markup + "".join(token.info.split()[:1])[:30]
            yield "<p><code>" + escape("\n".join([opening, *lines[first + 1 : end]])) + "</code>\n"
        elif token.type != "inline":
            yield f"<p><code>{escape(source)}</code>\n"
        elif (note := _FOOTNOTE.match(token.content)) and note[2] and note[1] not in cited:
            continue
        else:
            heading = tokens[number - 1].markup
            words = _inline(token.children or (), closed).replace("\n", new_line)
            yield f"<p>{marks}{heading + ' ' if heading.startswith('#') else ''}{words}\n"


def _inline(tokens: Sequence[Token], closed: set[str]) -> str:
    """`closed` are the names of the elements that have an end tag somewhere, and so are meant as HTML."""
    follows_a_tag = False
    parts: list[str] = []
    link, opened_at = Token("link_open", "a", 1), 0
    for token in tokens:
        match token.type:
            case "html_inline":
                word = _PLACEHOLDER.fullmatch(token.content)
                # A row of them could spell a hidden sentence.
                is_placeholder = word and word[1].lower() not in closed and not follows_a_tag
                parts.append(escape(token.content) if is_placeholder else _raw(token.content))
            case "code_inline":
                padding = " " if token.content != token.content.strip("`") else ""
                parts.append(f"<code>{escape(token.markup + padding + token.content + padding + token.markup)}</code>")
            case "image":
                parts.append(f'<img src="{escape(str(token.attrs["src"]))}">')
            case "link_open":
                link, opened_at = token, len(parts)
            case "link_close" if link.markup != "autolink":
                parts[opened_at:] = [f'<a href="{escape(str(link.attrs["href"]))}">', *parts[opened_at:], "</a>"]
            case "text_special" if token.info == "escape":
                parts.append(escape(token.markup))
            case "hardbreak":
                parts.append("\\\n")
            case _:
                parts.append(escape(token.content))
        follows_a_tag = token.type == "html_inline" or (follows_a_tag and not token.content.strip())
    return "".join(parts)


def _raw(html: str) -> str:
    """Older releases of Python's parser end comments and `<![` sections elsewhere than a browser does."""
    html = re.sub(r"<!---?>", "", html).replace("<![", "<! [").replace("--!>", "-->")
    return re.sub(r"(--\s+)>", r"\1&gt;", html)


class _Reader(HTMLParser):
    """Gathers text, and of all attributes only the addresses of links and pictures."""

    def __init__(self) -> None:
        super().__init__()
        self.text: list[str] = []
        self.pictures: list[str] = []
        #: The element that hides its content, and how many of that name are open.
        self._hiding, self._depth = "", 0
        #: The open link's address, and where its text starts.
        self._link: tuple[str, int] | None = None
        self._in_code = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: (value or "").strip() for name, value in reversed(attrs)}
        if self._depth:
            self._depth += tag == self._hiding
        elif tag in _NEVER_SHOWN or "hidden" in given or _HIDING_STYLE.search(given.get("style", "")):
            self._hiding, self._depth = tag, int(tag not in _VOID)
        elif tag == "img" and (address := given.get("src", "").replace(" ", "%20")):
            address = address if _ADDRESS.fullmatch(address) and not address.startswith("data:") else "embedded"
            self.text.append(f"![]({address})")
            self.pictures.append(address)
        elif tag == "a":
            self._link = given.get("href", ""), len(self.text)
        elif tag in ("br", "td", "th"):
            self.text.append("\n" if tag == "br" else " ")
        self._in_code = tag == "code"

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.handle_starttag(tag, attrs)  # In HTML, the slash closes nothing.

    def handle_endtag(self, tag: str) -> None:
        self._in_code = False
        if self._depth:
            self._depth -= tag == self._hiding
        elif tag == "a" and self._link:
            (address, start), self._link = self._link, None
            label = "".join(self.text[start:])
            # The address shows on hovering over the text. With no text, or with words in its place, it only hides them.
            is_address = _ADDRESS.fullmatch(address) and ("%20" not in address or _PICTURE_ADDRESS.search(address))
            if is_address and any(map(str.isalnum, label)):
                self.text[start:] = [f"[{label}]({address})"]
                if _PICTURE_ADDRESS.search(address) and not label.startswith("!["):
                    self.pictures.append(address)

    def handle_data(self, data: str) -> None:
        if not self._depth:
            self.text.append(data)
            if not self._in_code:
                self.pictures += filter(_PICTURE_ADDRESS.search, _BARE_URL.findall(data))
