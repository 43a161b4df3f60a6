# What all of cukiln's own code is compiled with.
add_library(cukiln_internal INTERFACE)
target_include_directories(cukiln_internal
  INTERFACE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_include_directories(cukiln_internal SYSTEM INTERFACE ${fmt_headers})
# A parent project with no build type would otherwise get a CPU device that crawls.
target_compile_options(cukiln_internal INTERFACE
  -Wall -Wextra $<$<OR:$<CONFIG:Release>,$<CONFIG:>>:-O2>)
target_link_libraries(cukiln_internal INTERFACE Threads::Threads ${CMAKE_DL_LIBS})

# A sanitizer's own functions are in the program, so a library that has one leaves them undefined.
if(NOT CUKILN_SANITIZE)
  set(cukiln_no_undefined LINKER:--no-undefined)
endif()

# Makes the static library cukiln_<name> from the current folder's sources.
function(cukiln_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "USES")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(cukiln_${name} STATIC ${sources})
  list(TRANSFORM layer_USES PREPEND cukiln_)
  target_link_libraries(cukiln_${name} PUBLIC cukiln_internal ${layer_USES})
endfunction()

include(${CMAKE_CURRENT_LIST_DIR}/embed.cmake)

# Adds the current folder's sources to the one shared library, which src/runtime makes. They can
# include its device/ as text, through <embedded>.
function(cukiln_layer_with_kernels name embedded)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_library(cukiln_${name} OBJECT ${sources})
  target_link_libraries(cukiln_${name} PRIVATE cukiln_internal)
  cukiln_embed(cukiln_${name} ${CMAKE_CURRENT_SOURCE_DIR}/device ${embedded})
  target_link_libraries(cukiln PRIVATE cukiln_${name})
endfunction()
