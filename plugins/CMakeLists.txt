# Makes cukiln_<name> from the sources that follow. Its engine opens it by its path, so nothing
# links to it, and it is installed beside the library that it uses.
function(cukiln_plugin name)
  set(target cukiln_${name})
  add_library(${target} MODULE ${ARGN})
  add_library(cukiln::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name} INSTALL_RPATH $ORIGIN)

  if(CUKILN_INSTALL)
    set(folder ${CMAKE_INSTALL_LIBDIR})
    if(WIN32)
      set(folder ${CMAKE_INSTALL_BINDIR})
    endif()
    install(TARGETS ${target} EXPORT cukiln LIBRARY DESTINATION ${folder})
  endif()

  if(CUKILN_PYTHON)
    add_dependencies(_core ${target})
    install(TARGETS ${target} LIBRARY DESTINATION cukiln COMPONENT python EXCLUDE_FROM_ALL)
  endif()
endfunction()

add_subdirectory(onnxruntime)

if(PROJECT_IS_TOP_LEVEL)
  option(CUKILN_TENSORRT "Build the TensorRT plugin library, against the SDK in TENSORRT_ROOT" OFF)
endif()
if(CUKILN_TENSORRT)
  add_subdirectory(tensorrt)
endif()
