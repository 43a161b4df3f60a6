find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module
             ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
# The stable ABI is used where pyproject.toml asks for it, which is from Python 3.12 on.
nanobind_add_module(_core STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN cukiln ${sources})
target_include_directories(_core PRIVATE .)
target_link_libraries(_core PRIVATE cukiln cukiln_support)
target_compile_options(_core PRIVATE $<$<NOT:$<PLATFORM_ID:Windows>>:-fno-plt>)
cukiln_precompile(_core <nanobind/nanobind.h>)
target_compile_definitions(_core PRIVATE CUKILN_VERSION="${PROJECT_VERSION}")
set_target_properties(_core PROPERTIES INSTALL_RPATH $ORIGIN)

install(TARGETS _core cukiln LIBRARY DESTINATION cukiln COMPONENT python EXCLUDE_FROM_ALL)
if(WIN32)
  # Python looks for an extension's DLLs beside it. A cross build would give it Linux's suffix.
  set_target_properties(_core PROPERTIES SUFFIX .pyd)
  install(FILES $<TARGET_FILE:cukiln> ${cukiln_runtime_dlls}
          DESTINATION cukiln COMPONENT python EXCLUDE_FROM_ALL)
endif()
