# It needs only headers: TensorRT's, and the CUDA runtime's, which those include.
find_path(TensorRT_INCLUDE_DIR NvInferRuntime.h
  HINTS ${TENSORRT_ROOT} ENV TENSORRT_ROOT PATH_SUFFIXES include)
find_path(TensorRT_CUDA_INCLUDE_DIR cuda_runtime_api.h
  HINTS ${CUDAToolkit_ROOT} ENV CUKILN_CUDA_ROOT ENV CUDA_PATH ENV CUDA_HOME
  PATHS /usr/local/cuda PATH_SUFFIXES include)
if(NOT TensorRT_INCLUDE_DIR)
  message(FATAL_ERROR "CUKILN_TENSORRT needs NvInferRuntime.h, which pip's TensorRT lacks. "
                      "Set TENSORRT_ROOT to the folder of TensorRT's SDK.")
endif()
if(NOT TensorRT_CUDA_INCLUDE_DIR)
  message(FATAL_ERROR "TensorRT's headers need cuda_runtime_api.h. "
                      "Set CUDAToolkit_ROOT to the folder of a CUDA toolkit.")
endif()

cukiln_plugin(tensorrt library.cpp plugin.cpp report.cpp)
target_include_directories(cukiln_tensorrt SYSTEM PRIVATE
  ${TensorRT_INCLUDE_DIR} ${TensorRT_CUDA_INCLUDE_DIR})
target_link_libraries(cukiln_tensorrt PRIVATE cukiln cukiln_internal)
if(NOT WIN32)
  # A plugin may outlive the registry's hold on the library.
  target_link_options(cukiln_tensorrt PRIVATE LINKER:-z,nodelete LINKER:--no-undefined)
endif()
