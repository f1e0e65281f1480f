import msgspec
import pytest

from patchtrail_contracts.base import Packed, UnknownFormat, Versioned, unpack


class Sample(Versioned):
    VERSION = 3

    seconds: float
    tags: tuple[str, ...]

    @classmethod
    def upcast(cls, version, fields):
        if version == 1:
            return {"seconds": fields["milliseconds"] / 1000, "tag": fields["tag"]}
        return {"seconds": fields["seconds"], "tags": [fields["tag"]]}


def stored(kind, version, **fields):
    return Packed(kind, version, msgspec.Raw(msgspec.json.encode(fields)))


def test_an_old_version_is_upcast_step_by_step():
    assert unpack(stored("Sample", 1, milliseconds=1500, tag="a")) == Sample(1.5, ("a",))
    assert unpack(stored("Sample", 2, seconds=2, tag="b")) == Sample(2, ("b",))


@pytest.mark.parametrize("packed", [stored("Sample", 4), stored("NotInventedYet", 1)])
def test_a_newer_format_is_refused_by_name(packed):
    with pytest.raises(UnknownFormat, match=f"{packed.type} .* newer"):
        unpack(packed)
