"""How Chromium is found and started, so that a context's proxy is its only way out."""

import os
import shutil
from pathlib import Path

from greenroom.effects._executors.errors import failure
from greenroom.effects._extras import load_extra

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")

# Chromium refuses port 1 before it looks for a route, and the name could not resolve anyway.
_NOWHERE = "nowhere.invalid:1"

NO_BYPASS = "<-loopback>"
"""Takes back the rule by which loopback and link-local addresses go past a proxy."""

FLAGS = (
    # What belongs to no context gets a proxy that does not exist.
    f"--proxy-server=socks5://{_NOWHERE}",
    f"--proxy-bypass-list={NO_BYPASS}",
    # Proxies resolve names. A lookup of Chromium's own, as for a prefetch, would be a leak.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    # UDP goes past any proxy. Chromium and its headless shell spell the first differently.
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    # The last two go on in spite of the first, and autofill reports each form that it sees.
    "--disable-background-networking",
    f"--component-updater=url-source=https://{_NOWHERE}/",
    f"--autofill-server-url=https://{_NOWHERE}/",
    "--disable-gpu",
)

_INHERITED = ("LANG", "LC_ALL", "TZ", "TMPDIR", "LD_LIBRARY_PATH", "FONTCONFIG_PATH")
# Chromium hands a mailto: link to these without asking, and no proxy confines what they start.
_DESKTOP_HELPERS = ("xdg-email", "xdg-open", "xdg-settings")


def find_chromium(executable: str | None) -> str:
    """The path of Chromium, with playwright loaded. This blocks. Raises `ToolError`."""
    try:
        load_extra("browser", "playwright.async_api")
    except ImportError as error:
        raise failure(f"The browser {error}") from None
    for name in _NAMES if executable is None else (executable,):
        if path := shutil.which(name):
            return path
    missing = "Chromium is not on PATH" if executable is None else f"{executable} is no program"
    message = f"{missing}. Install Chromium, or give its path in Chromium(executable=...)."
    raise failure(message)


def furnish(home: Path) -> dict[str, str]:
    """Make an empty folder Chromium's home. Returns its environment, which holds no keys."""
    decoys = home / "bin"
    decoys.mkdir()
    if false := shutil.which("false"):
        for name in _DESKTOP_HELPERS:
            (decoys / name).symlink_to(false)
    inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    path = os.pathsep.join([str(decoys), *os.get_exec_path()])
    return {**inherited, "HOME": str(home), "PATH": path}


def can_be_sandboxed() -> bool:
    """Chromium refuses to start its sandbox as root."""
    return os.geteuid() != 0
