file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(cukiln SHARED ${sources})
add_library(cukiln::cukiln ALIAS cukiln)
target_include_directories(cukiln PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(cukiln PUBLIC cxx_std_20)
target_link_libraries(cukiln PRIVATE cukiln_compiler cukiln_driver cukiln_cpu)
if(NOT WIN32)
  # The library's threads and exit handlers outlive any dlclose.
  target_link_options(cukiln PRIVATE LINKER:-z,nodelete ${cukiln_no_undefined})
  # Calls within the library go straight there, not through its export table.
  target_link_options(cukiln PRIVATE LINKER:-Bsymbolic-functions)
  # A wheel cannot hold the links that go with a versioned name.
  if(NOT CUKILN_PYTHON)
    set_target_properties(cukiln PROPERTIES
      VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  endif()
endif()
