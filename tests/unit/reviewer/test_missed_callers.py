"""A caller that the patch brings up to date is never called missed, whatever else its file calls by that name."""

import pytest

from patchtrail_code import CodeIndex
from patchtrail_contracts.base import Blob
from patchtrail_contracts.test_results import TestReport
from patchtrail_contracts.workspace import FileChange, FileVersion
from patchtrail_services.reviewer.change import Change, EditedFile
from patchtrail_services.reviewer.rules.public_api import missed_callers
from patchtrail_services.reviewer.source import Source
from tests.support.repos import write_files

STORE = """class Store:
    def get(self, key):
        return key


def register(cls):
    return cls


def total(prices):
    return sum(prices)
"""
SHOP = """import os

from store import Store, register, total


class Shop(Store):
    def price(self):
        return Store.get(self, "price")


def open_shop():
    store = Store()
    register(Shop)
    name = store.get("name")
    return name, os.environ.get("HOME")


def bill(prices):
    return total(prices)
"""
GET = {"get(self, key)": "get(self, key, default)"}
ON_THE_CLASS, ON_AN_OBJECT = {'"price")': '"price", 0)'}, {'"name")': '"name", "")'}
REGISTER = {"register(cls)": "register(cls, name)"}


def edited(path, old, replacements):
    new = old
    for search, replacement in replacements.items():
        assert new.count(search) == 1
        new = new.replace(search, replacement)
    contents = old.encode(), new.encode()
    change = FileChange(path, *(FileVersion(Blob.of(content)) for content in contents))
    return EditedFile(change, *(Source(path, content) for content in contents))


@pytest.mark.parametrize(
    ("in_store", "in_shop", "missed"),
    [
        (GET, ON_THE_CLASS | ON_AN_OBJECT, None),
        (GET, ON_THE_CLASS, 14),
        (GET, ON_AN_OBJECT, 8),
        (REGISTER, {"register(Shop)": 'register(Shop, "shop")'}, None),
        (REGISTER, {}, 13),
        ({"total(prices)": "total(prices, tax)"}, {"total(prices)": "total(price for price in prices)"}, 19),
    ],
)
def test_only_a_call_that_no_longer_fits_is_named(tmp_path, cache, in_store, in_shop, missed):
    write_files(tmp_path, {"store.py": STORE, "shop.py": SHOP})
    files = edited("store.py", STORE, in_store), edited("shop.py", SHOP, in_shop)
    change = Change(files, TestReport((), (), (), ()), tmp_path, CodeIndex.open(tmp_path, cache), (), 1, 800, (), None)
    lines = [found.message.split()[1] for found in missed_callers(change)]
    assert lines == ([str(missed)] if missed else [])
