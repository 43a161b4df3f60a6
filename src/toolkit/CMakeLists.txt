cukiln_layer(toolkit USES support)
