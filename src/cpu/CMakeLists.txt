cukiln_layer(cpu USES support ptx)
include(executor/options.cmake OPTIONAL)
