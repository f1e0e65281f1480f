"""What every test of the page does."""

from tests.support.in_process_stack import TOKEN


async def visit(page, path):
    await page.goto(f"/#{path}?token={TOKEN}")


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


async def downloaded(page, clicked):
    async with page.expect_download() as saving:
        await clicked.click()
    return (await (await saving.value).path()).read_bytes()
