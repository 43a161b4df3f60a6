# This layer is part of the one shared library, which src/runtime makes.
include(${PROJECT_SOURCE_DIR}/cmake/embed.cmake)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(cukiln_ops OBJECT ${sources})
target_link_libraries(cukiln_ops PRIVATE cukiln_internal)
cukiln_embed(cukiln_ops ${CMAKE_CURRENT_SOURCE_DIR}/device operator_headers.inc)
target_link_libraries(cukiln PRIVATE cukiln_ops)
