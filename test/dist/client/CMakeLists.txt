cmake_minimum_required(VERSION 3.19)
project(client C)

foreach(refused 99 0.0.1...0.0.2)
  find_package(relite ${refused} QUIET)
  if(relite_FOUND)
    message(FATAL_ERROR "Version ${relite_VERSION} was taken for ${refused}")
  endif()
endforeach()
find_package(relite 0.1 REQUIRED)
find_package(relite ${VERSION} EXACT REQUIRED)

add_executable(digit digit.c)
target_link_libraries(digit relite::relite)

foreach(library lite_shared lite_shared_1_8)
  add_executable(${library} lite/basic.c)
  target_link_libraries(${library} relite::${library})
endforeach()
