#pragma once

// NVRTC itself declares memcpy and memset, the only functions here that a device has.
#include <stddef.h>
