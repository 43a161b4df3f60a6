# Any compiler builds the source, so that it is linted. Only Clang has libFuzzer to link it with.
add_library(ptx_fuzzer_source OBJECT ptx_fuzzer.cpp)
target_link_libraries(ptx_fuzzer_source PUBLIC cukiln_cpu)

if(CUKILN_FUZZ)
  add_executable(ptx_fuzzer)
  target_link_libraries(ptx_fuzzer PRIVATE ptx_fuzzer_source)
  target_link_options(ptx_fuzzer PRIVATE -fsanitize=fuzzer)
endif()
