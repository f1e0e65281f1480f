"""Reorders the best files by embedding similarity, if the user has set an embeddings endpoint."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import fsum, hypot
from statistics import fmean, pstdev

import msgspec

from patchtrail_code.index.corpus import Corpus
from patchtrail_code.index.store import Store
from patchtrail_code.search.candidates import Candidate
from patchtrail_contracts.base import Value, digest
from patchtrail_contracts.errors import BadInput, Unavailable
from patchtrail_contracts.redaction import redact, secrets_in
from patchtrail_contracts.variables import read_variables

Embed = Callable[[Sequence[str]], Sequence[Sequence[float]]]

FILES_COMPARED = 15
_CHARACTERS = 1000
_TIMEOUT_S = 30
#: The product of two longer vectors may not fit a float.
_LONGEST = 1e100


class EmbeddingsVariables(Value):
    url: str = ""
    model: str = ""
    key: str = ""


class _Embedding(msgspec.Struct):
    index: int
    embedding: list[float]


class _Reply(msgspec.Struct):
    data: list[_Embedding]


@dataclass(frozen=True)
class Endpoint:
    """Any server with OpenAI's `POST /embeddings`. Its vectors are cached by text."""

    url: str
    model: str
    store: Store
    key: str = field(default="", repr=False)

    @classmethod
    def from_environment(cls, store: Store) -> "Endpoint | None":
        given = read_variables(EmbeddingsVariables, os.environ, "PATCHTRAIL_EMBEDDINGS_")
        url, model = given.url, given.model
        if not url:
            return None
        if not url.startswith(("http://", "https://")) or not model:
            raise BadInput(
                "The embeddings endpoint is not fully named; set PATCHTRAIL_EMBEDDINGS_URL to an http or https base "
                "URL and PATCHTRAIL_EMBEDDINGS_MODEL to its model, or unset both."
            )
        return cls(f"{url.rstrip('/')}/embeddings", model, store, given.key)

    def __call__(self, texts: Sequence[str]) -> list[list[float]]:
        keys = {text: f"vector {digest(f'{self.url} {self.model} {text}'.encode(errors='replace'))}" for text in texts}
        vectors = {text: self.store.recall(key) or b"" for text, key in keys.items()}
        if missing := [text for text, vector in vectors.items() if not vector]:
            for text, vector in zip(missing, self._request(missing), strict=True):
                vectors[text] = msgspec.msgpack.encode(vector)
                self.store.remember(keys[text], vectors[text])
        return [msgspec.msgpack.decode(vectors[text]) for text in texts]

    def _request(self, texts: Sequence[str]) -> list[list[float]]:
        # This import costs a tenth of a warm search, and most searches have no endpoint.
        from patchtrail_runtime.http_client import RequestFailed, http_request

        secrets = secrets_in(os.environ)
        body = msgspec.json.encode({"model": self.model, "input": [redact(text, secrets) for text in texts]})
        try:
            with http_request("POST", self.url, body, token=self.key, timeout_s=_TIMEOUT_S) as response:
                reply = msgspec.json.decode(response.read(), type=_Reply)
        except (RequestFailed, ValueError) as error:
            raise Unavailable(redact(str(error), secrets)) from None
        if len(reply.data) != len(texts):
            raise Unavailable(f"{len(reply.data)} vectors came back for {len(texts)} texts")
        vectors = [each.embedding for each in sorted(reply.data, key=lambda each: each.index)]
        if not all(len(vector) == len(vectors[0]) > 0 and hypot(*vector) < _LONGEST for vector in vectors):
            raise Unavailable("its vectors are empty, of several sizes or out of range")
        return vectors


def compare(corpus: Corpus, issue: str, ranked: Sequence[Candidate], embed: Embed) -> None:
    """Gives the best files a signal: how near their closest passage is to the issue, in standard deviations."""
    if len(best := ranked[:FILES_COMPARED]) < 2:
        return
    question, *answers = embed([issue[:_CHARACTERS], *(excerpt(corpus, candidate) for candidate in best)])
    nearness = [_cosine(question, answer) for answer in answers]
    mean, spread = fmean(nearness), pstdev(nearness) or 1
    for candidate, value in zip(best, nearness, strict=True):
        candidate.signals["meaning"] = (value - mean) / spread
        if value - mean > spread:
            candidate.evidence["meaning"] = "close to the issue in meaning"


def excerpt(corpus: Corpus, candidate: Candidate) -> str:
    lines, name = corpus.read(candidate.path).split(b"\n"), ""
    if candidate.passages:
        symbol = max(candidate.passages, key=lambda each: each.signals["words"] + each.signals["cover"]).symbol
        lines, name = lines[symbol.start - 1 : symbol.end], symbol.name
    code = " ".join(b" ".join(lines[:200]).decode(errors="replace").split())
    return f"{candidate.path} {name}\n{code}"[:_CHARACTERS]


def _cosine(one: Sequence[float], other: Sequence[float]) -> float:
    return fsum(a * b for a, b in zip(one, other, strict=False)) / (hypot(*one) * hypot(*other) or 1)
