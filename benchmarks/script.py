"""What the scripted model says. The user's last message names the pace at which it is said."""

from typing import Literal

Pace = Literal["burst", "paced", "together"]  # the last is paced, once a crowd has asked

WORDS = [f"word{number} " for number in range(100)]
ANSWER = "".join(WORDS)
PACED_SECONDS = 0.01
CROWD = 500
