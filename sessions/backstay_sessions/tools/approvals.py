"""Who must agree before a tool runs. Only the tenant's own settings decide that."""

from fnmatch import fnmatchcase
from typing import Annotated, Literal, get_args

from msgspec import Meta

from backstay_tenancy.ids import Label

Policy = Literal["allow", "ask_user", "ask_tenant", "deny"]  # from the loosest to the strictest
Policies = Annotated[dict[Label, Policy], Meta(max_length=128)]  # by name pattern


def strictest(tool: str, own: Policy, patterns: Policies) -> Policy:
    matching = (policy for pattern, policy in patterns.items() if fnmatchcase(tool, pattern))
    return max([own, *matching], key=get_args(Policy).index)
