# Each back end is a library of its own, which the core one loads when a net first asks for it.
c2bridge_link_headers()
file(GLOB host_sources CONFIGURE_DEPENDS *.cc)
file(GLOB kernel_sources CONFIGURE_DEPENDS *.cu ../compat/*.cu)

function(c2bridge_add_backend name)
  add_library(c2bridge_${name} SHARED ${host_sources} ${ARGN})
  add_library(c2bridge::${name} ALIAS c2bridge_${name})
  target_link_libraries(c2bridge_${name} PUBLIC c2bridge)
  set_target_properties(c2bridge_${name} PROPERTIES
    EXPORT_NAME ${name} INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS c2bridge_${name} EXPORT c2bridgeTargets)
endfunction()

if(C2BRIDGE_CUDA)
  find_package(CUDAToolkit 13 REQUIRED)
  find_path(CUDNN_INCLUDE_DIR cudnn.h HINTS ${CUDAToolkit_INCLUDE_DIRS} REQUIRED)
  find_library(CUDNN_LIBRARY NAMES cudnn libcudnn.so.9 HINTS ${CUDAToolkit_LIBRARY_DIR} REQUIRED)

  file(GLOB library_sources CONFIGURE_DEPENDS nvidia/*.cc)
  c2bridge_add_backend(cuda ${kernel_sources} ${library_sources})
  set_target_properties(c2bridge_cuda PROPERTIES CUDA_RUNTIME_LIBRARY Shared)
  target_compile_features(c2bridge_cuda PUBLIC cuda_std_20)
  # Element functions use std::array and std::min.
  target_compile_options(c2bridge_cuda PUBLIC $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr>)
  target_include_directories(c2bridge_cuda SYSTEM PRIVATE ${CUDNN_INCLUDE_DIR})
  target_link_libraries(c2bridge_cuda PUBLIC CUDA::cudart PRIVATE CUDA::cublas ${CUDNN_LIBRARY})
endif()

if(C2BRIDGE_HIP)
  # CMake's HIP language does not work with Debian's ROCm packages, so hipcc is called directly.
  set(CMAKE_HIP_ARCHITECTURES gfx90a CACHE STRING "AMD GPU architectures")
  find_program(HIPCC hipcc REQUIRED)
  find_path(HIP_INCLUDE_DIR hip/hip_runtime_api.h HINTS /opt/rocm/include REQUIRED)
  find_library(HIP_LIBRARY amdhip64 HINTS /opt/rocm/lib REQUIRED)
  list(TRANSFORM CMAKE_HIP_ARCHITECTURES PREPEND --offload-arch= OUTPUT_VARIABLE architectures)

  foreach(source IN LISTS kernel_sources)
    cmake_path(GET source STEM stem)
    set(object ${CMAKE_CURRENT_BINARY_DIR}/${stem}.hip.o)
    add_custom_command(
      OUTPUT ${object}
      COMMAND ${CMAKE_COMMAND} -E env HIP_PLATFORM=amd ${HIPCC} -x hip -std=c++20 -O2 -fPIC
              ${architectures} -D__HIP_PLATFORM_AMD__ -I${C2BRIDGE_INCLUDE_DIR}
              -MD -MF ${object}.d -c ${source} -o ${object}
      DEPENDS ${source}
      DEPFILE ${object}.d)
    list(APPEND kernel_objects ${object})
  endforeach()

  c2bridge_add_backend(hip ${kernel_objects} amd/libraries.cc)
  target_compile_definitions(c2bridge_hip PUBLIC __HIP_PLATFORM_AMD__)
  target_include_directories(c2bridge_hip SYSTEM PUBLIC ${HIP_INCLUDE_DIR})
  target_link_libraries(c2bridge_hip PUBLIC ${HIP_LIBRARY})
endif()
