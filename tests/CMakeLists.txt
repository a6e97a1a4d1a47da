find_package(Catch2 REQUIRED)
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)

file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
file(GLOB suites CONFIGURE_DEPENDS unit/*.cpp)
add_executable(warpsim_tests ${support} ${suites})
target_include_directories(warpsim_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(warpsim_tests PRIVATE warpsim_sweep Catch2::Catch2)
target_compile_definitions(warpsim_tests PRIVATE SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")
target_compile_options(warpsim_tests PRIVATE -O0) # They spend their time in the libraries.

# The tests build it as a student would. This gives clang-tidy its command.
add_library(warpsim_lab_plugin OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/docs/labs/throttle.cpp)
target_include_directories(warpsim_lab_plugin PRIVATE ${PROJECT_SOURCE_DIR}/src)

foreach(suite ${suites})
  cmake_path(GET suite STEM name)
  add_test(NAME ${name} COMMAND warpsim_tests --filenames-as-tags "[#${name}]" --warn NoTests)
endforeach()

foreach(vectors widest avx2 portable)
  add_test(NAME conformance_${vectors}
    COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/conformance/check.py $<TARGET_FILE:warpsim>)
  set_tests_properties(conformance_${vectors} PROPERTIES ENVIRONMENT WARPSIM_VECTORS=${vectors})
endforeach()

# The system's NumPy package serves only the system's Python, which may not be the first on PATH.
set(python_with_numpy "")
foreach(python ${Python3_EXECUTABLE} /usr/bin/python3)
  execute_process(COMMAND ${python} -c "import numpy" RESULT_VARIABLE status ERROR_QUIET)
  if(status EQUAL 0)
    set(python_with_numpy ${python})
    break()
  endif()
endforeach()
if(NOT python_with_numpy)
  message(FATAL_ERROR "The tests need NumPy. Install python3-numpy, or pass -DWARPSIM_TESTS=OFF.")
endif()

# These use the program as its users do. Those that need nvcc or ../shared skip without it.
file(GLOB scripts CONFIGURE_DEPENDS command_line/test_*.py)
foreach(script ${scripts})
  cmake_path(GET script STEM name)
  add_test(NAME ${name} COMMAND ${python_with_numpy} -B -m unittest -v ${name}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/command_line)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT WARPSIM=$<TARGET_FILE:warpsim>
    SKIP_REGULAR_EXPRESSION "OK \\(skipped")
endforeach()

get_property(all_tests DIRECTORY PROPERTY TESTS)
set_tests_properties(${all_tests} PROPERTIES TIMEOUT 420)
