import openai
import pytest

from tests.support.media import MediaProvider


@pytest.fixture
async def media(app):
    """The provider `media`. Its `offer` adds a model, by default under the name of its kind."""

    async def offer(kind, price, alias=None, **settings):
        body = {"provider": "media", "model": "theirs", "kind": kind, "price": price}
        return await app.put(f"/v1/models/{alias or kind}", body | settings)

    async with MediaProvider() as media:
        await app.add_provider(media, "media")
        media.offer = offer
        yield media


@pytest.fixture(scope="session")
async def sdk_http():
    async with openai.DefaultAsyncHttpxClient(trust_env=False) as http:
        yield http


@pytest.fixture
def sdk(app, sdk_http):
    return openai.AsyncOpenAI(
        base_url=f"{app.url}/openai/v1",
        api_key=app.credential,
        default_headers={"Backstay-User": "u1"},
        max_retries=0,
        http_client=sdk_http,
    )
