"""What tests of whole processes share: the command line, a package beside it, and certificates."""

import subprocess
import sys

BACKTALK = [sys.executable, "-m", "backtalk_bots"]


def install_entry_point(folder, group, name, target):
    """Leave what an installer would, for a process that has the folder on its path."""
    package = folder / f"{name}-1.0.dist-info"
    package.mkdir(parents=True)
    (package / "METADATA").write_text(f"Name: {name}\nVersion: 1.0\n")
    (package / "entry_points.txt").write_text(f"[{group}]\n{name} = {target}\n")


def certify(folder, name, options):
    """Make NAME.crt and NAME.key in a folder, with some more options for `openssl req`."""
    key = f"-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout {name}.key"
    command = f"openssl req -x509 {key} -out {name}.crt -subj /CN={name} {options}"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
