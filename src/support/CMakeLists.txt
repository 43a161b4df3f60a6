cukiln_layer(support)

# Each system has a folder with the same files in it.
get_target_property(sources cukiln_support SOURCES)
list(FILTER sources EXCLUDE REGEX "/support/(linux|windows)/[^/]+$")
if(WIN32)
  file(GLOB system_sources CONFIGURE_DEPENDS windows/*.cpp)
  target_link_libraries(cukiln_support PRIVATE ntdll setupapi)
else()
  file(GLOB system_sources CONFIGURE_DEPENDS linux/*.cpp)
endif()
set_property(TARGET cukiln_support PROPERTY SOURCES ${sources} ${system_sources})

if(nvtx_headers)
  set_source_files_properties(profiler_range.cpp PROPERTIES
    COMPILE_DEFINITIONS CUKILN_HAS_NVTX COMPILE_OPTIONS -idirafter${nvtx_headers})
endif()

if(CUKILN_SANITIZE)
  # Unoptimised, hashing would be a third of the tests' time. Its branches teach a fuzzer nothing.
  set_source_files_properties(sha256.cpp PROPERTIES
    COMPILE_OPTIONS "-O2;-fno-sanitize=fuzzer-no-link" SKIP_PRECOMPILE_HEADERS ON)
endif()
