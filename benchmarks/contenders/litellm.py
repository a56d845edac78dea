"""LiteLLM's proxy with no database, so it bills nobody. It is compared only on calls.

It runs from an environment of its own, which `make bench` installs beside ours.
"""

import json
import secrets
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory

from benchmarks.contenders.contender import Contender
from benchmarks.postgres import Postgres
from benchmarks.processes import serving
from benchmarks.streams import open_client, stream_call

NAME = "LiteLLM"
_PROGRAM = Path(sys.prefix, "litellm", "bin", "litellm")
# Without these it would read any `.env` above it, and download five files as it runs.
_OFFLINE = {"LITELLM_MODE": "PRODUCTION", "LITELLM_TELEMETRY_DISABLED": "true"} | dict.fromkeys(
    [
        "LITELLM_LOCAL_MODEL_COST_MAP",
        "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS",
        "LITELLM_LOCAL_AUTOROUTER_PRESETS",
        "LITELLM_LOCAL_BLOG_POSTS",
        "LITELLM_LOCAL_POLICY_TEMPLATES",
        "AWS_EC2_METADATA_DISABLED",
    ],
    "True",
)
_IDLE_SECONDS = 4  # It closes an idle connection after five.


@asynccontextmanager
async def start(postgres: Postgres, upstream_url: str) -> AsyncIterator[Contender]:
    model = {"model": "openai/m", "api_base": f"{upstream_url}/v1", "api_key": "unused"}
    key = f"sk-{secrets.token_hex(16)}"
    with TemporaryDirectory() as home, NamedTemporaryFile("w", suffix=".yaml") as config:
        models = [{"model_name": "scripted", "litellm_params": model}]
        print(json.dumps({"model_list": models}), file=config, flush=True)
        env = _OFFLINE | {"HOME": home, "LITELLM_MASTER_KEY": key, "LITELLM_LOG": "ERROR"}
        options = ("--config", config.name, "--host", "127.0.0.1", "--port")
        headers = {"Authorization": f"Bearer {key}"}
        async with (
            serving(_PROGRAM, *options, env=env) as (url, processes),
            open_client(url, headers, idle_seconds=_IDLE_SECONDS) as http,
        ):
            yield Contender(
                name=NAME, processes=processes, make_call=partial(stream_call, http, "/v1")
            )
