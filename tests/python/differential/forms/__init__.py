"""The instruction forms of compute capability 8.0, by family."""

from . import approximate, comparison, conversion, floating, integer, memory, shapes, video, warp

FAMILIES = {
    "integer": integer.arithmetic,
    "carry": integer.carries,
    "bits": integer.bits,
    "operand_shapes": shapes.forms,
    "comparison": comparison.forms,
    "conversion": conversion.forms,
    "floating": floating.full_precision,
    "half": floating.half_precision,
    "approximate": approximate.forms,
    "scalar_video": video.scalar,
    "simd_video": video.simd,
    "move": memory.moves,
    "memory": memory.accesses,
    "atomic": memory.atomics,
    "warp": warp.forms,
}
