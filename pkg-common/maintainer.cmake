# SPDX-License-Identifier: GPL-2.0-only
# Sets WITH_MAINTAINER to the start of a command that hands the setting to the packaging scripts.
set(USB4_RDMA_MAINTAINER "" CACHE STRING "Who answers for the packages, as 'Name <user@host>'")

set(WITH_MAINTAINER "")
if(NOT USB4_RDMA_MAINTAINER STREQUAL "")
  set(WITH_MAINTAINER "${CMAKE_COMMAND}" -E env "USB4_RDMA_MAINTAINER=${USB4_RDMA_MAINTAINER}")
endif()
