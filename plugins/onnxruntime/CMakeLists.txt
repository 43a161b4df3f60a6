cukiln_plugin(onnxruntime inference.cpp kernel.cpp library.cpp)
target_link_libraries(cukiln_onnxruntime PRIVATE cukiln cukiln_support)
if(NOT WIN32)
  # ONNX Runtime closes it after each session, and its one domain would leak each time.
  target_link_options(cukiln_onnxruntime PRIVATE LINKER:-z,nodelete ${cukiln_no_undefined})
endif()
