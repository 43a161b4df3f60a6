add_subdirectory(onnxruntime)

if(PROJECT_IS_TOP_LEVEL)
  option(CUKILN_TENSORRT "Build the TensorRT plugin library, against the SDK in TENSORRT_ROOT" OFF)
endif()
if(CUKILN_TENSORRT)
  add_subdirectory(tensorrt)
endif()
