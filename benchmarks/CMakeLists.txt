if(NOT CUKILN_SANITIZE)
  add_library(bare MODULE bare.cpp cpu/plain.cpp)
  target_link_libraries(bare PRIVATE cukiln_driver)
endif()

# It reads Linux's and glibc's accounts of memory.
if(NOT WIN32)
  add_subdirectory(soak)
endif()
