"""What `dev` prints once it is ready. Its commands work when pasted, in this order."""

from pathlib import Path

from backstay_functions.dev.demo_tenant import (
    AGENT,
    REAL,
    SCRIPTED,
    SCRIPTED_LARGE,
    USER,
    RealModel,
)


def welcome(url: str, api_key: str, folder: Path, real: RealModel | None) -> str:
    offer = (
        f"{REAL} is {real.name}, at a demo price that is not its own"
        if real
        else "for a real one, set OPENAI_MODEL, with OPENAI_API_KEY or OPENAI_BASE_URL"
    )
    chosen = f',"model":"{REAL}"' if real else ""
    curl = 'curl -sS -w "\\n" -H "Authorization: Bearer $BACKSTAY_API_KEY"'
    return f"""
Backstay is running at {url}. Ctrl-C stops it.

  API reference  {url}/docs
  Models         {SCRIPTED} and {SCRIPTED_LARGE} are scripted, not real models;
                 {offer}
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
