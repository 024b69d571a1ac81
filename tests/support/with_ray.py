"""Runs a command beside a throwaway Ray and PostgreSQL, in a network that has only loopback.

    python tests/support/with_ray.py python benchmarks/cluster.py

Left alone, Ray probes cloud metadata addresses, opens a socket towards a public address to learn
its own, and reports usage. So the tests and benchmarks start it through this script and no other.
The command finds Ray in RAY_ADDRESS, and an empty database in DATABASE_URL. If no namespace can be
made, nothing is started and the exit status is 77.
"""

import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

NO_NAMESPACE = 77
_INSIDE = "--inside"

_RAY_SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_AUTH_MODE": "token",
    # Processes that would only wait for tasks, of which there are none.
    "RAY_enable_worker_prestart": "0",
    "RAY_prestart_worker_first_driver": "0",
}
_RAY_START = """start --head --block --node-ip-address=127.0.0.1 --port=6379 --num-cpus=8
    --include-dashboard=false --disable-usage-stats --no-monitor --include-log-monitor=false
    --object-store-memory=100000000"""


def _unshare():
    """Process ids are unshared too, so the kernel ends whatever the command leaves behind."""
    as_user = [] if os.geteuid() == 0 else ["--map-current-user", "--keep-caps"]
    return ["unshare", *as_user, "--net", "--pid", "--mount-proc", "--fork", "--kill-child"]


def _can_unshare():
    if not (shutil.which("unshare") and shutil.which("ip")):
        return False
    trial = subprocess.run([*_unshare(), "ip", "link", "set", "lo", "up"], capture_output=True)
    return trial.returncode == 0


def outside(command):
    if not _can_unshare():
        print("Ray needs a network of its own: unshare, ip and CAP_SYS_ADMIN.", file=sys.stderr)
        return NO_NAMESPACE
    with tempfile.TemporaryDirectory(prefix="ray-") as home:
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("RAY_") and not name.lower().endswith("_proxy")
        }
        environment |= _RAY_SETTINGS | {"HOME": home, "RAY_AUTH_TOKEN": secrets.token_hex(32)}
        # So that `python` in the command is this one.
        environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        inner = [*_unshare(), sys.executable, "-P", __file__, _INSIDE, *command]
        return subprocess.run(inner, env=environment).returncode


def inside(command):
    links = json.loads(subprocess.check_output(["ip", "-json", "link", "show", "up"]))
    if os.getpid() != 1 or any(links):
        sys.exit("This is not a new namespace, so Ray is not started.")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    sys.path.insert(0, str(Path(__file__).parents[1]))
    from support.postgres import running_server

    with running_server() as postgres, postgres.database() as url:
        os.environ["DATABASE_URL"] = url  # For Ray's workers too.
        with _running_ray() as address:
            found = {"RAY_ADDRESS": address, "GREENROOM_WITH_RAY": "1"}
            return subprocess.run(command, env=os.environ | found).returncode


@contextmanager
def _running_ray():
    home = Path.home()
    command = ["ray", *_RAY_START.split(), f"--temp-dir={home}"]
    with (home / "log").open("w") as log:
        ray = subprocess.Popen(command, stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + 120
        while not (home / "ray_current_cluster").exists():
            if ray.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"Ray did not start:\n{(home / 'log').read_text()}")
            time.sleep(0.05)
        yield "127.0.0.1:6379"
    finally:
        ray.kill()
        ray.wait()


if __name__ == "__main__":
    match sys.argv[1:]:
        case []:
            sys.exit(__doc__)
        case [first, *command] if first == _INSIDE:
            sys.exit(inside(command))
        case command:
            sys.exit(outside(command))
