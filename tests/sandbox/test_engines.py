import subprocess
import sys

import pytest

from backstay_sandbox.engines import open_sandbox
from backstay_tenancy.errors import Misconfigured


@pytest.mark.parametrize("name", [None, "monty"])
def test_monty_is_the_default(name):
    assert open_sandbox(name).name == "monty"


@pytest.mark.parametrize("name", ["docker", ""])
def test_nothing_stands_in_for_an_unknown_engine(name):
    with pytest.raises(Misconfigured, match="BACKSTAY_SANDBOX"):
        open_sandbox(name)


def test_opening_a_sandbox_does_not_load_its_engine():
    script = """if True:
        import sys
        from backstay_sandbox.engines import open_sandbox
        open_sandbox(None)
        assert "pydantic_monty" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", script], check=True)
