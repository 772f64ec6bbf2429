# SPDX-License-Identifier: GPL-2.0-only
add_custom_target(rpm
  COMMAND ${WITH_MAINTAINER} "${CMAKE_CURRENT_LIST_DIR}/build-packages"
          "${PROJECT_BINARY_DIR}/rpm" "${PROJECT_BINARY_DIR}/dist"
  COMMENT "Building the rpm packages into ${PROJECT_BINARY_DIR}/dist"
  USES_TERMINAL VERBATIM)
