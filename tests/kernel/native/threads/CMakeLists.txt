# SPDX-License-Identifier: GPL-2.0-only
# The driver with its real rails, on real threads and under ThreadSanitizer.
include(CheckLinkerFlag)

check_linker_flag(C -fsanitize=thread HAVE_THREAD_SANITIZER)
# Packages are built without it, so its absence fails the test and not the build.
if(NOT HAVE_THREAD_SANITIZER)
  add_test(NAME native-races COMMAND sh -c "echo 'This test needs ThreadSanitizer' && false")
  return()
endif()

set(tb "${PROJECT_SOURCE_DIR}/src-kernel/tb")
add_executable(race-test race_test.c program.c controller.c locks.c tasks.c timers.c ../host.c
  "${tb}/pool.c" "${tb}/rail.c" "${tb}/rings.c")
target_include_directories(race-test SYSTEM PRIVATE .)
# It ignores fences, and GCC warns of each. That can only make it report more.
target_compile_options(race-test PRIVATE -fsanitize=thread -Wno-unknown-warning-option -Wno-tsan)
target_link_options(race-test PRIVATE -fsanitize=thread)
target_link_libraries(race-test PRIVATE native-headers native-sources Threads::Threads)

# Older sanitizers cannot start with 32 random address bits, and a container may refuse setarch.
add_test(NAME native-races
  COMMAND sh -c "if setarch -R true; then setarch -R \"$0\"; else \"$0\"; fi" $<TARGET_FILE:race-test>)
