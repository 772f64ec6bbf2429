# SPDX-License-Identifier: GPL-2.0-only
# The simulator: one program for each kernel, since the driver finds their differences by compiling.

# Whatever the type of build, since basic blocks are counted. A fortified longjmp() refuses to
# change stacks.
add_compile_options(-O2 -g -U_FORTIFY_SOURCE -Wno-unused-parameter -Wno-missing-field-initializers)
add_compile_options(-fPIE)
include_directories(.)
set(kernel "${PROJECT_SOURCE_DIR}/src-kernel")
set(provider "${PROJECT_SOURCE_DIR}/src-provider")
set(native "${PROJECT_SOURCE_DIR}/tests/kernel/native")

# Code that takes simulated time by itself. See machine/instrument.c.
add_library(sim-instrumented INTERFACE)
target_compile_options(sim-instrumented INTERFACE -fsanitize=thread -fsanitize-coverage=trace-pc
  -Wno-unknown-warning-option -Wno-tsan "SHELL:-include machine/copies.h")

add_library(sim-headers INTERFACE)
target_include_directories(sim-headers SYSTEM INTERFACE kernel)
target_link_libraries(sim-headers INTERFACE native-headers)

add_library(sim-driver OBJECT "${kernel}/verbs/doorbell.c")
target_link_libraries(sim-driver PRIVATE native-sources sim-headers sim-instrumented)

set(names command cq mr pd poll post qp queue wr)
list(TRANSFORM names REPLACE ".+" "${provider}/\\0.c")
add_library(sim-provider OBJECT ${names})
target_compile_options(sim-provider PRIVATE "SHELL:-include programs/libc.h")
target_include_directories(sim-provider PUBLIC "${provider}" "${kernel}/uapi"
  "${IBVERBS_INCLUDE_DIR}")
target_link_libraries(sim-provider PRIVATE sim-instrumented)

add_library(sim-programs OBJECT programs/all_reduce.c programs/bulk.c programs/endpoint.c
  programs/latency.c programs/main.c programs/report.c)
target_link_libraries(sim-programs PRIVATE sim-provider)

add_library(sim-machine STATIC parameters.c machine/controller.c machine/coroutine.c machine/cpu.c
  machine/event.c machine/instrument.c machine/memory.c machine/profile.c kernel/hrtimer.c
  kernel/idle.c kernel/irq.c kernel/napi.c kernel/spinlock.c kernel/task.c kernel/workqueue.c
  kernel/xdomain.c programs/job.c)
target_link_libraries(sim-machine PUBLIC sim-headers m)

foreach(linux 6.12 7.3 next)
  add_library(sim-rings-${linux} OBJECT kernel/nhi.c "${kernel}/tb/pool.c" "${kernel}/tb/rail.c"
    "${kernel}/tb/rings.c")
  target_link_libraries(sim-rings-${linux} PRIVATE sim-headers sim-instrumented)
  add_executable(sim-${linux} kernel/system_calls.c programs/cluster.c programs/raw_rings.c)
  target_link_libraries(sim-${linux} PRIVATE sim-driver sim-provider sim-programs
    sim-rings-${linux} sim-machine Threads::Threads)
  # The profile gives offsets, which only then are addresses.
  target_link_options(sim-${linux} PRIVATE -pie)
endforeach()
target_compile_definitions(sim-rings-6.12 PUBLIC SIM_OLD_KERNEL)
target_compile_definitions(sim-rings-next PUBLIC HAVE_TB_RING_NOTIFY)

add_executable(sim-kernel-test kernel_test.c "${native}/kernel/kernel.c")
target_link_libraries(sim-kernel-test PRIVATE sim-machine)
add_test(NAME sim-kernel COMMAND sim-kernel-test)

# What measures the parameters. It uses x86's instructions to copy and to flush.
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  return()
endif()
add_executable(sim-measure measure.c)
target_link_libraries(sim-measure PRIVATE native-driver Threads::Threads)

add_library(sim-counted STATIC EXCLUDE_FROM_ALL "${native}/host.c" "${native}/pair.c"
  "${native}/rails.c" "${native}/serial/runtime.c")
target_compile_options(sim-counted PRIVATE -fsanitize-coverage=trace-pc)
target_link_libraries(sim-counted PUBLIC native-kernel PRIVATE native-sources)
add_executable(sim-count-blocks EXCLUDE_FROM_ALL measure.c)
target_link_libraries(sim-count-blocks PRIVATE sim-counted Threads::Threads)
