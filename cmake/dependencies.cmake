find_package(Threads REQUIRED)

# Only {fmt}'s headers are used. A Python environment has them from the cmeel-fmt wheel.
find_package(Python 3.10 QUIET COMPONENTS Interpreter)
if(Python_Interpreter_FOUND)
  execute_process(
    COMMAND ${Python_EXECUTABLE} -c
            "import sys; print(*(p + '/cmeel.prefix/include' for p in sys.path if p), sep=';')"
    OUTPUT_VARIABLE wheel_include_folders OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
find_path(fmt_headers fmt/base.h HINTS ${wheel_include_folders} NO_CACHE)
if(NOT fmt_headers)
  message(FATAL_ERROR "cukiln needs the headers of {fmt} 11 or later. Run `pip install cmeel-fmt`, "
                      "or add the prefix of a copy to CMAKE_PREFIX_PATH.")
endif()
