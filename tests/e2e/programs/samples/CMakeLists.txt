# googletest's samples as ctest tests. The sources are copied, so that they count as the user's own.
cmake_minimum_required(VERSION 3.13)
project(samples CXX)
enable_testing()

file(COPY /usr/src/googletest/googletest DESTINATION ${CMAKE_BINARY_DIR})
set(gtest ${CMAKE_BINARY_DIR}/googletest)
include_directories(${gtest} ${gtest}/include)
add_library(gtest STATIC ${gtest}/src/gtest-all.cc ${gtest}/src/gtest_main.cc
  ${gtest}/samples/sample1.cc ${gtest}/samples/sample2.cc ${gtest}/samples/sample4.cc)

foreach(n RANGE 1 10)
  add_executable(sample${n} ${gtest}/samples/sample${n}_unittest.cc)
  target_link_libraries(sample${n} gtest pthread)
  add_test(NAME sample${n} COMMAND sample${n})
endforeach()
