# SPDX-License-Identifier: GPL-2.0-only
add_custom_target(arch
  COMMAND ${WITH_MAINTAINER} "${CMAKE_CURRENT_LIST_DIR}/build-packages"
          "${PROJECT_BINARY_DIR}/arch" "${PROJECT_BINARY_DIR}/dist"
  COMMENT "Building the Arch packages into ${PROJECT_BINARY_DIR}/dist"
  USES_TERMINAL VERBATIM)
