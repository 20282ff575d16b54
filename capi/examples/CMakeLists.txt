cmake_minimum_required(VERSION 3.13)
project(tilescope-glfw-example CXX)
set(CMAKE_CXX_STANDARD 11)
set(CMAKE_CXX_EXTENSIONS OFF)

find_package(glfw3 REQUIRED)
find_package(Tilescope 0.1 REQUIRED)

add_executable(glfw-example glfw.cpp)
target_link_libraries(glfw-example PRIVATE glfw GLESv2 Tilescope::tilescope)
