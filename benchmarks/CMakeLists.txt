add_library(bare MODULE bare.cpp)
target_link_libraries(bare PRIVATE cukiln_driver)
