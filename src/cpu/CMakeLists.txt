cukiln_layer(cpu USES support ptx)
