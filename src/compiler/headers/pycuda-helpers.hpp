// What CUDA 13 leaves of PyCUDA's helpers. Those that read textures and surfaces went with texture
// references, and the error for using one says so.
#pragma once

#include <pycuda-complex.hpp>

typedef float fp_tex_float;
typedef int2 fp_tex_double;
typedef uint2 fp_tex_cfloat;
typedef int4 fp_tex_cdouble;
