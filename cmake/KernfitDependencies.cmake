# Sets KERNFIT_DEPENDENCIES (libraries, in link order) and KERNFIT_DEPENDENCY_INCLUDES.

function(kernfit_dependency library header package)
  set(names ${library})
  if(KERNFIT_STATIC_DEPS)
    list(PREPEND names lib${library}.a)
  endif()
  find_library(KERNFIT_${library}_LIBRARY NAMES ${names})
  find_path(KERNFIT_${library}_INCLUDE ${header})
  if(NOT KERNFIT_${library}_LIBRARY OR NOT KERNFIT_${library}_INCLUDE)
    message(FATAL_ERROR "kernfit needs ${library} (Debian and Ubuntu: ${package}). "
                        "`scripts/setup` installs all that is missing.")
  endif()
  set(KERNFIT_DEPENDENCIES ${KERNFIT_DEPENDENCIES} ${KERNFIT_${library}_LIBRARY} PARENT_SCOPE)
  set(KERNFIT_DEPENDENCY_INCLUDES ${KERNFIT_DEPENDENCY_INCLUDES} ${KERNFIT_${library}_INCLUDE} PARENT_SCOPE)
endfunction()

kernfit_dependency(zstd zstd.h libzstd-dev)
kernfit_dependency(lz4 lz4.h liblz4-dev)
kernfit_dependency(json-c json-c/json.h libjson-c-dev)
kernfit_dependency(iberty libiberty/demangle.h libiberty-dev)
kernfit_dependency(minizip minizip/unzip.h libminizip-dev)
kernfit_dependency(z zlib.h zlib1g-dev)
list(APPEND KERNFIT_DEPENDENCIES pthread m ${CMAKE_DL_LIBS})
