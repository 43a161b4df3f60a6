// The kernels of one of curandom's generators. STATE names its type in cuRAND's device API, and
// SOBOL_BITS is defined for the quasi-random ones. Generator g of `count` makes the elements
// g, g + count, and so on.

#include <curand_kernel.h>

using State = STATE;
using Count = unsigned long long;

// The host reads the size of a state from this.
__device__ State one_state;

template <class Work>
__device__ void with_state(State* states, Count count, Work work) {
  const Count generator = Count(blockIdx.x) * blockDim.x + threadIdx.x;
  if (generator >= count) return;
  State state = states[generator];
  work(&state, generator);
  states[generator] = state;
}

template <class Draw>
__device__ void for_each(State* states, Count count, Count size, Draw draw) {
  with_state(states, min(count, size), [&](State* state, Count first) {
#pragma unroll 1
    for (Count i = first; i < size; i += count) draw(state, i);
  });
}

#define FILL(name, Type, value)                                                                  \
  extern "C" __global__ void name(State* states, Count count, Type* data, Count size, Type mean, \
                                  Type deviation) {                                              \
    for_each(states, count, size, [&](State* state, Count i) { data[i] = value; });              \
  }

FILL(uniform_float32, float, curand_uniform(state))
FILL(uniform_float64, double, curand_uniform_double(state))
FILL(normal_float32, float, curand_normal(state))
FILL(normal_float64, double, curand_normal_double(state))
FILL(log_normal_float32, float, curand_log_normal(state, mean, deviation))
FILL(log_normal_float64, double, curand_log_normal_double(state, mean, deviation))
#if SOBOL_BITS == 64
FILL(uniform_uint32, unsigned, curand(state) >> 32)
FILL(uniform_uint64, unsigned long long, curand(state))
#else
FILL(uniform_uint32, unsigned, curand(state))
#endif

// One kernel serves every dtype, since cuRAND's Poisson is slow to compile. `code` is NumPy's
// character for the dtype. A negative rate stands for each element's own value.
extern "C" __global__ void poisson(State* states, Count count, void* data, Count size, int code,
                                   double rate) {
  float* floats = static_cast<float*>(data);
  double* doubles = static_cast<double*>(data);
  unsigned* integers = static_cast<unsigned*>(data);
  for_each(states, count, size, [&](State* state, Count i) {
    double own = rate;
    if (rate < 0) own = code == 'f' ? floats[i] : code == 'd' ? doubles[i] : integers[i];
    const unsigned value = own > 0 ? curand_poisson(state, own) : 0;
    if (code == 'f') {
      floats[i] = value;
    } else if (code == 'd') {
      doubles[i] = value;
    } else {
      integers[i] = value;
    }
  });
}

// Each generator skips by its own distance, if there are any, and otherwise by `distance`.
#define SKIP(name, skip)                                                              \
  extern "C" __global__ void name(State* states, Count count, const Count* distances, \
                                  Count distance) {                                   \
    with_state(states, count, [&](State* state, Count generator) {                    \
      skip(distances != nullptr ? distances[generator] : distance, state);            \
    });                                                                               \
  }

SKIP(skip_ahead, skipahead)

#ifdef SOBOL_BITS

extern "C" __global__ void start(State* states, Count count, void* directions,
                                 const void* scrambles, Count offset) {
  using Word = decltype(curand(states));
  const Count generator = Count(blockIdx.x) * blockDim.x + threadIdx.x;
  if (generator >= count) return;
  Word* own = static_cast<Word*>(directions) + generator * SOBOL_BITS;
#ifdef SCRAMBLED
  curand_init(own, static_cast<const Word*>(scrambles)[generator], offset, &states[generator]);
#else
  curand_init(own, offset, &states[generator]);
#endif
}

#else

SKIP(skip_ahead_sequence, skipahead_sequence)
#ifdef SUBSEQUENCES
SKIP(skip_ahead_subsequence, skipahead_subsequence)
#endif

// Each has a subsequence of its own, so generators differ even if their seeds do not.
extern "C" __global__ void start(State* states, Count count, const unsigned* seeds, Count offset) {
  const Count generator = Count(blockIdx.x) * blockDim.x + threadIdx.x;
  if (generator < count) curand_init(seeds[generator], generator, offset, &states[generator]);
}

#endif
