"""The built-in tool `web_search`, and the tenant's choice of the service behind it."""

from backstay_features.web_search.tool import TOOL
from backstay_sessions.features import Feature

FEATURE = Feature(tools=[TOOL])
