# These make a device of their own from a wrapped driver table. The library exports no way to do
# that, so they link its objects.
add_executable(fault_tests injection_test.cpp gpu_behaviour_test.cpp
  $<TARGET_OBJECTS:cukiln> $<TARGET_OBJECTS:cukiln_array> $<TARGET_OBJECTS:cukiln_ops>)
target_link_libraries(fault_tests PRIVATE cukiln_compiler cukiln_driver cukiln_cpu)
cukiln_precompile(fault_tests <gtest/gtest.h>)
add_test_program(fault_tests)
