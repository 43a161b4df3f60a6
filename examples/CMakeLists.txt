add_executable(saxpy saxpy.cpp)
target_link_libraries(saxpy PRIVATE cukiln::cukiln)

add_test(NAME example_saxpy COMMAND saxpy)
set_tests_properties(example_saxpy PROPERTIES PASS_REGULAR_EXPRESSION "y\\[999\\] = 1999\n")

add_executable(tune tune.cpp)
target_link_libraries(tune PRIVATE cukiln::cukiln)

add_test(NAME example_tune COMMAND tune)
set_tests_properties(example_tune PROPERTIES
  ENVIRONMENT CUKILN_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache
  PASS_REGULAR_EXPRESSION "chosen.*x\\[1023\\] = 42\n")
