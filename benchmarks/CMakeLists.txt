add_library(bare MODULE bare.cpp cpu/plain.cpp)
target_link_libraries(bare PRIVATE cukiln_driver)
