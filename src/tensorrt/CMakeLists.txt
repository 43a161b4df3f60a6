file(GLOB sources CONFIGURE_DEPENDS *.cpp)
target_sources(cukiln PRIVATE ${sources})
