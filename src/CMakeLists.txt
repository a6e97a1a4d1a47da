# One library per folder, linked only to those that it may use.
function(warpsim_library folder)
  cmake_parse_arguments(ARG "" "" "USES;PRIVATE" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/timing/policies/")
  string(REPLACE / _ name ${folder})
  add_library(warpsim_${name} STATIC ${sources})
  target_include_directories(warpsim_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  list(TRANSFORM ARG_USES PREPEND warpsim_)
  target_link_libraries(warpsim_${name} PUBLIC ${ARG_USES} PRIVATE ${ARG_PRIVATE})
endfunction()

warpsim_library(base)
target_link_libraries(warpsim_base PUBLIC fmt::fmt Boost::headers PRIVATE ${CMAKE_DL_LIBS})
warpsim_library(config USES base)
target_link_libraries(warpsim_config PUBLIC yaml-cpp)
warpsim_library(ptx USES base)
warpsim_library(trace USES ptx PRIVATE PkgConfig::zstd nlohmann_json::nlohmann_json)
warpsim_library(exec USES trace)
# Registers are raw bytes that each instruction views as its own type.
target_compile_options(warpsim_exec PUBLIC -fopenmp-simd PRIVATE -fno-strict-aliasing)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  target_compile_options(warpsim_exec PRIVATE -mprefer-vector-width=512)
endif()
warpsim_library(sass USES trace PRIVATE PkgConfig::lzma)
warpsim_library(lower USES sass config)
# GCC raises a false alarm where a boost::container::small_vector is moved.
target_compile_options(warpsim_lower PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-stringop-overread>)
warpsim_library(stats USES config)
warpsim_library(timing USES lower stats PRIVATE TBB::tbb)
# The stand-in runtime is preloaded, so its thread-local data can be found without a call.
target_compile_options(warpsim_timing PRIVATE -ftls-model=initial-exec)
# Compiled as one unit, so that calls between the parts of an SM can be inlined.
set_target_properties(warpsim_timing PROPERTIES UNITY_BUILD ${WARPSIM_UNITY} UNITY_BUILD_BATCH_SIZE 0)

# Nothing refers to a policy by name, so their objects are linked whole.
file(GLOB policies CONFIGURE_DEPENDS timing/policies/*.cpp)
add_library(warpsim_policies OBJECT ${policies})
set_target_properties(warpsim_policies PROPERTIES UNITY_BUILD OFF)
target_link_libraries(warpsim_policies PRIVATE warpsim_config)
target_link_libraries(warpsim_timing INTERFACE $<TARGET_OBJECTS:warpsim_policies>)

warpsim_library(report USES stats PRIVATE nlohmann_json::nlohmann_json)
warpsim_library(sim USES exec timing PRIVATE nlohmann_json::nlohmann_json)
warpsim_library(launch USES sim)
warpsim_library(cuda/channel USES sim PRIVATE PkgConfig::elf)
warpsim_library(cuda/host USES cuda_channel)
add_subdirectory(cuda)
warpsim_library(input USES launch cuda_host)
warpsim_library(sweep USES input report PRIVATE TBB::tbb nlohmann_json::nlohmann_json)

add_executable(warpsim cli/main.cpp cli/arguments.cpp)
target_compile_definitions(warpsim PRIVATE WARPSIM_VERSION="${PROJECT_VERSION}")
target_link_libraries(warpsim PRIVATE warpsim_sweep CLI11::CLI11 TBB::tbb)
target_link_options(warpsim PRIVATE "LINKER:--export-dynamic-symbol=warpsim_add_policy")
add_dependencies(warpsim warpsim_stand_ins)
install(TARGETS warpsim DESTINATION bin)

# What a plug-in includes. The build folder is laid out as an installation is.
foreach(header base/bits.hpp base/policy.hpp base/registry.hpp config/profile.hpp timing/message.hpp
    timing/memory/dram_scheduler.hpp timing/memory/replacement.hpp timing/paging/page_prefetcher.hpp
    timing/plugin.hpp
    timing/sm/warp_scheduler.hpp timing/system/block_placement.hpp)
  cmake_path(GET header PARENT_PATH folder)
  file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/include/warpsim/${folder})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${header} ${CMAKE_BINARY_DIR}/include/warpsim/${header} SYMBOLIC)
  install(FILES ${header} DESTINATION include/warpsim/${folder})
endforeach()
