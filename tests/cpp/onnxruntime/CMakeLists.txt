# Compiling abi_check.cpp is its test. tests/python/engines builds and runs the other two.
find_path(onnxruntime_headers onnxruntime_c_api.h HINTS ${CUKILN_ONNXRUNTIME}/include
          PATH_SUFFIXES onnxruntime onnxruntime/core/session NO_CACHE)
if(NOT onnxruntime_headers)
  message(STATUS "Without ONNX Runtime's headers, plugins/onnxruntime/abi.hpp is unchecked")
  return()
endif()

add_library(onnxruntime_checks OBJECT
  abi_check.cpp cuda_as_cpu.cpp ${PROJECT_SOURCE_DIR}/examples/run_onnx.cpp)
target_include_directories(onnxruntime_checks PRIVATE ${PROJECT_SOURCE_DIR}/plugins/onnxruntime)
target_include_directories(onnxruntime_checks SYSTEM PRIVATE ${onnxruntime_headers})
target_compile_options(onnxruntime_checks PRIVATE -Wall -Wextra -O0)
