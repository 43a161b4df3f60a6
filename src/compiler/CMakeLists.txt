cukiln_layer(compiler USES support toolkit ptx)
cukiln_embed(cukiln_compiler ${CMAKE_CURRENT_SOURCE_DIR}/headers built_in_headers.inc)
