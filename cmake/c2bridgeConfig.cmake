# Defines the target c2bridge::c2bridge, and c2bridge::cuda and c2bridge::hip where they were built.
include(CMakeFindDependencyMacro)

find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_dependency(Protobuf)
endif()
find_dependency(gflags)
find_dependency(glog)
if(EXISTS ${CMAKE_CURRENT_LIST_DIR}/../../libc2bridge_cuda.so)
  find_dependency(CUDAToolkit)
  include(${CMAKE_CURRENT_LIST_DIR}/Cuda20.cmake)
endif()

include(${CMAKE_CURRENT_LIST_DIR}/c2bridgeTargets.cmake)
