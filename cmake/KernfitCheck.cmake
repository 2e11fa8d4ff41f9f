# kernfit_check(TARGET GPUS gpu... [BASELINE file] [PROJECT file] [FAIL_ON severity] [ALL] [TEST])
#
# Adds the target TARGET_kernfit, which builds TARGET and runs `kernfit check` on it.
#   ALL       makes that part of the default build.
#   TEST      also adds it to CTest, under the same name.
#   BASELINE  also adds TARGET_kernfit_baseline, which writes that file from the present build.
# Relative paths start at the current source folder. The command is kernfit::cli if that target
# exists, and otherwise KERNFIT_EXECUTABLE, which is looked for on the PATH.

# Run as a script, this file writes a baseline: a command's output can't be redirected portably.
if(CMAKE_SCRIPT_MODE_FILE STREQUAL CMAKE_CURRENT_LIST_FILE)
  get_filename_component(folder "${BINARY}" DIRECTORY)
  get_filename_component(name "${BINARY}" NAME)
  execute_process(COMMAND "${KERNFIT}" inspect --format json -- "${name}"
    WORKING_DIRECTORY "${folder}" OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
  file(WRITE "${BASELINE}" "${listing}")
  return()
endif()

function(kernfit_check target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "ALL;TEST" "BASELINE;PROJECT;FAIL_ON" "GPUS")
  if(NOT arg_GPUS OR arg_UNPARSED_ARGUMENTS OR arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "usage: kernfit_check(TARGET GPUS gpu... [BASELINE file] [PROJECT file] "
                        "[FAIL_ON severity] [ALL] [TEST])")
  endif()
  if(TARGET kernfit::cli)
    set(kernfit $<TARGET_FILE:kernfit::cli>)
  else()
    find_program(KERNFIT_EXECUTABLE kernfit REQUIRED)
    set(kernfit ${KERNFIT_EXECUTABLE})
  endif()

  get_target_property(type ${target} TYPE)
  if(type STREQUAL "OBJECT_LIBRARY" OR type STREQUAL "INTERFACE_LIBRARY")
    message(FATAL_ERROR "kernfit_check: ${target} has no file of its own; check what links it")
  endif()
  set(command ${kernfit} check $<TARGET_FILE:${target}>)
  foreach(gpu IN LISTS arg_GPUS)
    if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${gpu}" AND NOT IS_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/${gpu}")
      set(gpu "${CMAKE_CURRENT_SOURCE_DIR}/${gpu}")
    endif()
    list(APPEND command --gpu "${gpu}")
  endforeach()
  if(arg_FAIL_ON)
    list(APPEND command --fail-on ${arg_FAIL_ON})
  endif()
  if(arg_PROJECT)
    get_filename_component(project "${arg_PROJECT}" ABSOLUTE)
    list(APPEND command --project "${project}")
  endif()
  if(arg_BASELINE)
    get_filename_component(baseline "${arg_BASELINE}" ABSOLUTE)
    list(APPEND command --baseline "${baseline}")
    add_custom_target(${target}_kernfit_baseline
      COMMAND ${CMAKE_COMMAND} -DKERNFIT=${kernfit} -DBINARY=$<TARGET_FILE:${target}>
              -DBASELINE=${baseline} -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
      COMMENT "Writing the kernel baseline of ${target}" VERBATIM)
  endif()

  set(all "")
  if(arg_ALL)
    set(all ALL)
  endif()
  add_custom_target(${target}_kernfit ${all} COMMAND ${command}
    COMMENT "Checking the kernels of ${target}" VERBATIM)
  if(arg_TEST)
    add_test(NAME ${target}_kernfit COMMAND ${command})
  endif()
endfunction()
