"""Runs each target of the fuzzer, from its seeds and from what earlier runs found."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import fuzz_seeds

LONGEST = 12_000
BETWEEN_PIECES = b"\x1e"
WORD = re.compile(rb"\.[\w:]+|%[a-z_]{3,}|-[-\w]+|\b[a-z_]\w+")


def as_bytes(seed):
    if isinstance(seed, tuple):
        return BETWEEN_PIECES.join(map(as_bytes, seed))
    return seed.encode() if isinstance(seed, str) else seed


def prepare(folder, most_seeds):
    shutil.rmtree(folder / "seeds", ignore_errors=True)
    for name in ("seeds", "found"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    words = {b"0"}
    seeds = [*map(as_bytes, getattr(fuzz_seeds, folder.name)())]
    stride = len(seeds) // most_seeds + 1
    for number, seed in enumerate(seeds):
        words.update(WORD.findall(seed))
        if len(seed) <= LONGEST and number % stride == 0:
            (folder / f"seeds/{number}").write_bytes(seed)
    (folder / "dictionary").write_bytes(
        b"".join(b'"%s"\n' % w for w in sorted(words) if len(w) < 30)
    )
    (folder / "options").write_text('-DA="b c"\n-O3')  # A file for an option to name.


def fuzz(folder, limit):
    command = [folder.parents[1] / "fuzzer", f"--target={folder.name}", "found", "seeds", limit]
    command += ["-dict=dictionary", "-seed=1", "-timeout=30", "-close_fd_mask=1", "-verbosity=0"]
    command += ["-print_funcs=0", "-print_final_stats=1"]
    # Each exception leaves frames on ASan's fake stack, until searching it takes all the time.
    environment = {"ASAN_OPTIONS": "detect_stack_use_after_return=0", **os.environ}
    child = subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=False)
    report = child.stderr.decode(errors="replace")
    if child.returncode != 0:
        print(f"{folder.name} failed, in {folder}:\n{report[-6000:]}", flush=True)
    else:
        runs, found = re.findall(r"(?:executed_units|new_units_added): +(\d+)", report)
        print(f"{folder.name}: {runs} inputs, of which {found} were new", flush=True)
    return child.returncode == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the one that holds the program")
    parser.add_argument("--only", action="append", metavar="TARGET")
    parser.add_argument("--seconds", type=int, default=90, help="for each target")
    parser.add_argument("--runs", type=int, help="for each target, in place of a time")
    given = parser.parse_args()
    limit = f"-runs={given.runs}" if given.runs else f"-max_total_time={given.seconds}"

    listing = subprocess.run([given.folder / "fuzzer"], capture_output=True, text=True, check=False)
    targets = given.only or re.findall(r"--target=(\w+)", listing.stdout)
    folders = [given.folder.resolve() / "runs" / target for target in targets]
    with tempfile.TemporaryDirectory() as cache, ThreadPoolExecutor(os.cpu_count()) as pool:
        os.environ.update(CUKILN_CACHE_DIR=cache, CUKILN_DEVICE="cpu")
        for folder in folders:
            # Each seed counts as a run, so a short run takes only some.
            prepare(folder, most_seeds=given.runs // 10 + 1 if given.runs else sys.maxsize)
        passed = list(pool.map(fuzz, folders, [limit] * len(folders)))
    return not (passed and all(passed))


if __name__ == "__main__":
    sys.exit(main())
