"""A portable vector of float32 lanes for numba, whose own vectorizer reaches half this speed.

LLVM maps it onto whatever registers the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 64
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)
_MANTISSA_BITS = 23


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__("Vector")


_vector = _VectorType()


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def _address(context: Any, builder: Any, array_type: Any, array: Any, start: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [start]), _FLOATS.as_pointer())


def _spread(context: Any, builder: Any, number: Any, number_type: Any) -> Any:
    if number_type is _vector:
        return number
    number = context.cast(builder, number, number_type, types.float32)
    first = builder.insert_element(_FLOATS(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTEGERS(0))


@intrinsic
def _load(typing: Any, array: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, array, *arguments), align=4, typ=_FLOATS)

    return _vector(array, types.intp), generate


@intrinsic
def _store(typing: Any, array: Any, start: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, array, *arguments[:2]), align=4)

    return types.void(array, types.intp, _vector), generate


def _lanewise(instruction: Callable[..., Any]) -> Any:
    """An operation on two vectors; a plain number stands for a vector that is full of it."""

    @intrinsic
    def operation(typing: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            operands = zip(arguments, signature.args, strict=True)
            return instruction(builder, *(_spread(context, builder, *each) for each in operands))

        return _vector(left, right), generate

    return operation


def _overload(symbol: Callable[..., Any], instruction: str) -> None:
    # "contract" lets a product and a sum fuse, and allows nothing else of fast-math.
    operation = _lanewise(
        lambda builder, left, right: getattr(builder, instruction)(left, right, flags=["contract"])
    )

    @overload(symbol, jit_options={"forceinline": True})
    def implement(left, right):  # noqa: ANN001, ANN202 (numba compares this with the lambda)
        return (lambda left, right: operation(left, right)) if _vector in (left, right) else None


for _symbol, _instruction in (
    (operator.add, "fadd"),
    (operator.sub, "fsub"),
    (operator.mul, "fmul"),
    (operator.truediv, "fdiv"),
):
    _overload(_symbol, _instruction)


def _keep_if(comparison: str) -> Any:
    return _lanewise(lambda build, a, b: build.select(build.fcmp_ordered(comparison, a, b), a, b))


@intrinsic
def _splat(typing: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _spread(context, builder, arguments[0], number)

    return _vector(number), generate


@intrinsic
def _low_bits_as_exponent(typing: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.shl(builder.bitcast(arguments[0], _INTEGERS), _INTEGERS(_MANTISSA_BITS))
        return builder.bitcast(bits, _FLOATS)

    return _vector(_vector), generate


@intrinsic
def _total(typing: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _FLOATS])
        name = f"llvm.vector.reduce.fadd.v{LANES}f32"
        reduce = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(reduce, [ir.FloatType()(0), arguments[0]])

    return types.float32(_vector), generate


load: Any = _load  # load(array, start): the lanes from array[start] on
store: Any = _store  # store(array, start, vector)
splat: Any = _splat  # splat(number): that number in every lane
total: Any = _total  # total(vector): the sum of its lanes
low_bits_as_exponent: Any = _low_bits_as_exponent  # a power of two in each lane
lesser, greater = _keep_if("<"), _keep_if(">")
