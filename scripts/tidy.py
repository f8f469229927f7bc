"""Runs clang-tidy on every C++ file, but for those that passed before with the same content.

The cache goes by a file's content, headers, flags and settings, so checkouts share it.
Each file's flags come from the first build under build/ that has it.
"""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILDS = ("release", "wheel", "cuda", "hip")
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "c2bridge-tidy"
SETTINGS = subprocess.check_output(["clang-tidy", "--version"]) + b"".join(
    path.read_bytes() for path in sorted([ROOT / ".clang-tidy", *ROOT.glob("*/.clang-tidy")])
)
# clang lacks omp.h and CUB on its own paths, and objects to what libstdc++ 12 does inside.
CLANG_FLAGS = [
    "-idirafter" + subprocess.check_output(["g++", "-print-file-name=include"], text=True).strip(),
    "-D__malloc__(...)=__malloc__",
    "-idirafter/usr/local/cuda/include/cccl",
    "-Wno-deprecated-declarations",
]


@dataclass
class Unit:
    source: Path
    flags: list[str]

    def fingerprint(self) -> str:
        listing = subprocess.check_output(
            ["g++", "-MM", "-MG", *self.flags, "-x", "c++", self.source], text=True
        )
        digest = hashlib.sha256(SETTINGS + " ".join(self.flags).replace(str(ROOT), "").encode())
        for name in shlex.split(listing.replace("\\\n", ""))[1:]:
            digest.update(Path(name).read_bytes())
        return digest.hexdigest()

    def check(self) -> bool:
        stamp = CACHE / self.fingerprint()
        if stamp.exists():
            return True
        language = (
            ["-x", "cuda", "--cuda-host-only", "-Wno-unknown-cuda-version"]
            if self.source.suffix == ".cu"
            else []
        )
        command = ["clang-tidy", "--quiet", str(self.source), "--", *language, *self.flags]
        command += CLANG_FLAGS
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode != 0:
            print(done.stdout, done.stderr, sep="", flush=True)
            return False
        stamp.touch()
        return True


def flags_of(command: str) -> list[str]:
    """Those that decide what the code means, in a form that g++ and clang both take."""
    words = shlex.split(command.replace("-isystem ", "-isystem").replace("-isystem=", "-isystem"))
    return ["-std=c++20", "-Wall", "-Wextra", "-Wno-missing-field-initializers"] + [
        word for word in words if word.startswith(("-D", "-I", "-isystem"))
    ]


def find_units() -> dict[Path, Unit]:
    units: dict[Path, Unit] = {}
    for build in BUILDS:
        database = ROOT / "build" / build / "compile_commands.json"
        for entry in json.loads(database.read_text()) if database.exists() else []:
            source = Path(entry["file"])
            units.setdefault(source, Unit(source, flags_of(entry["command"])))
    return units


def main() -> int:
    patterns = sys.argv[1:] or ["*.cc", "*.cu"]
    names = subprocess.check_output(
        ["git", "ls-files", *patterns], cwd=ROOT, text=True
    ).splitlines()
    units = find_units()
    unbuilt = [name for name in names if ROOT / name not in units]
    CACHE.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(
            pool.map(Unit.check, (units[ROOT / name] for name in names if name not in unbuilt))
        )
    if unbuilt:
        print("Skipped, since no build has them:", *unbuilt)
    print(f"clang-tidy: {sum(results)} files clean, {results.count(False)} with findings")
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
