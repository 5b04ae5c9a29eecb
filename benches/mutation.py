"""Times `mutate` beside mutmut and cosmic-ray on packages from PyPI, and checks it against `--plain`.

Usage: python3 benches/mutation.py target/release/unslop-guard [PACKAGE...]
"""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
import venv
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

TOOLS = ["pytest==9.2.0", "mutmut==3.10.0", "cosmic-ray==8.9.0", "setuptools==84.2.1"]
# cosmic-ray would take many minutes, so it is stopped after this long.
COSMIC_RAY_SECONDS = 30


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    file: str
    tests: str
    test_command: str


PACKAGES = [
    Package("inflection", "0.5.1", "inflection/__init__.py", "test_inflection.py", "python -m pytest -q"),
    Package("cachetools", "5.5.2", "src/cachetools/__init__.py", "tests", "PYTHONPATH=src python -m pytest -q"),
]


class Bench:
    def __init__(self, folder: Path, binary: Path) -> None:
        self.folder, self.binary = folder, binary
        venv.create(folder / "venv", with_pip=True, symlinks=True)
        self.pip("install", *TOOLS)
        self.environment = {"HOME": str(folder), "PATH": f"{folder}/venv/bin:/usr/bin:/bin", "LC_ALL": "C.UTF-8"}
        self.verdicts: list[list[str]] = []

    def pip(self, *arguments: str) -> None:
        subprocess.run([self.folder / "venv/bin/pip", "--quiet", "--disable-pip-version-check", *arguments], check=True)

    def run(self, project: Path, *words: str | Path) -> str:
        done = subprocess.run(words, cwd=project, env=self.environment, capture_output=True, text=True, check=False)
        if done.returncode > 1 or (done.returncode == 1 and words[0] != self.binary):
            sys.exit(f"{words} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
        return done.stdout

    def rate(self, label: str, package: Package, tool: Callable[[Path, Package], int]) -> float:
        """Mutants per second, by the clock, from a fresh copy and with all of the tool's preparation."""
        project = Path(tempfile.mkdtemp(dir=self.folder))
        archive = self.folder / f"{package.name}-{package.version}.tar.gz"
        self.run(project, "tar", "--no-same-owner", "--strip-components=1", "-xf", archive)
        self.run(project, "git", "init", "--quiet")
        start = time.monotonic()
        count = tool(project, package)
        seconds = time.monotonic() - start
        print(f"  {label:24} {count:5} mutants {seconds:7.1f} s {count / seconds:6.1f} /s", flush=True)
        return count / seconds

    def mutate(self, *options: str) -> Callable[[Path, Package], int]:
        def tool(project: Path, package: Package) -> int:
            fixed = ["--budget=0", "--format=json", "--test-command", package.test_command]
            result = json.loads(self.run(project, self.binary, "mutate", package.file, *fixed, *options))
            self.verdicts.append([mutant["verdict"] for mutant in result["mutants"]])
            return int(result["total"] - result["unviable"])

        return tool

    def mutmut(self, project: Path, package: Package) -> int:
        """Counts the mutants that it runs, which leaves out those for which it finds no test."""
        folder = Path(package.file).parent
        others = [str(path.relative_to(project)) for path in (project / folder).glob("*.py")]
        others.remove(package.file)
        settings = {"paths_to_mutate": [str(folder)], "also_copy": [package.tests], "do_not_mutate": others}
        with (project / "setup.cfg").open("a") as file:
            file.write("\n[mutmut]\n")
            file.writelines(
                f"{key} =\n" + "".join(f"  {value}\n" for value in values) for key, values in settings.items()
            )
        self.run(project, "mutmut", "run")
        results = self.run(project, "mutmut", "results", "--all=true").splitlines()
        return sum("__mutmut_" in line and not line.endswith(("no tests", "not checked")) for line in results)

    def cosmic_ray(self, project: Path, package: Package) -> int:
        settings = f'module-path = "{package.file}"\ntimeout = 6\ntest-command = "env {package.test_command} -x"\n'
        (project / "ray.toml").write_text(
            f'[cosmic-ray]\n{settings}excluded-modules = []\ndistributor.name = "local"\n'
        )
        self.run(project, "cosmic-ray", "init", "ray.toml", "ray.db")
        words = ["cosmic-ray", "exec", "ray.toml", "ray.db"]
        with subprocess.Popen(words, cwd=project, env=self.environment, start_new_session=True) as process:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(COSMIC_RAY_SECONDS)
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
        dumped = self.run(project, "cosmic-ray", "dump", "ray.db").splitlines()
        return sum(json.loads(line)[1] is not None for line in dumped)

    def compare(self, package: Package) -> None:
        print(f"{package.name} {package.version}, {package.file}", flush=True)
        source = ["--no-deps", "--no-binary=:all:", "--no-build-isolation", f"--dest={self.folder}"]
        self.pip("download", *source, f"{package.name}=={package.version}")
        self.verdicts.clear()
        ours = self.rate("mutate", package, self.mutate())
        mutmut = self.rate("mutmut", package, self.mutmut)
        serial = self.rate("mutate --jobs 1", package, self.mutate("--jobs=1"))
        cosmic_ray = self.rate("cosmic-ray, one job", package, self.cosmic_ray)
        self.rate("mutate --plain", package, self.mutate("--plain"))
        print(f"  {ours / mutmut:.1f} x mutmut; with one job, {serial / cosmic_ray:.1f} x cosmic-ray")
        differing = [verdicts for verdicts in zip(*self.verdicts, strict=True) if len(set(verdicts)) > 1]
        print(f"  verdicts that differ between the three runs of mutate: {differing}", flush=True)


def main(binary: str, *names: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), Path(binary).resolve())
        for package in PACKAGES:
            if package.name in names or not names:
                bench.compare(package)


if __name__ == "__main__":
    main(*sys.argv[1:])
