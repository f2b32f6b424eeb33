"""A scratch environment that holds a wheel of gplin, and borrows its dependencies from this one."""

import os
import site
import subprocess
import sys
import sysconfig
from pathlib import Path


def uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *map(str, arguments)], check=True)


class Environment:
    """Commands run in `folder`, which starts empty."""

    def __init__(self, root, wheel):
        self.prefix, self.folder = root / "env", root / "work"
        self.folder.mkdir()
        uv("venv", "--python", sys.executable, self.prefix)
        paths = sysconfig.get_paths("venv", {"base": self.prefix, "platbase": self.prefix})
        self.scripts = Path(paths["scripts"])
        self.install(wheel)
        # A folder named in a path file has its own path files ignored, the editable one included.
        Path(paths["purelib"], "borrowed.pth").write_text("\n".join(site.getsitepackages()))

    def install(self, *sources):
        uv("pip", "install", "--no-deps", "--python", self.prefix, *sources)

    def run(self, program, *arguments, status=0):
        """Return what a program prints, on standard error too if it is expected to fail."""
        done = subprocess.run(
            [self.scripts / program, *map(str, arguments)],
            cwd=self.folder,
            env={name: value for name, value in os.environ.items() if name != "PYTHONPATH"},
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, done.stdout[-4000:] + done.stderr[-4000:]
        return done.stdout + (done.stderr if status else "")

    def pytest(self, *folders):
        """Run these tests under pytest's defaults, and return its report."""
        settings = self.prefix / "pytest.ini"
        settings.touch()
        return self.run(
            "python", "-m", "pytest", "-c", settings, "-p", "no:cacheprovider", *folders
        )
