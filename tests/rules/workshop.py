"""Builds mutants, one after another, in a copy of the tree."""

import os
import shutil
import subprocess

LEFT_OUT = shutil.ignore_patterns("build", "__pycache__", ".*")


class BuildError(Exception):
    pass


class Workshop:
    def __init__(self, root, folder):
        self._folder = folder
        self._tree = folder / "tree"
        self._build = self._tree / "build" / "dev"
        shutil.copytree(root, self._tree, ignore=LEFT_OUT)
        self._call("bash", "-c", "set -e; source deploy/lib/build.sh; configure dev")

    def make(self, name, programs, rule=None):
        """Returns a tree of its own, without the rule, and with the programs in its folder `build`."""
        mutated = rule.mutate(self._tree) if rule else {}
        originals = {path: (self._tree / path).read_text() for path in mutated}
        try:
            self._write(mutated)
            self._call("ninja", "-C", self._build, "-j", str(os.cpu_count()), "--quiet", *programs)
            return self._snapshot(self._folder / name, programs)
        finally:
            self._write(originals)

    def _write(self, texts):
        """As new files, since snapshots have links to the old ones."""
        for path, text in texts.items():
            file = self._tree / path
            mode = file.stat().st_mode
            file.unlink()
            file.write_text(text)
            file.chmod(mode)

    def _snapshot(self, tree, programs):
        shutil.copytree(self._tree, tree, ignore=LEFT_OUT, copy_function=os.link)
        (tree / "build").mkdir()
        for program in programs:
            shutil.copy(next(path for path in self._build.rglob(program) if path.is_file()), tree / "build")
        return tree

    def _call(self, *command):
        # A mutant may leave a function unused. With relative paths, ccache serves one copy from the last.
        environment = os.environ | {"DELTAQ_WERROR": "OFF", "CCACHE_BASEDIR": str(self._tree)}
        call = subprocess.run(
            command, cwd=self._tree, env=environment, capture_output=True, text=True, check=False
        )
        if call.returncode != 0:
            raise BuildError(call.stdout + call.stderr)
