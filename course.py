"""Set the course up on first use, then open it or test it. This file needs only Python itself.

    python course.py lab     open the lessons in JupyterLab
    python course.py test    run `pytest --nbval` over the tests and the lessons

Further arguments go to JupyterLab or pytest. Packages are installed into .venv (or $COURSE_VENV),
and again only when pyproject.toml changes, so later runs need no network.
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
TESTED = (ROOT / ".python-version").read_text().strip()
COMMANDS = {"lab": ["jupyterlab", "--notebook-dir", str(ROOT)], "test": ["pytest", "--nbval"]}


def prepare(folder: Path) -> Path:
    """Make sure that the environment in `folder` is current, and give its Python."""
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    stamp, wanted = (
        folder / "installed.toml",
        os.fsencode(ROOT) + (ROOT / "pyproject.toml").read_bytes(),
    )
    if not (python.exists() and stamp.exists() and stamp.read_bytes() == wanted):
        print(f"Installing the course into {folder}. This takes a few minutes, once.", flush=True)
        if not python.exists() or subprocess.call([python, "-m", "pip", "--version"]):
            venv.create(folder, with_pip=True, symlinks=os.name != "nt")
        if subprocess.call([python, "-m", "pip", "install", "--editable", ".[dev]"], cwd=ROOT):
            sys.exit(
                "Installing failed; pip's reason is above. The first run needs a network. If a "
                f"package has no build for this Python, delete {folder} and use Python {TESTED}."
            )
        stamp.write_bytes(wanted)
    return python


def main() -> int:
    if len(sys.argv) < 2 or sys.argv[1] not in COMMANDS:
        sys.exit(__doc__)
    if sys.version_info < (3, 13):  # noqa: UP036
        sys.exit(f"The course needs Python 3.13 or later, and this is {sys.version.split()[0]}.")
    python = prepare(Path(os.environ.get("COURSE_VENV") or ROOT / ".venv").absolute())
    # With its programs first on the path, `pose-course` works in JupyterLab's cells and terminals.
    path = os.pathsep.join([str(python.parent), os.environ.get("PATH", "")])
    command = [str(python), "-m", *COMMANDS[sys.argv[1]], *sys.argv[2:]]
    with subprocess.Popen(command, cwd=ROOT, env=os.environ | {"PATH": path}) as child:
        while True:
            try:
                return child.wait()
            except KeyboardInterrupt:  # the child got it too, and JupyterLab asks before it stops
                continue


if __name__ == "__main__":
    sys.exit(main())
