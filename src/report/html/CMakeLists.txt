# Embeds the page's style and script in kernfit_report, each as one C string.

function(kernfit_embed symbol)
  set(bytes "")
  foreach(file IN LISTS ARGN)
    file(READ ${file} hex HEX)
    string(REGEX REPLACE "(..)" "0x\\1," listed "${hex}")
    string(APPEND bytes "${listed}\n")
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.c)
  file(CONFIGURE OUTPUT ${source} CONTENT "const unsigned char ${symbol}[] = {\n${bytes}0};\n")
  target_sources(kernfit_report PRIVATE ${source})
endfunction()

kernfit_embed(kf_html_css page.css)
kernfit_embed(kf_html_script base.js chart.js table.js page.js)
