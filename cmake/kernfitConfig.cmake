# find_package(kernfit) gives:
#
#   kernfit::kernfit   the shared library
#   kernfit::static    the static one; it needs zstd, LZ4, json-c, libiberty and zlib
#   kernfit::model     model.h alone, static, needing nothing but libc
#   kernfit::cli       the command
#
# Each name is also a component, for a consumer that wants a missing one reported at once.

include(${CMAKE_CURRENT_LIST_DIR}/kernfitTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/KernfitCheck.cmake OPTIONAL)

foreach(component IN LISTS kernfit_FIND_COMPONENTS)
  if(TARGET kernfit::${component})
    set(kernfit_${component}_FOUND TRUE)
  elseif(kernfit_FIND_REQUIRED_${component})
    set(kernfit_FOUND FALSE)
    set(kernfit_NOT_FOUND_MESSAGE "this installation has no kernfit::${component}")
  endif()
endforeach()
