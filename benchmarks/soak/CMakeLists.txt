add_executable(soak soak.cpp worker.cpp)
target_link_libraries(soak PRIVATE cukiln::cukiln Threads::Threads)
target_compile_options(soak PRIVATE -Wall -Wextra)
# It also runs wherever it is copied with the library.
set_target_properties(soak PROPERTIES BUILD_RPATH $ORIGIN)

if(CUKILN_SANITIZE)
  # A sanitizer's own memory grows. It finds leaks and races by itself.
  add_test(NAME soak COMMAND soak --launches 8000 --compiles 20 --resident-kib 4000000)
  set(tests soak)
else()
  add_test(NAME soak COMMAND soak --launches 500000 --compiles 40 --heap-kib 64 --device-kib 0)
  add_test(NAME soak_finds_leaks COMMAND sh -c "$0 --leak 1 --launches 40000 --compiles 0 \
    --heap-kib 16 --resident-kib 1024 --device-kib 0 || echo failed" $<TARGET_FILE:soak>)
  set_tests_properties(soak_finds_leaks PROPERTIES
    PASS_REGULAR_EXPRESSION "heap GROWS.*resident GROWS.*device GROWS.*failed")
  set(tests soak soak_finds_leaks)
endif()
# glibc counts the freed blocks that it keeps for each thread as in use.
set_tests_properties(${tests} PROPERTIES
  TIMEOUT 300 ENVIRONMENT "CUKILN_DEVICE=cpu;GLIBC_TUNABLES=glibc.malloc.tcache_count=0")
