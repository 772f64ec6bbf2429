# SPDX-License-Identifier: GPL-2.0-only
# The module's portable code, compiled unchanged in user space against the kernel of tests/kernel/native.
include(CheckLinkerFlag)

set(sanitizers -fsanitize=address,undefined)
check_linker_flag(C "${sanitizers}" HAVE_SANITIZERS)
find_package(cmocka CONFIG QUIET)
# Packages are built without either, so their absence fails the tests and not the build.
if(NOT cmocka_FOUND OR NOT HAVE_SANITIZERS)
  add_test(NAME unit-tests
    COMMAND sh -c "echo 'The unit tests need cmocka (libcmocka-dev), ASan and UBSan' && false")
  return()
endif()

add_compile_options(${sanitizers} -fno-sanitize-recover=all -fno-omit-frame-pointer)
add_link_options(${sanitizers})
link_libraries(native-kernel ${CMOCKA_LIBRARIES})

add_library(stream-sim STATIC sim.c sim_peer.c
  "${PROJECT_SOURCE_DIR}/src-kernel/transport/stream.c")

foreach(topic delivery failover fuzz identity loss records validation wire)
  add_executable(${topic}-unit-test ${topic}_test.c)
  target_link_libraries(${topic}-unit-test PRIVATE stream-sim)
  add_test(NAME unit-${topic} COMMAND ${topic}-unit-test)
endforeach()

add_library(network STATIC network.c)
target_link_libraries(network PUBLIC native-driver)

foreach(topic cluster copies echo polling routing sharing striping usage waiting)
  add_executable(${topic}-unit-test ${topic}_test.c)
  target_link_libraries(${topic}-unit-test PRIVATE network)
  add_test(NAME unit-${topic} COMMAND ${topic}-unit-test)
endforeach()
