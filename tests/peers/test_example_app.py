"""The example app in a real browser, with the real `useChat`, on `dev` and its scripted model."""

import asyncio
import re
from pathlib import Path

import pytest
from playwright.async_api import expect

from tests.peers.node import running
from tests.peers.test_oidc import page  # noqa: F401
from tests.support.commands import dev
from tests.support.stripe import STRIPE, set_up_stripe

pytestmark = pytest.mark.peers

EXAMPLE = Path(__file__).parents[2] / "examples/chat-app"
PATIENCE = 30_000


@pytest.fixture(scope="module")
async def example(tmp_path_factory, http, fake_stripe):
    """The tenant, and the app's address."""
    folder = tmp_path_factory.mktemp("example") / "data"
    async with dev(folder, BACKSTAY_STRIPE_API_BASE=STRIPE.url) as started:
        tenant = await started.ready(http)
        given = {"BACKSTAY_URL": tenant.url, "BACKSTAY_API_KEY": tenant.credential, "PORT": "0"}
        async with running(EXAMPLE / "demo/start.js", **given) as process:
            said = ""
            while not (found := re.search(r"app is at (\S+)", said)):
                line = await process.stdout.readline()
                assert line, said
                said += line.decode()
            yield tenant, found[1]


class Visitor:
    def __init__(self, browser_page, tenant, name):
        self.page, self.tenant, self.name = browser_page, tenant, name
        self.log = browser_page.get_by_role("log")
        self.answer = browser_page.locator(".answer").last
        self._charged = 0

    async def click(self, name, within=None):
        await (within or self.page).get_by_role("button", name=name, exact=True).last.click()

    async def say(self, text):
        await self.page.get_by_label("Message", exact=True).fill(text)
        await self.click("Send")

    async def sees(self, text, where=None):
        await expect(where or self.answer).to_contain_text(text, timeout=PATIENCE)

    async def paid_for(self, *things):
        """Once at rest: exactly these are new in the ledger, and the page shows the balance."""
        await expect(self.log).to_have_attribute("aria-busy", "false", timeout=PATIENCE)
        charges = await self.tenant.ledger("charge", self.name)
        assert [each["model"] or each["tool"] for each in charges[self._charged :]] == [*things]
        self._charged = len(charges)
        micros = (await self.tenant.balance(self.name))["balance_micros"]
        await self.sees(f"{micros / 1e6:.4f}", self.page.get_by_label("Balance"))

    async def connect(self):
        await self.click("Continue")
        await self.click("Allow")
        await self.sees("Connected", self.page.locator("aside"))


@pytest.fixture
async def visitor(example, page, request):  # noqa: F811
    tenant, origin = example
    visitor, faults = Visitor(page, tenant, f"<b>{request.node.name[5:30]} 名"), []
    page.on("pageerror", lambda error: faults.append(error))
    await page.goto(origin)
    await page.get_by_label("Your name").fill(visitor.name)
    await visitor.click("Sign in")
    await visitor.sees(visitor.name, page.locator("aside"))
    yield visitor
    assert faults == []


def test_the_server_part_is_under_100_lines_and_the_page_has_no_secret_key():
    assert len((EXAMPLE / "server.js").read_text().splitlines()) < 100
    assert not any("API_KEY" in each.read_text() for each in (EXAMPLE / "src").iterdir())


async def test_sending_resuming_stopping_editing_regenerating_and_switching(visitor):
    browser = visitor.page
    await visitor.say("Hello")
    await visitor.sees("message number 1")
    await visitor.paid_for("demo")

    await visitor.say("Count to 250")
    await visitor.sees("1 2 3 ")
    async with browser.expect_response("**/stream") as resumed:
        await browser.reload()
    assert (await resumed.value).status == 200
    await visitor.sees("249 250")
    await visitor.paid_for("demo")
    numbers = (await visitor.answer.locator("p").inner_text()).partition("] ")[2]
    assert numbers.split() == [str(n) for n in range(1, 251)]

    await visitor.say("Count to 1000")
    await expect(browser.locator(".answer")).to_have_count(3)
    await visitor.sees("1 2 3 ")
    await visitor.click("Stop")
    await visitor.sees("Stopped")
    await visitor.paid_for("demo")
    assert "1000" not in await visitor.answer.locator("p").inner_text()

    for total in ("42", "48"):
        await browser.get_by_role("button", name="Edit", exact=True).nth(1).click()
        await browser.get_by_label("Edited message").fill(f"6 * {int(total) // 6}")
        await visitor.click("Save")
        await visitor.sees(f"Python printed: {total}")
        await visitor.paid_for("demo", "run_python", "demo")

    for model in ("demo-large", "demo"):
        await browser.get_by_label("Model").select_option(model)
        await visitor.click("Regenerate")
        await visitor.sees(f"[{model}: scripted, not a real model] Python printed: 48")
        await visitor.paid_for(model, "run_python", model)

    await browser.get_by_role("link", name="New chat").click()
    await visitor.sees("What shall we try?", visitor.log)
    await browser.get_by_role("link", name="Hello").click()
    await expect(browser.locator(".question p")).to_have_text(["Hello", "6 * 8"])
    await visitor.paid_for()


async def test_trying_again_after_a_lost_answer_is_not_charged_again(visitor):
    async def lose(route):
        await route.fetch()
        await route.abort()

    await visitor.page.route("**/v1/chat", lose, times=1)
    await visitor.say("Hello")
    await visitor.click("Try again")

    await visitor.sees("message number 1")
    await visitor.paid_for("demo")


async def test_connecting_approving_denying_and_uploading(visitor):
    await visitor.say('call notes__add {"body": {"text": "Buy milk"}}')
    await visitor.sees("needs your Notes account")
    await visitor.paid_for("demo")
    await visitor.click("Connect Notes")
    await visitor.connect()

    await visitor.click("Approve")
    await visitor.sees('notes__add answered: {"notes":["Buy milk"]}')
    await visitor.paid_for("notes__add", "demo")
    assert (await visitor.answer.inner_text()).count("I will call") == 1

    await visitor.say('call notes__add {"body": {"text": "Sell cow"}}')
    await visitor.click("Deny")
    await visitor.sees("It was denied.")
    await visitor.paid_for("demo", "demo")

    file = {"name": "список.txt", "mimeType": "text/plain", "buffer": b"eggs"}
    await visitor.page.locator("input[type=file]").set_input_files(file)
    await visitor.say("call notes__list")
    await visitor.sees('notes__list answered: {"notes":["Buy milk"]}')
    await visitor.paid_for("demo", "notes__list", "demo")
    await visitor.page.reload()
    link = await visitor.page.get_by_role("link", name=file["name"]).get_attribute("href")
    assert (await visitor.tenant.http.get(link)).content == b"eggs"


async def test_running_out_of_credit_and_topping_up_by_demo_grant_or_by_checkout(visitor, example):
    tenant = visitor.tenant
    await visitor.click("Connect")
    await visitor.connect()
    price = (await tenant.balance(visitor.name))["balance_micros"]
    python = await tenant.get("/v1/tools/run_python")
    await tenant.put("/v1/tools/run_python", {"price_micros": price})
    run = {"user": visitor.name, "tool": "run_python", "input": {"code": "1"}}
    await tenant.post("/v1/tool-runs?wait=25", run)
    await tenant.put("/v1/tools/run_python", {"price_micros": python["price_micros"]})

    await visitor.say("Hello")
    await visitor.sees("out of credit", visitor.log)
    await visitor.paid_for("run_python")
    await visitor.click("Add 5.00 of demo credit", visitor.log)

    await visitor.sees("message number 1")
    await visitor.paid_for("demo")
    grants = await tenant.ledger("grant", visitor.name)
    assert [each["amount_micros"] for each in grants] == [price, 5_000_000]

    origin = example[1]
    shop = await set_up_stripe(tenant)
    await tenant.patch("/v1/tenant", {"allowed_origins": [origin]})
    # The link is read here, and the browser is kept from following it.
    link = asyncio.get_running_loop().create_future()

    async def intercept(route):
        link.set_result((await (await route.fetch()).json())["url"])
        await route.fulfill(json={"url": f"{origin}/?paying"})

    await visitor.page.route("**/api/top-up", intercept)
    await visitor.page.reload()
    await visitor.click("Top up 5.00")

    assert (await link).rpartition("/")[2] in shop.account.sessions
    assert await tenant.ledger("grant", visitor.name) == grants
    await tenant.delete("/v1/billing/stripe")
