# ONNX Runtime opens this library by its path, and nothing links to it.
add_library(cukiln_onnxruntime MODULE inference.cpp kernel.cpp library.cpp)
add_library(cukiln::onnxruntime ALIAS cukiln_onnxruntime)
target_link_libraries(cukiln_onnxruntime PRIVATE cukiln cukiln_support)
set_target_properties(cukiln_onnxruntime PROPERTIES EXPORT_NAME onnxruntime INSTALL_RPATH $ORIGIN)
if(NOT WIN32)
  # ONNX Runtime closes it after each session, and its one domain would leak each time.
  target_link_options(cukiln_onnxruntime PRIVATE LINKER:-z,nodelete ${cukiln_no_undefined})
endif()

if(CUKILN_INSTALL)
  # Beside the library that it uses.
  set(folder ${CMAKE_INSTALL_LIBDIR})
  if(WIN32)
    set(folder ${CMAKE_INSTALL_BINDIR})
  endif()
  install(TARGETS cukiln_onnxruntime EXPORT cukiln LIBRARY DESTINATION ${folder})
endif()

if(CUKILN_PYTHON)
  add_dependencies(_core cukiln_onnxruntime)
  install(TARGETS cukiln_onnxruntime LIBRARY DESTINATION cukiln COMPONENT python EXCLUDE_FROM_ALL)
endif()
