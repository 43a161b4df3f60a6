include(FetchContent)
FetchContent_Declare(GTest SYSTEM
  GIT_REPOSITORY https://github.com/google/googletest GIT_TAG v1.17.0 GIT_SHALLOW ON
  FIND_PACKAGE_ARGS)  # An installed copy is used if there is one.
FetchContent_MakeAvailable(GTest)
find_path(cuda_headers cuda.h PATHS /usr/local/cuda/include REQUIRED)

string(TOLOWER ${CMAKE_SYSTEM_NAME} system)
add_library(test_host OBJECT ${system}/host.cpp)
target_compile_options(test_host PRIVATE -Wall -Wextra -O0)

function(add_test_program program)
  target_link_libraries(${program} PRIVATE test_host GTest::gtest_main)
  target_compile_options(${program} PRIVATE -Wall -Wextra -O0)
  add_test(NAME ${program} COMMAND ${program} --gtest_brief=1)
  set_tests_properties(${program} PROPERTIES
    TIMEOUT 300 ENVIRONMENT CUKILN_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)
endfunction()

# Tests of the layers, which link them directly.
file(GLOB layer_sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(layer_tests ${layer_sources})
target_include_directories(layer_tests SYSTEM PRIVATE ${cuda_headers})
target_link_libraries(layer_tests PRIVATE cukiln_compiler cukiln_driver cukiln_cpu)
cukiln_precompile(layer_tests <gtest/gtest.h>)
add_test_program(layer_tests)

# Tests of the public API, which see only what a user does.
file(GLOB api_sources CONFIGURE_DEPENDS api/*_test.cpp)
add_executable(api_tests ${api_sources})
target_link_libraries(api_tests PRIVATE cukiln::cukiln)
cukiln_precompile(api_tests <gtest/gtest.h>)
add_test_program(api_tests)

add_subdirectory(faults)

if(WIN32)
  add_subdirectory(windows)
else()
  add_subdirectory(onnxruntime)
endif()
