"""fuzz_seeds.py FOLDER writes the PTX fuzzer's seeds and dictionary, from the tests' kernels."""

import re
import sys
from pathlib import Path

from differential import form, nvrtc
from differential.forms import FAMILIES
from differential.program import FOLDER as KERNELS
from test_execution_random_programs import HEADER, Program

LONGEST = 12_000


def one_kernel_each(ptx):
    """The module once for each kernel, with no other kernels and no debugging sections."""
    entry = re.compile(r"^(?:\.visible )?\.entry .*?^}$", re.MULTILINE | re.DOTALL)
    ptx = re.sub(r"//.*", "", ptx).partition("\t.section")[0]
    rest = entry.sub("", ptx)
    return [rest + kernel for kernel in entry.findall(ptx)]


def seeds():
    for forms in FAMILIES.values():
        cases = list(forms())
        yield from (form.ptx([case]) for case in cases[:: max(len(cases) // 25, 1)])
    for seed in range(20):
        yield HEADER + Program(seed).kernel("k")
    for path in sorted(KERNELS.glob("*.cu")):
        yield from one_kernel_each(nvrtc.compile_to_ptx(path))


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    (folder / "seeds").mkdir(parents=True, exist_ok=True)
    words = set()
    for number, text in enumerate(seeds()):
        words.update(re.findall(r"\.[\w:]+|%[a-z_]{3,}|\b[a-z]\w+(?=\.)", text))
        if len(text) <= LONGEST:
            (folder / f"seeds/{number}.ptx").write_text(text)
    (folder / "dictionary").write_text("".join(f'"{w}"\n' for w in sorted(words) if len(w) < 30))
