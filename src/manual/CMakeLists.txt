# The man page and the shell completions, written at build time from the command's option tables.

add_executable(kernfit_manual main.c man.c completion.c)
kernfit_configure(kernfit_manual)
target_link_libraries(kernfit_manual PRIVATE kernfit_cli_objects)

set(files man/man1/kernfit.1 bash-completion/completions/kernfit zsh/site-functions/_kernfit
          fish/vendor_completions.d/kernfit.fish)
set(kinds man bash zsh fish)
foreach(file kind IN ZIP_LISTS files kinds)
  set(path ${PROJECT_BINARY_DIR}/share/${file})
  get_filename_component(folder ${path} DIRECTORY)
  file(MAKE_DIRECTORY ${folder})
  add_custom_command(OUTPUT ${path} COMMAND kernfit_manual ${kind} ${path} DEPENDS kernfit_manual)
  list(APPEND outputs ${path})
endforeach()
add_custom_target(kernfit_manual_files ALL DEPENDS ${outputs})
