# SPDX-License-Identifier: GPL-2.0-only
# Builds everything that runs in user space. The module in src-kernel/ is plain kbuild.
cmake_minimum_required(VERSION 3.18)

file(STRINGS VERSION version LIMIT_COUNT 1)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS VERSION)
project(usb4-rdma VERSION "${version}" DESCRIPTION "RDMA over USB4 cables" LANGUAGES C)

option(BUILD_TESTING "Build the test programs" ON)
option(USB4_RDMA_WERROR "Treat compiler warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "The type of build" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra)
if(USB4_RDMA_WERROR)
  add_compile_options(-Werror)
endif()

include(GNUInstallDirs)
# udev looks in lib/, whatever the directory for libraries is called.
set(UDEV_DIR lib/udev)
find_package(Threads REQUIRED)
include(abi-matrix/libibverbs.cmake)

add_subdirectory(src-provider)
add_subdirectory(src-tools)
add_subdirectory(pkg-common)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests/fuzz)
  add_subdirectory(tests/kernel/native)
  add_subdirectory(tests/kernel/unit)
  add_subdirectory(tests/provider)
  add_subdirectory(tests/sim)
  add_subdirectory(tests/tools)
  add_subdirectory(tests/verbs)
endif()

include(pkg-common/maintainer.cmake)
include(pkg-common/repo.cmake)
include(pkg-deb/deb.cmake)
include(pkg-rpm/rpm.cmake)
include(pkg-arch/arch.cmake)
