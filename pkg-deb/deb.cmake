# SPDX-License-Identifier: GPL-2.0-only
add_custom_target(deb
  COMMAND ${WITH_MAINTAINER} "${CMAKE_CURRENT_LIST_DIR}/build-packages"
          "${PROJECT_BINARY_DIR}/deb" "${PROJECT_BINARY_DIR}/dist"
  COMMENT "Building the Debian packages into ${PROJECT_BINARY_DIR}/dist"
  USES_TERMINAL VERBATIM)
