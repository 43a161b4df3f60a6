// The algorithms of kernels.cu as one would write them for a processor, compiled with -O2.

#pragma GCC visibility push(default)
extern "C" {

void plain_mandelbrot(int* steps, int width, int height, int most_steps) {
  for (int row = 0; row < height; ++row) {
    for (int column = 0; column < width; ++column) {
      const float cx = -2.0F + column * (3.0F / width);
      const float cy = -1.0F + row * (2.0F / height);
      float x = 0;
      float y = 0;
      int step = 0;
      for (; step < most_steps && x * x + y * y <= 4; ++step) {
        const float next_x = x * x - y * y + cx;
        y = 2 * x * y + cy;
        x = next_x;
      }
      steps[row * width + column] = step;
    }
  }
}

void plain_saxpy(float a, const float* x, float* y, int n) {
  for (int i = 0; i < n; ++i) y[i] += a * x[i];
}

void plain_product(const float* a, const float* b, float* c, int n) {
  for (int row = 0; row < n; ++row) {
    for (int column = 0; column < n; ++column) {
      float sum = 0;
      for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + column];
      c[row * n + column] = sum;
    }
  }
}
}
#pragma GCC visibility pop
