find_package(Threads REQUIRED)

# Only {fmt}'s headers are used. A Python environment has them from the cmeel-fmt wheel.
# find_package(Python) would cache its choice, and so make it for a parent project too.
if(Python_EXECUTABLE)
  set(cukiln_python ${Python_EXECUTABLE})
endif()
find_program(cukiln_python NAMES python3 python NAMES_PER_DIR NO_CACHE)
if(cukiln_python)
  execute_process(
    COMMAND ${cukiln_python} -c
            "import sys; print(*(p + '/cmeel.prefix/include' for p in sys.path if p), sep=';')"
    OUTPUT_VARIABLE wheel_include_folders OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
find_path(fmt_headers fmt/base.h HINTS ${wheel_include_folders} NO_CACHE)
if(NOT fmt_headers)
  message(FATAL_ERROR "cukiln needs the headers of {fmt} 11 or later. Run `pip install cmeel-fmt`, "
                      "or add the prefix of a copy to CMAKE_PREFIX_PATH.")
endif()

# NVTX 3 is headers only. A wheel's build always has them, from NVIDIA's nvidia-nvtx wheel.
list(TRANSFORM wheel_include_folders REPLACE "cmeel.prefix/include$" nvidia/cu13/include
     OUTPUT_VARIABLE nvidia_include_folders)
find_path(nvtx_headers nvtx3/nvToolsExt.h HINTS ${nvidia_include_folders}
          PATHS /usr/local/cuda/include $ENV{CUDA_PATH}/include NO_CACHE)
if(NOT nvtx_headers)
  message(STATUS "cukiln will show no ranges in profilers. For those, `pip install nvidia-nvtx`.")
endif()
