"""The example app on `dev` with its scripted model, and a person who visits it in Chromium."""

import itertools
import re
from contextlib import asynccontextmanager
from mimetypes import guess_type
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import pytest
from playwright.async_api import expect

from tests.peers.node import running
from tests.support.client import Client
from tests.support.commands import dev
from tests.support.stripe import STRIPE

EXAMPLE = Path(__file__).parents[2] / "examples/chat-app"
PATIENCE = 30_000

# Chromium shows a PDF from the page's own copy, in a viewer that is built in.
_IN_THE_BROWSER = ("blob:", "chrome:", "chrome-extension:")

_numbers = itertools.count(1)


class Example(NamedTuple):
    tenant: Client
    origin: str
    admin_database_url: str


@asynccontextmanager
async def running_example(folder, http, port=0):
    """It runs on Monty, the sandbox that every machine has."""
    settings = {"BACKSTAY_STRIPE_API_BASE": STRIPE.url, "BACKSTAY_SANDBOX": "monty"}
    async with dev(folder, **settings) as started:
        tenant = await started.ready(http)
        given = {"BACKSTAY_URL": tenant.url, "BACKSTAY_API_KEY": tenant.credential}
        async with running(EXAMPLE / "demo/start.js", **given, PORT=str(port)) as process:
            said = ""
            while not (found := re.search(r"app is at (\S+)", said)):
                line = await process.stdout.readline()
                assert line, said
                said += line.decode()
            yield Example(tenant, found[1], started.announced["admin_database_url"])


@pytest.fixture(scope="module")
async def example(tmp_path_factory, http, fake_stripe):
    async with running_example(tmp_path_factory.mktemp("example") / "data", http) as example:
        yield example


class Visitor:
    def __init__(self, browser_page, tenant, name):
        self.page, self.tenant, self.name = browser_page, tenant, name
        self.log = browser_page.get_by_role("log")
        self.answer = browser_page.locator(".answer").last
        self.composer = browser_page.get_by_label("Message", exact=True)
        self.dialog = browser_page.get_by_role("dialog")
        self._charged = 0

    async def click(self, name, within=None):
        await (within or self.page).get_by_role("button", name=name, exact=True).last.click()

    async def say(self, text):
        await self.composer.fill(text)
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

    async def sign_in(self, origin):
        await self.page.goto(origin)
        await self.page.get_by_label("Your name").fill(self.name)
        await self.click("Sign in")
        await self.sees(self.name, self.page.locator("aside"))

    async def attach(self, name, media_type, content):
        file = {"name": name, "mimeType": media_type, "buffer": content}
        await self.page.locator("input[type=file]").set_input_files(file)
        await self.sees(name, self.page.locator(".composer"))

    async def add_documents(self, files):
        """Choose files in the open dialog of documents: one path, or contents by name."""
        async with self.page.expect_file_chooser() as opened:
            await self.click("Add files")
        if isinstance(files, dict):
            files = [
                {"name": name, "mimeType": guess_type(name)[0], "buffer": content}
                for name, content in files.items()
            ]
        await (await opened.value).set_files(files)

    async def spend_everything(self):
        """Behind the page's back, on one run of Python that costs all that the user has."""
        price = (await self.tenant.balance(self.name))["balance_micros"]
        python = await self.tenant.get("/v1/tools/run_python")
        await self.tenant.put("/v1/tools/run_python", {"price_micros": price})
        run = {"user": self.name, "tool": "run_python", "input": {"code": "1"}}
        await self.tenant.post("/v1/tool-runs?wait=25", run)
        await self.tenant.put("/v1/tools/run_python", {"price_micros": python["price_micros"]})
        self._charged += 1
        return price

    async def grants(self):
        return [each["amount_micros"] for each in await self.tenant.ledger("grant", self.name)]

    async def connect(self):
        await self.click("Continue")
        await self.click("Allow")
        await self.sees("Connected", self.page.locator("aside"))


@pytest.fixture
async def tab(browser):
    """It fails its test on an uncaught error, or a request to another host."""
    context, faults, hosts = await browser.new_context(), [], set()
    context.on("weberror", lambda fault: faults.append(fault.error))

    def note_host(request):
        if not request.url.startswith(_IN_THE_BROWSER):
            hosts.add(urlsplit(request.url).hostname)

    context.on("request", note_host)
    yield await context.new_page()
    await context.close()
    assert faults == []
    assert hosts <= {"127.0.0.1"}


@pytest.fixture
async def visitor(example, tab):
    visitor = Visitor(tab, example.tenant, f"<b>visitor {next(_numbers)} 名")
    await visitor.sign_in(example.origin)
    return visitor
