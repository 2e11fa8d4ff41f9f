# Another project's use of kernfit: fetched from KERNFIT_CHECKOUT if that is set, or else installed.
cmake_minimum_required(VERSION 3.22)
project(consumer C CXX)

if(KERNFIT_CHECKOUT)
  include(FetchContent)
  FetchContent_Declare(kernfit SOURCE_DIR ${KERNFIT_CHECKOUT})
  FetchContent_MakeAvailable(kernfit)
else()
  find_package(kernfit 0.1 REQUIRED COMPONENTS model)
endif()

add_executable(use_model model.c)
target_link_libraries(use_model PRIVATE kernfit::model)

if(TARGET kernfit::kernfit)
  add_executable(use_shared whole.cpp)
  target_link_libraries(use_shared PRIVATE kernfit::kernfit)
  add_executable(use_static whole.cpp)
  target_link_libraries(use_static PRIVATE kernfit::static)
  add_custom_target(use_command ALL kernfit::cli --version > version.txt)
  kernfit_check(use_static GPUS h100-sxm)
endif()
