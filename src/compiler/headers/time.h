#pragma once

// NVRTC itself declares clock and clock_t.
typedef long long time_t;

#define CLOCKS_PER_SEC 1000000L
