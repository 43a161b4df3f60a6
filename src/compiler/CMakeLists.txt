cukiln_layer(compiler USES support toolkit)
