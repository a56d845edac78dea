"""The text that `dev` prints once it is ready. Its commands must work when pasted in order."""

from pathlib import Path

from backstay_cli.dev.demo_tenant import AGENT, SCRIPTED, SCRIPTED_LARGE, USER
from backstay_cli.dev.real_models import REAL, RealModel
from backstay_sandbox.bubblewrap import LIBRARIES, BubblewrapSandbox
from backstay_sandbox.contract import Sandbox

_NEXT_LINE = "\n" + " " * 17
_HOW_TO_ADD_ONE = [
    "for a real one, set OPENAI_API_KEY, ANTHROPIC_API_KEY or GEMINI_API_KEY,",
    "or OPENAI_MODEL with OPENAI_BASE_URL",
]


def welcome(
    url: str, api_key: str, folder: Path, real_models: list[RealModel], sandbox: Sandbox
) -> str:
    offer = _NEXT_LINE.join([_describe(each) for each in real_models] or _HOW_TO_ADD_ONE)
    # A key may be in the environment for other reasons, so the commands spend money on a real model
    # only if OPENAI_MODEL asks for one.
    chosen = f',"model":"{REAL}"' if any(each.alias == REAL for each in real_models) else ""
    curl = 'curl -sS -w "\\n" -H "Authorization: Bearer $BACKSTAY_API_KEY"'
    return f"""
Backstay is running at {url}. Ctrl-C stops it.

  Console        {url}/console#key={api_key}
  API reference  {url}/docs
  Models         {SCRIPTED} and {SCRIPTED_LARGE} are scripted, not real models;
                 so are {SCRIPTED}-embedding, -image, -speech and -transcription;
                 {offer}
  Sandbox        {_NEXT_LINE.join(_describe_sandbox(sandbox))}
  Demo user      {USER}, who was given 5.00 of credit
  Data and keys  {folder}

Paste these into another terminal. They open a session, stream a turn that runs Python,
switch the model, and show what the user was charged.

  export BACKSTAY_URL={url} BACKSTAY_API_KEY={api_key}

  SESSION=$({curl} \\
    $BACKSTAY_URL/v1/sessions \\
    -d '{{"user":"{USER}","agent":"{AGENT}"{chosen}}}' | cut -d '"' -f 4)

  {curl} \\
    -N $BACKSTAY_URL/v1/sessions/$SESSION/stream \\
    -H "Idempotency-Key: $SESSION-1" -d '{{"input":"Compute 1234 * 5678 with Python."}}'

  {curl} \\
    -X PUT $BACKSTAY_URL/v1/sessions/$SESSION/model -d '{{"model":"{SCRIPTED_LARGE}"}}'

  {curl} \\
    $BACKSTAY_URL/v1/users/{USER}/ledger
"""


def _describe_sandbox(sandbox: Sandbox) -> list[str]:
    if not isinstance(sandbox, BubblewrapSandbox):
        return [
            f"{sandbox.name}, a subset of Python with no packages; for full Python on Linux,",
            "`apt install bubblewrap` and set BACKSTAY_SANDBOX=bubblewrap",
        ]
    lines = [f"bubblewrap, full Python with {', '.join(sandbox.libraries) or 'no data libraries'}"]
    if missing := [name for name in LIBRARIES if name not in sandbox.libraries]:
        lines.append(f"(for the rest, `pip install {' '.join(missing)}` beside Backstay)")
    return lines


def _describe(real: RealModel) -> str:
    price = "its suggested price in USD" if real.suggested else "a demo price that is not its own"
    return f"{real.alias} is {real.name}, at {price}"
