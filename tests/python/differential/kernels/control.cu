// Calls, jumps, locks and the heap.

__device__ __noinline__ unsigned count_queens(unsigned all, unsigned columns, unsigned left,
                                              unsigned right) {
  if (columns == all) return 1;
  unsigned count = 0;
  for (unsigned open = all & ~(columns | left | right); open != 0; open &= open - 1) {
    unsigned queen = open & -open;
    count += count_queens(all, columns | queen, (left | queen) << 1, (right | queen) >> 1);
  }
  return count;
}

__global__ void recursion(unsigned* counts) {
  unsigned size = threadIdx.y + 1, queen = 1U << threadIdx.x % size;
  counts[threadIdx.y * blockDim.x + threadIdx.x] =
      count_queens((1U << size) - 1, queen, queen << 1, queen >> 1);
}

__device__ int halve(int x) { return x / 2; }
__device__ int triple(int x) { return 3 * x + 1; }
__device__ int fold(int x) { return x % 1000 + x / 1000; }
__device__ int (*steps[])(int) = {halve, triple, fold};

__global__ void function_pointers(int* x) {
  int& value = x[blockIdx.x * blockDim.x + threadIdx.x];
  for (int i = 0; i < 12; ++i) value = steps[(value + i) % 3](value);
}

struct Shape {
  __device__ virtual int area() const = 0;
};

struct Square : Shape {
  int side;
  __device__ explicit Square(int side) : side(side) {}
  __device__ int area() const override { return side * side; }
};

struct Triangle : Shape {
  int base, height;
  __device__ Triangle(int base, int height) : base(base), height(height) {}
  __device__ int area() const override { return base * height / 2; }
};

struct Measure {
  char tag;
  short rest[3];
  double area;
};

__device__ __noinline__ Measure measure(const Shape& shape, Measure m) {
  return {char(m.tag + 1), {m.rest[2], m.rest[0], m.rest[1]}, m.area + shape.area()};
}

__global__ void virtual_calls(int* x) {
  int& value = x[threadIdx.x];
  Square square(value);
  Triangle triangle(value, threadIdx.x);
  const Shape* shapes[] = {&square, &triangle};
  Measure m = measure(*shapes[value % 2], {char(value % 100), {1, -2, short(value)}, 0.5});
  value = int(m.area * 2) + m.tag * m.rest[2] + m.rest[0];
}

__global__ void interpreter(const unsigned char* code, unsigned* results, int length) {
  unsigned a = threadIdx.x, b = 1;
  for (int at = 0; at < length; ++at) {
    switch (code[threadIdx.x * length + at]) {
      case 0: a += b; break;
      case 1: b ^= a << 3; break;
      case 2: a *= 2654435761U; break;
      case 3: b = __popc(a) + b / 3; break;
      case 4: at += a & 1; break;
      case 5: a = a % (b | 1) + 7; [[fallthrough]];
      case 6: b -= a; break;
      case 7: a = __brev(a); break;
      case 8: b = max(a, b) >> 1; break;
      case 9: a = ~a + __clz(b); break;
      case 10: b = __umulhi(a, b) + at; break;
      default: a ^= b;
    }
  }
  results[threadIdx.x] = a + b;
}

__global__ void spin_lock(int* locks, volatile int* sums) {
  int account = threadIdx.x % 3;
  while (atomicCAS(&locks[account], 0, 1) != 0) {
  }
  __threadfence();
  sums[account] = sums[account] + threadIdx.x * blockIdx.x;
  __threadfence();
  atomicExch(&locks[account], 0);
}

// The first warp fills a buffer and the second drains it, in step through two named barriers.
__global__ void producer_consumer(const int* x, int* sums, int rounds) {
  __shared__ int buffer[32];
  int lane = threadIdx.x % 32, sum = 0;
  for (int round = 0; round < rounds; ++round) {
    if (threadIdx.x < 32) {
      buffer[lane] = x[round * 32 + lane];
      asm volatile("bar.arrive 1, 64; bar.sync 2, 64;" ::: "memory");
    } else {
      asm volatile("bar.sync 1, 64;" ::: "memory");
      sum += buffer[(lane + round) % 32] * round;
      asm volatile("bar.arrive 2, 64;" ::: "memory");
    }
  }
  if (threadIdx.x >= 32) sums[lane] = sum;
}

struct Node {
  int digit;
  Node* next;
};

__global__ void linked_list(int* x) {
  Node* list = nullptr;
  for (int rest = x[threadIdx.x]; rest != 0; rest /= 10) list = new Node{rest % 10, list};
  int value = 0;
  while (Node* node = list) {
    value = value * 11 + node->digit;
    list = node->next;
    delete node;
  }
  x[threadIdx.x] = value;
}
