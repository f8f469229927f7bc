# Defines the target c2bridge::c2bridge.
include(CMakeFindDependencyMacro)

find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_dependency(Protobuf)
endif()
find_dependency(glog)

include(${CMAKE_CURRENT_LIST_DIR}/c2bridgeTargets.cmake)
