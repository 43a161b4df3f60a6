// The kernels of one of curandom's generators. STATE names its type in cuRAND's device API, and
// SOBOL_BITS is defined for the quasi-random ones. Generator g of `count` makes the elements
// g, g + count, and so on.
//
// No macro makes or hides a kernel, since that would cost another pass over cuRAND's headers.

#include <curand_kernel.h>

using State = STATE;
using Count = unsigned long long;

// The host reads the size of a state from this.
__device__ State one_state;

__device__ inline Count generator() { return Count(blockIdx.x) * blockDim.x + threadIdx.x; }

template <class T, class Draw>
__device__ void fill(State* states, Count count, T* data, Count size, Draw draw) {
  if (generator() >= min(count, size)) return;
  State state = states[generator()];
#pragma unroll 1
  for (Count i = generator(); i < size; i += count) data[i] = draw(&state, i);
  states[generator()] = state;
}

template <class T>
__device__ void fill_poisson(State* states, Count count, T* data, Count size, double rate) {
  fill(states, count, data, size, [=](State* state, Count i) {
    const double own = rate < 0 ? data[i] : rate;  // A negative rate stands for the element's.
    return own > 0 ? curand_poisson(state, own) : 0;
  });
}

extern "C" {

__global__ void uniform_float32(State* states, Count count, float* data, Count size) {
  fill(states, count, data, size, [](State* state, Count) { return curand_uniform(state); });
}

__global__ void uniform_float64(State* states, Count count, double* data, Count size) {
  fill(states, count, data, size, [](State* state, Count) { return curand_uniform_double(state); });
}

// Of a 64-bit Sobol number, it is the upper half that varies.
__global__ void uniform_uint32(State* states, Count count, unsigned* data, Count size) {
  constexpr int spare_bits = 8 * sizeof(curand(states)) - 32;
  fill(states, count, data, size, [](State* state, Count) { return curand(state) >> spare_bits; });
}

__global__ void uniform_uint64(State* states, Count count, unsigned long long* data, Count size) {
  fill(states, count, data, size, [](State* state, Count) { return curand(state); });
}

__global__ void normal_float32(State* states, Count count, float* data, Count size) {
  fill(states, count, data, size, [](State* state, Count) { return curand_normal(state); });
}

__global__ void normal_float64(State* states, Count count, double* data, Count size) {
  fill(states, count, data, size, [](State* state, Count) { return curand_normal_double(state); });
}

__global__ void log_normal_float32(State* states, Count count, float* data, Count size, float mean,
                                   float deviation) {
  fill(states, count, data, size,
       [=](State* state, Count) { return curand_log_normal(state, mean, deviation); });
}

__global__ void log_normal_float64(State* states, Count count, double* data, Count size,
                                   double mean, double deviation) {
  fill(states, count, data, size,
       [=](State* state, Count) { return curand_log_normal_double(state, mean, deviation); });
}

__global__ void poisson_int32(State* states, Count count, int* data, Count size, double rate) {
  fill_poisson(states, count, data, size, rate);
}

__global__ void poisson_uint32(State* states, Count count, unsigned* data, Count size,
                               double rate) {
  fill_poisson(states, count, data, size, rate);
}

__global__ void poisson_float32(State* states, Count count, float* data, Count size, double rate) {
  fill_poisson(states, count, data, size, rate);
}

__global__ void poisson_float64(State* states, Count count, double* data, Count size, double rate) {
  fill_poisson(states, count, data, size, rate);
}

// The units are draws, sequences and subsequences. Without `distances`, all skip by `distance`.
__global__ void skip(State* states, Count count, int unit, const Count* distances, Count distance) {
  if (generator() >= count) return;
  if (distances != nullptr) distance = distances[generator()];
  State* state = &states[generator()];
  if (unit == 0) skipahead(distance, state);
#ifndef SOBOL_BITS
  if (unit == 1) skipahead_sequence(distance, state);
#endif
#ifdef SUBSEQUENCES
  if (unit == 2) skipahead_subsequence(distance, state);
#endif
}

// `table` holds seeds, or rows of direction vectors.
__global__ void start(State* states, Count count, void* table, void* scrambles, Count offset) {
  using Word = decltype(curand(states));
  const Count own = generator();
  if (own >= count) return;
  Word* words = static_cast<Word*>(table);
#if defined(SCRAMBLED)
  curand_init(words + own * SOBOL_BITS, static_cast<Word*>(scrambles)[own], offset, &states[own]);
#elif defined(SOBOL_BITS)
  curand_init(words + own * SOBOL_BITS, offset, &states[own]);
#else
  // Each has a subsequence of its own, so generators differ even if their seeds do not.
  curand_init(words[own], own, offset, &states[own]);
#endif
}

}  // extern "C"
