add_executable(saxpy saxpy.cpp)
target_link_libraries(saxpy PRIVATE cukiln::cukiln)

add_test(NAME example_saxpy COMMAND saxpy)
set_tests_properties(example_saxpy PROPERTIES PASS_REGULAR_EXPRESSION "y\\[999\\] = 1999\n")
