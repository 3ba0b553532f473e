#!/usr/bin/env python3
"""Derives sass/opcode_table.inc: assembles every form for every target, and reads the opcodes off nvdisasm.

    sass/derive/derive.py TOOLS... > sass/opcode_table.inc

Each TOOLS is a folder with ptxas, nvdisasm or both; what it lacks comes from PATH. A target is assembled by
the first folder that knows it, so name the newest toolkit first and a CUDA 12 one, for sm_70, after it.
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from functools import reduce
from itertools import combinations
from operator import and_, or_
from pathlib import Path

from forms import SCALAR_FORMS, matrix_forms

SCALAR_TRAITS = dict.fromkeys(("FFMA", "FFMA2", "DFMA", "HFMA2", "IDP"), "kMultiplyAdd") | {
    "LDS": "kSharedLoad"
}
INSTRUCTION = re.compile(r"\*/\s+(?:@\S+ )?(\w+).*/\* 0x(\w{16}) \*/\s+/\* 0x(\w{16}) \*/")
OPCODE_MASK = 0xFFF
ALL_REGISTERS = 1  # in the top three bits of an opcode
# Bits that hold neither operands nor scheduling. The table gives them from bit 32 up.
MODIFIER_BITS = [62, 63, *range(72, 92)]
MODIFIER_SHIFT = 32

Encodings = dict[str, list[int]]  # by mnemonic


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@dataclass
class Toolkit:
    ptxas: str
    nvdisasm: str

    @staticmethod
    def under(folder: str) -> "Toolkit":
        tools = [shutil.which(name, path=folder) or shutil.which(name) for name in ("ptxas", "nvdisasm")]
        if None in tools:
            sys.exit(f"ptxas and nvdisasm must be in {folder} or on PATH")
        return Toolkit(*map(str, tools))

    def release(self) -> str:
        return str(re.findall(r"release ([\d.]+)", output_of(self.ptxas, "--version"))[0])

    def targets(self) -> dict[int, str]:
        """For each SM from Volta on, the target with the most instructions."""
        found = sorted(set(re.findall(r"'(sm_(\d+)a?)'", output_of(self.ptxas, "--help"))))
        return {int(sm): name for name, sm in found if int(sm) >= 70}

    def newest_ptx(self, work: Path) -> str:
        (work / "new.ptx").write_text(".version 99.0\n.target sm_75\n")
        refusal = subprocess.run(
            [self.ptxas, "new.ptx"], cwd=work, capture_output=True, text=True, check=False
        )
        return str(re.findall(r"current version is '([\d.]+)'", refusal.stderr)[0])


def kernel(index: int, form: str) -> str:
    kept = [("%d0", "b32"), ("%df0", "f32"), ("%dfd0", "f64")]
    return (
        f".entry form{index}(.param .u64 at) {{ .reg .b32 %r, %d<128>; .reg .f32 %f, %df<128>; "
        ".reg .f64 %fd, %dfd<8>; .reg .b64 %rd, %out; .reg .pred %p; ld.param.u64 %out, [at]; "
        "ld.global.b32 %r, [%out]; ld.global.b64 %rd, [%out+8]; mov.b32 %f, %r; mov.b64 %fd, %rd; "
        f"setp.ne.b32 %p, %r, 0; {form} "
        + "".join(f"st.global.{kind} [%out], {result}; " for result, kind in kept if result in form)
        + "ret; }"
    )


def assemble(toolkit: Toolkit, target: str, forms: list[str], cubin: Path) -> list[str]:
    """Writes one kernel for each form that the target accepts, and returns those forms."""
    head = [f".version {toolkit.newest_ptx(cubin.parent)}", f".target {target}", ".address_size 64"]
    source = cubin.with_suffix(".ptx")
    while True:
        source.write_text("\n".join(head + [kernel(*numbered) for numbered in enumerate(forms)]))
        command = [toolkit.ptxas, "-arch", target, str(source), "-o", str(cubin)]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode == 0:
            return forms
        refused = {int(line) for line in re.findall(r"line (\d+); (?:error|fatal)", result.stderr)}
        remaining = [form for line, form in enumerate(forms, len(head) + 1) if line not in refused]
        if len(remaining) == len(forms):
            sys.exit(f"ptxas failed for {target}:\n{result.stderr}")
        forms = remaining


def encodings_by_opcode(toolkit: Toolkit, cubin: Path) -> dict[int, Encodings]:
    found: dict[int, Encodings] = defaultdict(lambda: defaultdict(list))
    for mnemonic, low, high in INSTRUCTION.findall(output_of(toolkit.nvdisasm, "-c", "-hex", "-ndf", cubin)):
        found[int(low, 16) & OPCODE_MASK][mnemonic].append(int(high + low, 16))
    return found


def deciding_mask(encodings: Encodings) -> int:
    """The fewest modifier bits that tell apart the mnemonics which share one opcode."""
    varying = reduce(or_, (reduce(or_, words) ^ reduce(and_, words) for words in encodings.values()))
    steady = [1 << bit for bit in MODIFIER_BITS if not varying >> bit & 1]
    for count in range(len(encodings)):
        for bits in combinations(steady, count):
            if len({words[0] & sum(bits) for words in encodings.values()}) == len(encodings):
                return sum(bits)
    sys.exit(f"no modifier tells {', '.join(encodings)} apart")


def rows(sm: int, found: dict[int, Encodings]) -> list[str]:
    opcodes: dict[tuple[str, int, int], list[int]] = defaultdict(list)
    for opcode, encodings in sorted(found.items()):
        traits = {m: f"bit({m})" if m.endswith("MMA") else SCALAR_TRAITS.get(m) for m in encodings}
        # Compilers also load constants with multiply-adds that take an immediate.
        if not any(traits.values()) or ("kMultiplyAdd" in traits.values() and opcode >> 9 != ALL_REGISTERS):
            continue
        if not all(traits.values()):
            sys.exit(f"on sm_{sm}, {', '.join(encodings)} share the opcode {opcode:#x}")
        mask = deciding_mask(encodings)
        for mnemonic, words in encodings.items():
            key = str(traits[mnemonic]), mask >> MODIFIER_SHIFT, (words[0] & mask) >> MODIFIER_SHIFT
            opcodes[key].append(opcode)
    return [
        f"{{{sm}, {trait}, {{{', '.join(map(hex, listed))}}}{f', {mask:#x}, {value:#x}' if mask else ''}}},"
        for (trait, mask, value), listed in sorted(opcodes.items())
    ]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("tools", nargs="+", metavar="TOOLS")
    parser.add_argument("--sm", type=int, action="append", help="derive only this SM's rows")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave each target's PTX and cubin here")
    arguments = parser.parse_args()
    toolkits = [Toolkit.under(folder) for folder in reversed(arguments.tools)]
    targets = {sm: (toolkit, name) for toolkit in toolkits for sm, name in toolkit.targets().items()}
    forms = matrix_forms()
    unused = set(forms)
    print("// Written by sass/derive/derive.py. Run that again rather than edit this.")
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for sm in arguments.sm or sorted(targets):
            toolkit, target = targets[sm]
            cubin = folder / f"{target}.cubin"
            accepted = set(assemble(toolkit, target, forms + SCALAR_FORMS, cubin)) & set(forms)
            unused -= accepted
            print(f"// {target}: {len(accepted)} of {len(forms)} forms, by ptxas {toolkit.release()}")
            print("\n".join(rows(sm, encodings_by_opcode(toolkit, cubin))), flush=True)
    if unused and not arguments.sm:
        sys.exit("no target accepts these forms:\n" + "\n".join(sorted(unused)))


if __name__ == "__main__":
    main()
