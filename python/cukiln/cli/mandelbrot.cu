// Counts the steps that each pixel's point takes to leave the circle of radius 2.
__global__ void mandelbrot(unsigned char* steps, int width, int height, float left, float top,
                           float pixel, int most_steps) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (column >= width || row >= height) return;

  const float cx = left + column * pixel;
  const float cy = top + row * pixel;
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
