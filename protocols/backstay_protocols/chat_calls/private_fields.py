"""Keeps from a client what a provider says of the tenant's cost, its vendor and its real model."""

import re
from typing import Any

from backstay_models.aliases import Route

_PRIVATE = re.compile(r"cost|price|credit|byok|^provider$|^__verbose$", re.I)


class PrivateFields:
    """Cleans the provider's own fields. It is not for content, in which any name may appear."""

    def __init__(self, route: Route) -> None:
        self._alias = route.model.alias
        self._real_names = {route.model.model}

    def note_model(self, name: object) -> None:
        """Take the name that the provider gives its model, which often adds a date to ours."""
        if isinstance(name, str) and name:
            self._real_names.add(name)

    def hide(self, value: Any) -> Any:
        """Leave out costs, and put the alias in the place of any model's real name."""
        if isinstance(value, list):
            return list(map(self.hide, value))
        if not isinstance(value, dict):
            return self._alias if isinstance(value, str) and value in self._real_names else value
        shown = {}
        for name, inner in value.items():
            if _PRIVATE.search(name):
                continue
            if "model" not in name.lower():
                shown[name] = self.hide(inner)
            elif isinstance(inner, str):
                shown[name] = self._alias
        return shown
