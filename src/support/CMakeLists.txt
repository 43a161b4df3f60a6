cukiln_layer(support)
