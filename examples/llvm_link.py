"""A little compiler: a formula in `x` becomes LLVM IR, then PTX, and is linked and launched.

The formula may call functions that were written in CUDA C++, and those of NVIDIA's libdevice.
It needs `pip install llvmlite`.
"""

import ast

import numpy as np
from llvmlite import binding, ir

import cukiln

# A path to what `nvcc -rdc=true` made of this would do as well.
LIBRARY = """
extern "C" __device__ float clamp(float x, float low, float high) {
    return fminf(fmaxf(x, low), high);
}
extern "C" __device__ float smoothstep(float x) { return x * x * (3 - 2 * x); }
"""
LIBDEVICE = {"exp": "__nv_expf", "sin": "__nv_sinf"}

FLOAT, INT = ir.FloatType(), ir.IntType(32)
OPERATIONS = {ast.Add: "fadd", ast.Sub: "fsub", ast.Mult: "fmul", ast.Div: "fdiv"}


def call(builder: ir.IRBuilder, name: str, result: ir.Type, arguments: list[ir.Value]) -> ir.Value:
    """Calls a function that the module only declares."""
    module = builder.module
    if name not in module.globals:
        ir.Function(module, ir.FunctionType(result, [value.type for value in arguments]), name)
    return builder.call(module.globals[name], arguments)


def evaluate(builder: ir.IRBuilder, node: ast.expr, x: ir.Value) -> ir.Value:
    match node:
        case ast.Name("x"):
            return x
        case ast.Constant(int() | float() as number):
            return FLOAT(number)
        case ast.BinOp(left, operator, right) if type(operator) in OPERATIONS:
            emit = getattr(builder, OPERATIONS[type(operator)])
            return emit(evaluate(builder, left, x), evaluate(builder, right, x))
        case ast.Call(ast.Name(name), arguments):
            values = [evaluate(builder, argument, x) for argument in arguments]
            return call(builder, LIBDEVICE.get(name, name), FLOAT, values)
    raise SyntaxError(f"cannot compile {ast.unparse(node)}")


def to_llvm(formula: str) -> ir.Module:
    """The kernel `apply(float* values, int count)`, which works in place."""
    module = ir.Module()
    kernel = ir.Function(module, ir.FunctionType(ir.VoidType(), [FLOAT.as_pointer(), INT]), "apply")
    kernel.calling_convention = "ptx_kernel"
    values, count = kernel.args
    builder = ir.IRBuilder(kernel.append_basic_block())
    block, size, thread = (
        call(builder, f"llvm.nvvm.read.ptx.sreg.{register}.x", INT, [])
        for register in ("ctaid", "ntid", "tid")
    )
    index = builder.add(builder.mul(block, size), thread)
    with builder.if_then(builder.icmp_signed("<", index, count)):
        place = builder.gep(values, [index])
        tree = ast.parse(formula, mode="eval")
        builder.store(evaluate(builder, tree.body, builder.load(place)), place)
    builder.ret_void()
    return module


def to_ptx(module: ir.Module) -> str:
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    machine = binding.Target.from_triple("nvptx64-nvidia-cuda").create_target_machine(cpu="sm_75")
    return machine.emit_assembly(binding.parse_assembly(str(module)))


def compile_formula(formula: str) -> cukiln.Kernel:
    return cukiln.link(to_ptx(to_llvm(formula)), LIBRARY)["apply"]


if __name__ == "__main__":
    formula = "smoothstep(clamp(x, 0, 1)) + exp(0 - x * x)"
    values = np.linspace(-0.5, 1.5, 5, dtype=np.float32)
    print("x =", *(f"{x:.3f}" for x in values))
    compile_formula(formula).over(values.size)(values, np.int32(values.size))
    print(formula, "=", *(f"{y:.3f}" for y in values))
