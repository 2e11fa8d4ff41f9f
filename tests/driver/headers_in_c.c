/* The headers that need a toolkit are C too. */
#include <kernfit/occupancy.h>
#include <kernfit/runtime.h>
