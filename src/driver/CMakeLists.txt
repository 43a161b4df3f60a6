cukiln_layer(driver USES support)
