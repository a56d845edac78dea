"""The turn engine. `driver.py` is the place to start reading."""
