# The stand-in runtime lives in the user's process. It exports only CUDA's entry points.
file(GLOB sources CONFIGURE_DEPENDS runtime/*.cpp)
add_library(warpsim_runtime SHARED ${sources})
target_link_libraries(warpsim_runtime PRIVATE warpsim_cuda_channel PkgConfig::zstd PkgConfig::lz4
  ${CMAKE_CURRENT_SOURCE_DIR}/runtime/same_calls.ld)
target_link_options(warpsim_runtime PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/runtime/exports.map" "LINKER:--no-undefined" "LINKER:-Bsymbolic"
  "LINKER:--wrap=__cxa_atexit" "LINKER:--wrap=__cxa_thread_atexit")
install(TARGETS warpsim_runtime DESTINATION lib/warpsim)

# Empty libraries under CUDA's names and symbol versions keep the real ones from being loaded.
add_custom_target(warpsim_stand_ins)
function(warpsim_stand_in name version)
  set(target warpsim_${name}${version})
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/${target})
  file(CONFIGURE OUTPUT ${stem}.cpp CONTENT "")
  file(CONFIGURE OUTPUT ${stem}.map CONTENT "lib${name}.so.${version} {};")
  add_library(${target} SHARED ${stem}.cpp)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SUFFIX .so.${version})
  target_link_options(${target} PRIVATE "LINKER:--version-script=${stem}.map")
  # Depending on the runtime starts it before any library that calls CUDA while it loads. libcuda
  # must not: NVRTC looks for a whole driver there once it finds any of it.
  if(name STREQUAL "cudart")
    target_link_libraries(${target} PRIVATE -Wl,--no-as-needed warpsim_runtime)
  endif()
  add_dependencies(warpsim_stand_ins ${target})
  install(TARGETS ${target} DESTINATION lib/warpsim)
endfunction()
warpsim_stand_in(cudart 12)
warpsim_stand_in(cudart 13)
warpsim_stand_in(cuda 1)
