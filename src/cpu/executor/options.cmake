# Kernels must get the arithmetic that they ask for, so the host compiler may fuse nothing. They
# cannot see errno or floating-point traps, and keeping those would stop lane loops vectorising.
target_compile_options(cukiln_cpu PRIVATE -ffp-contract=off -fno-math-errno -fno-trapping-math)

# A vectorised lane loop has only a few steps, and should have no branch left.
target_compile_options(cukiln_cpu PRIVATE
  $<$<CXX_COMPILER_ID:GNU>:-fpeel-loops -fvect-cost-model=dynamic>)
set_source_files_properties(executor/instructions/transfers.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CXX_COMPILER_ID:Clang>:-Wno-unknown-pragmas>)

if(CUKILN_SANITIZE STREQUAL thread)
  set_source_files_properties(executor/instructions/atomic.cpp PROPERTIES
    COMPILE_DEFINITIONS CUKILN_THREAD_SANITIZER)
endif()
