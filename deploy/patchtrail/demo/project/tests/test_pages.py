import unittest

from portal.app import load_page
from portal.auth import Auth
from portal.tokens import LIFETIME, TokenService


class PageTests(unittest.IsolatedAsyncioTestCase):
    async def asyncSetUp(self):
        self.now = 0
        self.auth = Auth(TokenService(clock=lambda: self.now))
        self.cookie = await self.auth.sign_in("customer-1")

    async def test_a_signed_in_user_sees_the_page(self):
        self.assertEqual(await load_page(self.auth, "/invoices", self.cookie), (200, "Invoices for customer-1"))

    async def test_a_visitor_goes_to_login(self):
        self.assertEqual(await load_page(self.auth, "/dashboard", None), (302, "/login"))

    async def test_a_revoked_user_is_signed_out_when_the_token_ends(self):
        self.auth.tokens.revoked.add("customer-1")
        self.now += LIFETIME
        self.assertEqual(await load_page(self.auth, "/dashboard", self.cookie), (302, "/login"))
