"""Prompt caches, by each vendor's documented rules. A prompt is a list of blocks, and a token is four characters."""

import hashlib
import itertools
import time
from typing import NamedTuple


class Block(NamedTuple):
    role: str
    #: tool, text, image, reasoning, call or result. Reasoning has its signature as its `id`.
    kind: str
    text: str
    id: str = ""
    name: str = ""
    #: Whether the request asks for a cache breakpoint after it.
    marked: bool = False

    @property
    def tokens(self):
        return 500 if self.kind == "image" else len(self.text) // 4 + 1


def prefix_hashes(blocks, seed=""):
    def extended(before, block):
        return hashlib.sha256(repr((before, block[:5])).encode()).hexdigest()

    return list(itertools.accumulate(blocks, extended, initial=seed))[1:]


class PrefixCache:
    """Keeps every prefix by itself, as Gemini, vLLM and llama.cpp do."""

    charges_for_writes = False

    def __init__(self, shortest, lifetime_s):
        self.shortest, self.lifetime_s = shortest, lifetime_s
        self._expiry = {}

    def looked_up(self, blocks):
        return range(len(blocks))

    def written(self, blocks):
        return range(len(blocks))

    def use(self, blocks, key):
        """The tokens that are read from the cache, and those that are charged as written to it."""
        now, hashes = time.monotonic(), prefix_hashes(blocks, key)
        lengths = list(itertools.accumulate(block.tokens for block in blocks))
        hits = [end for end in self.looked_up(blocks) if self._expiry.get(hashes[end], 0) > now]
        kept = [end for end in self.written(blocks) if lengths[end] >= self.shortest]
        self._expiry |= {hashes[end]: now + self.lifetime_s for end in [*kept, *sorted(hits)[-1:]]}
        read, longest = (max((lengths[end] for end in ends), default=0) for ends in (hits, kept))
        return read, max(longest - read, 0) if self.charges_for_writes else 0


def marks(blocks):
    return [end for end, block in enumerate(blocks) if block.marked]


class ClaudeCache(PrefixCache):
    """Writes only at breakpoints, and looks for an earlier write in the twenty blocks up to each."""

    charges_for_writes = True

    def __init__(self):
        super().__init__(512, 5 * 60)

    def looked_up(self, blocks):
        return [end for mark in marks(blocks) for end in range(max(mark - 19, 0), mark + 1)]

    def written(self, blocks):
        return marks(blocks)


class GptCache(PrefixCache):
    """From GPT-5.6 on: writes at the request's end and its last three breakpoints, and reads only at such places."""

    charges_for_writes = True

    def __init__(self):
        super().__init__(1024, 30 * 60)

    def looked_up(self, blocks):
        pairs = enumerate(itertools.pairwise(blocks))
        earlier_ends = [end for end, (block, after) in pairs if block.role != "assistant" == after.role]
        return sorted({*marks(blocks), *earlier_ends, len(blocks) - 1})[-80:]

    def written(self, blocks):
        return [*marks(blocks)[-3:], len(blocks) - 1]
