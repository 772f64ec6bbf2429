# SPDX-License-Identifier: GPL-2.0-only
# The target "repo". It builds no package, since each format's come from a distribution of its own.
set(USB4_RDMA_REPO_URL "" CACHE STRING "Where the repositories will be served")
set(USB4_RDMA_REPO_KEY "" CACHE STRING "The GnuPG key that signs the repositories")
set(USB4_RDMA_REPO_ALSO_TRUST "" CACHE STRING "More keys for clients to trust, during a rotation")
set(USB4_RDMA_REPO_DIR "${PROJECT_BINARY_DIR}/dist/repo" CACHE PATH
  "The directory of the repositories, new or existing")
option(USB4_RDMA_REPO_TEST_PACKAGES
  "Take packages that were not built on the distribution they are for" OFF)

set(repo_options "${USB4_RDMA_REPO_ALSO_TRUST}")
list(TRANSFORM repo_options PREPEND --also-trust=)
if(USB4_RDMA_REPO_TEST_PACKAGES)
  list(APPEND repo_options --test-packages)
endif()

add_custom_target(repo
  COMMAND "${CMAKE_COMMAND}" -E make_directory "${PROJECT_BINARY_DIR}/dist"
  COMMAND ${WITH_MAINTAINER} "${CMAKE_CURRENT_LIST_DIR}/make-repository"
          "--url=${USB4_RDMA_REPO_URL}" "--key=${USB4_RDMA_REPO_KEY}" ${repo_options}
          "${USB4_RDMA_REPO_DIR}" "${PROJECT_BINARY_DIR}/dist"
  COMMENT "Adding the packages in ${PROJECT_BINARY_DIR}/dist to ${USB4_RDMA_REPO_DIR}"
  USES_TERMINAL VERBATIM)
