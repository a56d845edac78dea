"""What the Python apps in this folder share. None of them knows of Backstay.

Each app asks a question that needs a tool, and then sends a second message. It gets its URL and
its key from the variables that its SDK reads anyway.
"""

import json
import sys

INSTRUCTIONS = "You are brief."
MESSAGES = ["What is the weather in Oslo?", "Thanks!"]
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}


def weather(city: str) -> str:
    """Tell the weather in a city."""
    return f"Sunny in {city}, 21 °C."


def report(*apps):
    """Run each app on each model in the arguments, whole and streamed, and print its answers."""
    answers = {
        f"{app.__name__} {model} {'streamed' if streams else 'whole'}": list(app(model, streams))
        for app in apps
        for model in sys.argv[1:]
        for streams in (False, True)
    }
    print(json.dumps(answers))
