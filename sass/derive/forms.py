"""The matrix instructions of the PTX ISA, in every documented form.

Each form is one statement. Inputs are %r (32 bits), %f, %fd, %rd (64 bits) and %p; results go to %dN, %dfN or
%dfdN. A list may hold more than a target accepts, since ptxas decides that.
"""

from collections.abc import Iterator
from itertools import product

FP8 = ("e4m3", "e5m2")
FP8_FP6_FP4 = (*FP8, "e3m2", "e2m3", "e2m1")
INT8, INT4 = ("s8", "u8"), ("s4", "u4")
HALF_OR_SINGLE = ("f16", "f32")
LAYOUTS = ("row.col", "row.row", "col.col", "col.row")
SATURATION = ("", ".satfinite")
BIT_OPERATIONS = (".xor.popc", ".and.popc")
ROUNDINGS = ("", ".rn", ".rz", ".rm", ".rp")
BITS = {"f64": 64, "f32": 32, "s32": 32, "tf32": 32, "f16": 16, "bf16": 16, "s4": 4, "u4": 4, "b1": 1}
REGISTER_CLASS = {"f64": "fd", "f32": "f"}
WARP, WARP_GROUP = 32, 128

Shape = tuple[int, int, int]

# What a tiled CUDA-core GEMM is made of.
SCALAR_FORMS = [
    "fma.rn.f32 %df0, %f, %f, %f;",
    "fma.rn.f64 %dfd0, %fd, %fd, %fd;",
    "fma.rn.f16x2 %d0, %r, %r, %r; fma.rn.f16x2 %d0, %d0, %r, %d0; fma.rn.f16x2 %d0, %d0, %d0, %r;",
    "fma.rn.bf16x2 %d0, %r, %r, %r; fma.rn.bf16x2 %d0, %d0, %r, %d0; fma.rn.bf16x2 %d0, %d0, %d0, %r;",
    "fma.rn.f32x2 %rd, %rd, %rd, %rd; cvt.u32.u64 %d0, %rd;",
    "dp4a.s32.s32 %d0, %r, %r, %r;",
    "ld.shared.b32 %d0, [%r];",
]


def inputs(kind: str, count: int) -> str:
    return "{" + ", ".join([f"%{REGISTER_CLASS.get(kind, 'r')}"] * count) + "}"


def results(kind: str, count: int) -> str:
    return "{" + ", ".join(f"%d{REGISTER_CLASS.get(kind, '')}{i}" for i in range(count)) + "}"


def registers(elements: int, bits: int, threads: int = WARP) -> int:
    return elements * bits // threads // max(bits, 32)


def named(shape: Shape) -> str:
    return "m{}n{}k{}".format(*shape)


def fragments(shape: Shape, a: str, d: str, c: str, sparse: bool = False, bits: int = 0) -> str:
    m, n, k = shape
    bits = bits or BITS.get(a, 8)
    operands = [
        results(d, registers(m * n, BITS[d])),
        inputs(a, registers(m * k // (2 if sparse else 1), bits)),
        inputs(a, registers(n * k, bits)),
        inputs(c, registers(m * n, BITS[c])),
    ]
    return ", ".join(operands + (["%r", "0"] if sparse else []))


def wmma() -> Iterator[str]:
    def form(layout: str, shape: Shape, a: str, c: str, before: str = "", after: str = "") -> str:
        head = f"wmma.mma.sync.aligned.{layout}.{named(shape)}"
        return f"{head}{before}.{c}.{a}.{a}.{c}{after} {fragments(shape, a, c, c)};"

    for layout, shape in product(LAYOUTS, [(16, 16, 16), (8, 32, 16), (32, 8, 16)]):
        for d, c in product(HALF_OR_SINGLE, repeat=2):
            half = inputs("f16", 8)
            operands = f"{results(d, BITS[d] // 4)}, {half}, {half}, {inputs(c, BITS[c] // 4)}"
            yield f"wmma.mma.sync.aligned.{layout}.{named(shape)}.{d}.{c} {operands};"
        yield from (form(layout, shape, a, "s32", after=clamp) for a, clamp in product(INT8, SATURATION))
        yield form(layout, shape, "bf16", "f32")
    for layout in LAYOUTS:
        yield form(layout, (16, 16, 8), "tf32", "f32")
        yield from (form(layout, (8, 8, 4), "f64", "f64", before=rounding) for rounding in ROUNDINGS)
    yield from (form("row.col", (8, 8, 32), a, "s32", after=clamp) for a, clamp in product(INT4, SATURATION))
    for operation in BIT_OPERATIONS:
        yield form("row.col", (8, 8, 128), "b1", "s32").replace("wmma.mma", f"wmma.mma{operation}")


def mma_form(head: str, shape: Shape, a: str, b: str, c: str, before: str = "", after: str = "") -> str:
    operands = fragments(shape, a, c, c, ".sp" in head, 4 if "mxf4" in before else 0)
    scales = ", %r, {0, 0}, %r, {0, 0}" if "block_scale" in before else ""
    return f"{head}.sync.aligned.{named(shape)}.row.col{before}.{c}.{a}.{b}.{c}{after} {operands}{scales};"


def mma_dense_only() -> Iterator[str]:
    for layout, (d, c) in product(LAYOUTS, [("f16", "f16"), ("f32", "f16"), ("f32", "f32")]):
        operands = f"{results(d, BITS[d] // 4)}, {{%r, %r}}, {{%r, %r}}, {inputs(c, BITS[c] // 4)}"
        yield f"mma.sync.aligned.m8n8k4.{layout}.{d}.f16.f16.{c} {operands};"
    for shape, rounding in product([(8, 8, 4), (16, 8, 4), (16, 8, 8), (16, 8, 16)], ROUNDINGS):
        yield mma_form("mma", shape, "f64", "f64", "f64", after=rounding)
    for shape, operation in product([(8, 8, 128), (16, 8, 128), (16, 8, 256)], BIT_OPERATIONS):
        yield mma_form("mma", shape, "b1", "b1", "s32", after=operation)
    for kinds, k in [(INT8, 16), (INT4, 32)]:
        for a, b, clamp in product(kinds, kinds, SATURATION):
            yield mma_form("mma", (8, 8, k), a, b, "s32", clamp)


def mma(head: str) -> Iterator[str]:
    def shapes(*depths: int) -> list[Shape]:
        return [(16, 8, k * (2 if ".sp" in head else 1)) for k in depths]

    for shape, (a, c) in product(shapes(8, 16), [("f16", "f16"), ("f16", "f32"), ("bf16", "f32")]):
        yield mma_form(head, shape, a, a, c)
    yield from (mma_form(head, shape, "tf32", "tf32", "f32") for shape in shapes(4, 8))
    for shape, a, b, c in product(shapes(32) if ".sp" in head else shapes(16, 32), FP8, FP8, HALF_OR_SINGLE):
        if head != "mma.sp" or c == "f32":
            yield mma_form(head, shape, a, b, c)
    for kinds, depths in [(INT8, (16, 32)), (INT4, (32, 64))]:
        for shape, a, b, clamp in product(shapes(*depths), kinds, kinds, SATURATION):
            yield mma_form(head, shape, a, b, "s32", clamp)
    if head == "mma.sp":
        return
    for shape, a, b in product(shapes(32), FP8_FP6_FP4, FP8_FP6_FP4):
        yield from (mma_form(head, shape, a, b, c, ".kind::f8f6f4") for c in HALF_OR_SINGLE)
        yield mma_form(head, shape, a, b, "f32", ".kind::mxf8f6f4.block_scale.scale_vec::1X", ".ue8m0")
    for kind, size, scale in [("mxf4", 2, "ue8m0"), ("mxf4nvf4", 2, "ue8m0"), ("mxf4nvf4", 4, "ue4m3")]:
        scaling = f".kind::{kind}.block_scale.scale_vec::{size}X"
        yield mma_form(head, shapes(64)[0], "e2m1", "e2m1", "f32", scaling, f".{scale}")


def wgmma() -> Iterator[str]:
    types = [("f16", "f16", "f16"), ("f32", "f16", "f16"), ("f32", "bf16", "bf16"), ("f32", "tf32", "tf32")]
    types += [*product(HALF_OR_SINGLE, FP8, FP8), *product(["s32"], INT8, INT8), ("s32", "b1", "b1")]
    for (d, a, b), n, sparse, in_registers in product(types, (8, 256), (False, True), (False, True)):
        if sparse and a == "b1":
            continue
        shape = named((64, n, 256 // BITS.get(a, 8) * (2 if sparse else 1)))
        operands = [
            results(d, registers(64 * n, BITS[d], WARP_GROUP)),
            inputs(a, 4) if in_registers else "%rd",
        ]
        operands += ["%rd", *(["%r", "0"] if sparse else []), "%p", *([] if d == "s32" else ["1", "1"])]
        operands += ["1"] * (2 - in_registers) if BITS.get(a) == 16 else []
        for clamp in SATURATION if a in INT8 else [""]:
            name = f"wgmma.mma_async{'.sp' * sparse}.sync.aligned.{shape}{clamp}.{d}.{a}.{b}"
            yield (
                f"wgmma.fence.sync.aligned; {name}{'.and.popc' * (a == 'b1')} {', '.join(operands)}; "
                "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
            )


def tcgen05(sparse: bool, a: str) -> Iterator[str]:
    operands = f"[%r], {a}, %rd, {'[%r], ' * sparse}%r"
    head = f"tcgen05.mma{'.sp' * sparse}"
    uses = ("fill", "use", "lastuse", "discard")
    collectors = ["", *(f".collector::a::{use}" for use in uses)]
    scalings = [("mxf8f6f4", ""), ("mxf8f6f4", ".scale_vec::1X"), ("mxf8f6f4", ".block32"), ("mxf4", "")]
    scalings += [("mxf4", ".scale_vec::2X"), ("mxf4", ".block32"), ("mxf4nvf4", ".scale_vec::2X")]
    scalings += [("mxf4nvf4", ".scale_vec::4X"), ("mxf4nvf4", ".block16"), ("mxf4nvf4", ".block32")]
    for group, (kind, size), collector in product((1, 2), scalings, collectors[:2]):
        name = f"{head}.cta_group::{group}.kind::{kind}.block_scale{size}{collector}"
        yield f"{name} {operands}, [%r], [%r], %p;"
    for kind in ("f16", "tf32", "f8f6f4", "i8"):
        for group in (1, 2):
            name = f"{head}.cta_group::{group}.kind::{kind}"
            yield from (
                f"{name}{option} {operands}, %p;" for option in collectors + [".ashift"] * (a != "%rd")
            )
            yield f"{name} {operands}, {inputs('s32', 4 * group)}, %p;"
            if kind in ("f16", "tf32"):
                yield f"{name} {operands}, %p, 2;"
        name = f"tcgen05.mma.ws{'.sp' * sparse}.cta_group::1.kind::{kind}"
        yield f"{name} {operands}, %p, %rd;"
        yield from (f"{name}.collector::b{buffer}::{use} {operands}, %p;" for buffer, use in enumerate(uses))


def matrix_forms() -> list[str]:
    forms = [*wmma(), *mma_dense_only(), *wgmma()]
    for head in ("mma", "mma.sp", "mma.sp::ordered_metadata"):
        forms += mma(head)
    for sparse, a in product((False, True), ("%rd", "[%r]")):
        forms += tcgen05(sparse, a)
    return forms
