#pragma once

// NVRTC itself declares printf, the only function here that a device has.
#include <stddef.h>
