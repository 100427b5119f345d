"""The union model's recursion for elementary symmetric polynomials, as an LLVM intrinsic.

The recursion is unrolled for each number of streams. Its state then stays in registers, which is
three times as fast as memory-bound loops over arrays.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

VECTOR_WIDTH = 4
_DOUBLE_VECTOR = ir.VectorType(ir.DoubleType(), VECTOR_WIDTH)
_INT64_VECTOR = ir.VectorType(ir.IntType(64), VECTOR_WIDTH)


def _define_accumulation(
    typing_context: Any, stream_tuple: Any, density_bits: Any, column: Any, weight: Any, sums: Any
) -> Any:
    """Add ``weight * e_M(densities)`` to row M - 1 of `sums`, in four columns from `column`.

    `density_bits` holds the upper 32 bits of each float64 density. It and `sums` are contiguous
    arrays of shape (streams, columns). `stream_tuple` has one element per stream, since numba
    compiles a specialisation for each tuple length.
    """

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        _, bits_value, column_value, weight_value, sums_value = arguments

        def get_vector_pointer(array_type: Any, array_value: Any, row: int) -> Any:
            array = context.make_array(array_type)(context, builder, array_value)
            row_offset = builder.mul(builder.extract_value(array.shape, 1), column_value.type(row))
            pointer = builder.gep(array.data, [builder.add(row_offset, column_value)])
            element_type = context.get_data_type(array_type.dtype)
            return builder.bitcast(pointer, ir.VectorType(element_type, VECTOR_WIDTH).as_pointer())

        def load_densities(stream: int) -> Any:
            pointer = get_vector_pointer(signature.args[1], bits_value, stream)
            upper_bits = builder.zext(builder.load(pointer, align=4), _INT64_VECTOR)
            bits = builder.shl(upper_bits, _INT64_VECTOR([32] * VECTOR_WIDTH))
            return builder.bitcast(bits, _DOUBLE_VECTOR)

        def add_vectors(left: Any, right: Any) -> Any:
            return builder.fadd(left, right, flags=["contract"])

        weight_vector = _DOUBLE_VECTOR(ir.Undefined)
        for lane in range(VECTOR_WIDTH):
            lane_index = ir.IntType(32)(lane)
            weight_vector = builder.insert_element(weight_vector, weight_value, lane_index)

        polynomials = [weight_vector]  # weight · e_m at index m
        for stream in range(len(stream_tuple)):
            # e_m += p_n · e_(m-1)
            densities = load_densities(stream)
            products = [builder.fmul(densities, e_m, flags=["contract"]) for e_m in polynomials]
            updated = map(add_vectors, polynomials[1:], products[:-1], strict=True)
            polynomials = [weight_vector, *updated, products[-1]]

        for row, polynomial in enumerate(polynomials[1:]):
            pointer = get_vector_pointer(signature.args[4], sums_value, row)
            total = add_vectors(builder.load(pointer, align=8), polynomial)
            builder.store(total, pointer, align=8)

    return types.void(stream_tuple, density_bits, types.intp, types.float64, sums), generate_code


accumulate_symmetric_polynomials: Any = intrinsic(_define_accumulation)
