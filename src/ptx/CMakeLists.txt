cukiln_layer(ptx USES support)
