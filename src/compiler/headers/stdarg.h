// NVRTC itself defines va_list and its macros.
