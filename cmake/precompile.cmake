# Parsing the standard headers would be a third of the build. None of cukiln's own is precompiled,
# so that an edit to one rebuilds only its users.
set(cukiln_standard_headers
  <algorithm> <array> <atomic> <bit> <charconv> <chrono> <cmath> <condition_variable> <cstddef>
  <cstdint> <cstdlib> <cstring> <deque> <filesystem> <functional> <map> <memory> <mutex> <optional>
  <set> <span> <stdexcept> <string> <string_view> <unordered_map> <utility> <variant> <vector>)

# clang-tidy cannot read GCC's precompiled headers. `make lint` gives it this map, by which it
# compiles each of them once for itself, and that halves its time.
set(cukiln_module_map ${PROJECT_BINARY_DIR}/precompiled.modulemap)
file(WRITE ${cukiln_module_map} "")

# Precompiles the standard headers for <target>, after any others that are given.
function(cukiln_precompile target)
  if(NOT WIN32)
    target_precompile_headers(${target} PRIVATE ${ARGN} ${cukiln_standard_headers})
    get_target_property(folder ${target} BINARY_DIR)
    set(header ${folder}/CMakeFiles/${target}.dir/cmake_pch.hxx)
    file(APPEND ${cukiln_module_map} "module ${target} [system] { header \"${header}\" export * }\n")
  endif()
endfunction()

# Lets <target> use what was precompiled for <owner>, which must have the same options.
function(cukiln_share_precompiled target owner)
  if(NOT WIN32)
    target_precompile_headers(${target} REUSE_FROM ${owner})
  endif()
endfunction()
