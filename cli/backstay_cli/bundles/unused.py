"""The large parts of our dependencies that no function ever imports.

Each is named as a module, with everything under it. Their packages stay in the pins, because other
packages require them. `tests/aws/test_bundles.py` fails if anything else comes to import one.
"""

UNUSED_MODULES = (
    # These are the types of each method's parameters, which only a type checker reads.
    "stripe.params",
    # These are the classes of Stripe's v2 events. We call only v1, and decode webhooks ourselves.
    "stripe.events",
    # trafilatura needs these to find a page's date, which we do not ask for.
    "dateparser",
    "dateparser_cli",
    "dateparser_data",
    "dateparser_scripts",
    "pytz",
    "tzlocal",
    # This is a copy for Python 2, which does not compile.
    "olefile.olefile2",
    # This colours source code in a terminal, for the commands of httpx and Litestar.
    "pygments",
)
