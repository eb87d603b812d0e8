"""A vector of 16 float32 lanes for Numba kernels, which LLVM lowers to whatever SIMD the CPU has.

Numba's loop vectorizer does poorly on loops as short as 16 channels, and has no vector `exp`.
Numba's disk cache does not notice edits to this file: after one, touch the kernels that use it.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 16
LOG2_E = math.log2(math.e)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)

Vector = Any
inlined: Callable[..., Any] = njit(
    forceinline=True, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True
)


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(f"float32x{LANES}")


_vector = _VectorType()


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def _as_vector(context: Any, builder: Any, value: Any, numba_type: Any) -> Any:
    if numba_type == _vector:
        return value
    scalar = context.cast(builder, value, numba_type, types.float32)
    first = builder.insert_element(_FLOATS(ir.Undefined), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTEGERS(None))


def _lanewise(emit: Callable[..., Any]) -> Any:
    """An operation on two vectors; a number stands for a vector full of it."""

    def codegen(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_as_vector(context, builder, *pair) for pair in pairs))

    return intrinsic(lambda typing, a, b: (_vector(a, b), codegen))


def _overload_arithmetic(function: Any, instruction: str, flags: tuple[str, ...]) -> None:
    operation = _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=flags))
    overload(function)(lambda a, b: (lambda a, b: operation(a, b)) if _vector in (a, b) else None)


# "contract" allows fused multiply-add, and no reordering.
for _function, _instruction in [
    (operator.add, "fadd"),
    (operator.sub, "fsub"),
    (operator.mul, "fmul"),
    (operator.truediv, "fdiv"),
]:
    _overload_arithmetic(_function, _instruction, ("contract",))

# NaN in `a` is passed on.
maximum = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", b, a), b, a))


def _add_to_exponent(builder: Any, value: Any, low_bits: Any) -> Any:
    shifted = builder.shl(builder.bitcast(low_bits, _INTEGERS), _INTEGERS([23] * LANES))
    return builder.bitcast(builder.add(builder.bitcast(value, _INTEGERS), shifted), _FLOATS)


_scale = _lanewise(_add_to_exponent)
_first = _lanewise(lambda builder, a, b: a)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), _FLOATS.as_pointer())


@intrinsic
def load(typing: Any, array: Any, offset: Any) -> Any:
    """The 16 values from a flat offset into a contiguous float32 array, unchecked."""

    def codegen(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4)

    return _vector(array, types.intp), codegen


@intrinsic
def load_one(typing: Any, array: Any, offset: Any) -> Any:
    """The one value at a flat offset, in every lane."""

    def codegen(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = builder.bitcast(_address(context, builder, signature, values), ir.FloatType().as_pointer())
        return _as_vector(context, builder, builder.load(address), types.float32)

    return _vector(array, types.intp), codegen


@intrinsic
def store(typing: Any, array: Any, offset: Any, value: Any) -> Any:
    """The reverse of `load`."""

    def codegen(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=4)

    return types.void(array, types.intp, _vector), codegen


@intrinsic
def add_total(typing: Any, array: Any, offset: Any, value: Any) -> Any:
    """Add the sum of the lanes to the one value at a flat offset."""

    def codegen(context: Any, builder: Any, signature: Any, values: Any) -> None:
        total, width = values[2], LANES
        while width := width // 2:
            halves = [ir.VectorType(ir.IntType(32), width)(list(range(at, at + width))) for at in (0, width)]
            total = builder.fadd(*(builder.shuffle_vector(total, total, half) for half in halves))
        address = builder.bitcast(_address(context, builder, signature, values), ir.FloatType().as_pointer())
        total = builder.extract_element(total, ir.IntType(32)(0))
        builder.store(builder.fadd(builder.load(address), total), address)

    return types.void(array, types.intp, _vector), codegen


@intrinsic
def prefetch(typing: Any, array: Any, offset: Any) -> Any:
    """Ask for the cache line at a flat offset."""

    def codegen(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, values), cgutils.voidptr_t)
        int32 = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, int32, int32, int32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, int32(0), int32(3), int32(1)])

    return types.void(array, types.intp), codegen


@inlined
def zeros() -> Vector:
    return _first(0.0, 0.0)


@inlined
def add_to(array: Any, offset: int, value: Vector) -> None:
    store(array, offset, load(array, offset) + value)


@inlined
def exp2(x: Vector) -> Vector:
    """2**x for x <= 0, to a relative error of 3e-7. Exact at 0, so that slow decays do not drift."""
    x = maximum(x, -100.0)
    rounded = x + 12582912.0  # Adding 1.5 * 2**23 leaves the nearest integer in the low bits.
    f = x - (rounded - 12582912.0)
    power = 1.0 + f * (0.69314698 + f * (0.24022242 + f * (0.05550734 + f * (0.00967151 + f * 0.00132647))))
    return _scale(power, rounded)


@inlined
def softplus(x: Vector) -> Vector:
    """log(1 + exp(x)), as max(x, 0) + 2 atanh(e / (2 + e)) with e = exp(-|x|)."""
    e = exp2(maximum(x, 0.0 - x) * -LOG2_E)
    s = e / (e + 2.0)
    q = s * s
    return maximum(x, 0.0) + s * (2.0 + q * (2 / 3 + q * (2 / 5 + q * (2 / 7 + q * (2 / 9 + q * (2 / 10))))))


@inlined
def sigmoid(x: Vector) -> Vector:
    negative = 0.0 - x
    return exp2(maximum(negative, 0.0) * -LOG2_E) / (1.0 + exp2(maximum(x, negative) * -LOG2_E))
