cmake_minimum_required(VERSION 3.25)
project(cukiln VERSION 0.1.0 LANGUAGES CXX)

option(CUKILN_INSTALL "Install cukiln's library, headers and CMake package" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL)
  option(CUKILN_PYTHON "Build the Python bindings" OFF)
  option(CUKILN_DEVELOP "Build the tests, examples and benchmarks" OFF)
  set(CUKILN_SANITIZE "" CACHE STRING "address (with UBSan and the fuzzers) or thread. Needs Clang.")
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
  endif()
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

if(CUKILN_SANITIZE)
  include(cmake/sanitizers.cmake)
endif()

include(cmake/dependencies.cmake)
include(cmake/precompile.cmake)
include(cmake/layers.cmake)
if(WIN32)
  include(cmake/windows.cmake)
endif()

foreach(layer support toolkit ptx compiler driver cpu runtime array ops compat tensorrt)
  add_subdirectory(src/${layer})
endforeach()

cukiln_precompile(cukiln_support)
cukiln_precompile(cukiln_cpu)
foreach(target cukiln_toolkit cukiln_ptx cukiln_compiler cukiln_driver cukiln cukiln_array cukiln_ops)
  cukiln_share_precompiled(${target} cukiln_support)
endforeach()

if(CUKILN_INSTALL)
  include(cmake/install.cmake)
endif()

if(CUKILN_PYTHON)
  add_subdirectory(bindings)
endif()

add_subdirectory(plugins)

if(CUKILN_DEVELOP)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests/cpp)
  add_subdirectory(benchmarks)
  add_subdirectory(tests/fuzz EXCLUDE_FROM_ALL)
endif()
