#pragma once

// NVRTC itself declares size_t, ptrdiff_t and NULL.
#ifndef offsetof
#define offsetof(__type, __member) ((size_t)__INTADDR__(&((__type*)0)->__member))
#endif
