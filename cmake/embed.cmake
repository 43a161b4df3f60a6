# cukiln_embed(<target> <folder> <output>) turns the text files under <folder> into <output>, which
# the target's sources can include. It has a line CUKILN_EMBEDDED_FILE(name, text) for each file,
# and defines CUKILN_EMBEDDED_DIGEST as a digest of them all.
if(NOT CMAKE_SCRIPT_MODE_FILE)
  function(cukiln_embed target folder output)
    set(output ${CMAKE_CURRENT_BINARY_DIR}/embedded/${output})
    file(GLOB_RECURSE files CONFIGURE_DEPENDS ${folder}/*)
    add_custom_command(
      OUTPUT ${output}
      COMMAND ${CMAKE_COMMAND} -Dfolder=${folder} -Doutput=${output}
              -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
      DEPENDS ${files} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
      VERBATIM)
    target_sources(${target} PRIVATE ${output})
    target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)
  endfunction()
  return()
endif()

file(GLOB_RECURSE names RELATIVE ${folder} ${folder}/*)
foreach(name IN LISTS names)
  file(READ ${folder}/${name} text)
  string(APPEND table "CUKILN_EMBEDDED_FILE(\"${name}\", R\"embedded(${text})embedded\")\n")
endforeach()
string(SHA256 digest "${table}")
file(WRITE ${output} "${table}#define CUKILN_EMBEDDED_DIGEST \"${digest}\"\n")
