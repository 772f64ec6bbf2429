# SPDX-License-Identifier: GPL-2.0-only
# The driver's files, compiled unchanged in user space against the small kernel in kernel/.

# Every kernel header that they include stands for all of it.
file(GLOB driver_files CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src-kernel/*/*.[ch]")
set(forwards "${CMAKE_CURRENT_BINARY_DIR}/include")
file(CONFIGURE OUTPUT "${forwards}/probes.h" CONTENT "")
foreach(file IN LISTS driver_files)
  file(STRINGS "${file}" includes REGEX "^#include <")
  foreach(line IN LISTS includes)
    string(REGEX REPLACE ".*<(.*)>.*" "\\1" header "${line}")
    file(CONFIGURE OUTPUT "${forwards}/${header}" CONTENT "#include <kernel/verbs.h>\n")
  endforeach()
endforeach()

# It lacks <runtime.h> and <thunderbolt.h>, which serial/, threads/ and the simulator each provide.
add_library(native-headers INTERFACE)
target_include_directories(native-headers SYSTEM INTERFACE "${forwards}" .)
target_include_directories(native-headers INTERFACE "${PROJECT_SOURCE_DIR}/src-kernel")
# As the kernel's own build has them.
target_compile_options(native-headers INTERFACE -fno-strict-aliasing -fno-strict-overflow
  -Wno-unused-parameter -Wno-missing-field-initializers -Wno-sign-compare)

add_library(native-kernel INTERFACE)
target_include_directories(native-kernel SYSTEM INTERFACE serial)
target_link_libraries(native-kernel INTERFACE native-headers)

set(names ah cq key mr mr_kernel multicast mw qp qp_state queue receive span srq)
list(TRANSFORM names PREPEND verbs/)
list(APPEND names core/copy core/engine core/pass core/poller core/watch)
list(TRANSFORM names REPLACE ".+" "${PROJECT_SOURCE_DIR}/src-kernel/\\0.c")
file(GLOB transport CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src-kernel/transport/*.c")
add_library(native-sources INTERFACE)
target_sources(native-sources INTERFACE ${names} ${transport} kernel/kernel.c stubs.c)

add_library(native-driver STATIC EXCLUDE_FROM_ALL host.c pair.c rails.c serial/runtime.c)
target_link_libraries(native-driver PUBLIC native-kernel PRIVATE native-sources)

add_executable(native-speed speed.c)
target_link_libraries(native-speed PRIVATE native-driver)
target_link_options(native-speed PRIVATE LINKER:--wrap=memcpy)

add_executable(fence-test fence_test.c)
target_link_libraries(fence-test PRIVATE native-driver)
add_test(NAME native-fences COMMAND fence-test)

add_subdirectory(threads)
