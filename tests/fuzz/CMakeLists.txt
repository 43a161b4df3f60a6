# Any compiler builds the sources, so that they are linted. Only Clang has libFuzzer to link them with.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(fuzz_targets OBJECT ${sources})
target_link_libraries(fuzz_targets PUBLIC cukiln_compiler cukiln_driver cukiln_cpu)
target_compile_options(fuzz_targets PRIVATE -O0)

if(CUKILN_FUZZ)
  # The shared library hides its parsers, so this takes its objects.
  add_executable(fuzzer
    $<TARGET_OBJECTS:cukiln> $<TARGET_OBJECTS:cukiln_array> $<TARGET_OBJECTS:cukiln_ops>)
  target_link_libraries(fuzzer PRIVATE fuzz_targets)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
