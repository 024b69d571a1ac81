"""The STORE argument, and the options that go with it."""

import os
import re

import click

from greenroom._cli.failures import Failure

_SQLITE = "sqlite:///"
# A URL with a slip in its scheme, or a connection string. Neither is quoted, or made into a file.
_CREDENTIALS = re.compile(r":.*@|password\s*=", re.IGNORECASE)

store_argument = click.argument("store", metavar="STORE")
tenant_option = click.option("--tenant", metavar="NAME", help="Work as this tenant.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, an object a line.")


def store_url(store: str, *, may_be_new: bool = False) -> str:
    """The URL of STORE, which is one already or is a SQLite file."""
    url = store if "://" in store else f"{_SQLITE}{store}"
    path = os.path.expanduser(url.removeprefix(_SQLITE))
    if not url.startswith(_SQLITE) or (os.path.isfile(path) and os.path.getsize(path)):
        return url
    if _CREDENTIALS.search(path):
        raise Failure("The store is neither a file nor a URL such as postgresql://user@host/name.")
    if not may_be_new:
        raise Failure(f"There is no store at {path}.")
    return url
