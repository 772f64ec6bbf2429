# SPDX-License-Identifier: GPL-2.0-only
# The usb4-rdma command, and the manual pages.

find_package(PkgConfig REQUIRED)
pkg_check_modules(COMMAND_LIBRARIES REQUIRED IMPORTED_TARGET
  json-c libarchive libcrypto libelf libkmod libmnl)

# Writes NAME.h, with the array NAME of a file's lines, but for its comments.
function(embed_lines name file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
  file(STRINGS "${file}" lines REGEX "^[^#]")
  string(REPLACE "\\" "\\\\" lines "${lines}")
  string(REPLACE ";" "\",\n\"" lines "${lines}")
  file(CONFIGURE OUTPUT "embedded/${name}.h" @ONLY
    CONTENT "static const char *const @name@[] = {\n\"@lines@\"\n};\n")
endfunction()
include("${PROJECT_SOURCE_DIR}/abi-matrix/families.cmake")
write_family_rows(embedded/families.h)
embed_lines(kernels "${PROJECT_SOURCE_DIR}/abi-matrix/kernels")
embed_lines(words "${CMAKE_CURRENT_SOURCE_DIR}/cmd/bundle/words.txt")

add_library(command STATIC
  util/deadline.c
  util/fields.c
  util/jobs.c
  util/memory.c
  util/metrics.c
  util/options.c
  util/privileges.c
  util/process.c
  util/report.c
  util/root.c
  util/root_write.c
  util/samples.c
  util/text.c
  system/bus.c
  system/cable_text.c
  system/certificate.c
  system/cluster.c
  system/cluster_names.c
  system/cluster_text.c
  system/config_files.c
  system/counters.c
  system/device.c
  system/device_users.c
  system/efi.c
  system/elf_file.c
  system/firewall.c
  system/flows.c
  system/history.c
  system/host.c
  system/iptables.c
  system/kernel.c
  system/kernel_log.c
  system/kernel_packages.c
  system/libibverbs.c
  system/libibverbs_search.c
  system/mappings.c
  system/memlock.c
  system/modprobe.c
  system/module.c
  system/module_file.c
  system/netlink.c
  system/network.c
  system/nftables.c
  system/program.c
  system/providers.c
  system/route.c
  system/ruleset.c
  system/secure_boot.c
  system/setup_state.c
  system/shell_file.c
  system/signing_key.c
  system/sockets.c
  system/sysfs.c
  system/topology.c
  rdma/endpoint.c
  rdma/job.c
  rdma/probe.c
  rdma/rendezvous.c
  rdma/session.c
  rdma/targets.c
  rdma/variables.c
  facts/facts.c
  checks/cluster.c
  checks/device.c
  checks/diagnosis.c
  checks/diagnosis_print.c
  checks/finding.c
  checks/fixes.c
  checks/history.c
  checks/kernel.c
  checks/limits.c
  checks/link.c
  checks/module.c
  checks/network.c
  checks/provider.c
  checks/secure_boot.c
  checks/speed.c
  cmd/bench/bench.c
  cmd/bench/measure.c
  cmd/bench/patterns.c
  cmd/bench/print.c
  cmd/bundle/build_logs.c
  cmd/bundle/bundle.c
  cmd/bundle/certificates.c
  cmd/bundle/filter.c
  cmd/bundle/identifiers.c
  cmd/bundle/items.c
  cmd/bundle/kernel_log.c
  cmd/bundle/load.c
  cmd/bundle/output.c
  cmd/bundle/write.c
  cmd/doctor/doctor.c
  cmd/doctor/fix.c
  cmd/env/env.c
  cmd/hosts/hosts.c
  cmd/ip/ip.c
  cmd/ping/ping.c
  cmd/ping/traffic.c
  cmd/provider/build.c
  cmd/provider/container.c
  cmd/provider/install.c
  cmd/provider/list.c
  cmd/provider/provider.c
  cmd/provider/toolbox.c
  cmd/run/child.c
  cmd/run/run.c
  cmd/run/sightings.c
  cmd/run/verdict.c
  cmd/setup/enroll.c
  cmd/setup/initramfs.c
  cmd/setup/interface.c
  cmd/setup/loopback.c
  cmd/setup/memlock.c
  cmd/setup/module.c
  cmd/setup/module_options.c
  cmd/setup/mok_manager.c
  cmd/setup/passphrase.c
  cmd/setup/predecessor.c
  cmd/setup/secure_boot.c
  cmd/setup/setup.c
  cmd/setup/sign.c
  cmd/setup/state.c
  cmd/setup/verify.c
  cmd/status/activity.c
  cmd/status/cabling.c
  cmd/status/print.c
  cmd/status/prometheus.c
  cmd/status/status.c)
target_compile_definitions(command PUBLIC
  USB4_RDMA_VERSION="${PROJECT_VERSION}"
  USB4_RDMA_NET_HELPER="${CMAKE_INSTALL_PREFIX}/${UDEV_DIR}/usb4-rdma-net"
  USB4_RDMA_RINGS_HELPER="${CMAKE_INSTALL_PREFIX}/${UDEV_DIR}/usb4-rdma-rings"
  USB4_RDMA_HELPER_DIR="${CMAKE_INSTALL_PREFIX}/lib/usb4-rdma"
  USB4_RDMA_CONFIG_DIR="${IBVERBS_CONFIG_DIR}"
  USB4_RDMA_PROVIDER_DIR="${IBVERBS_PROVIDER_DIR}"
  USB4_RDMA_PROVIDER_SOURCE="${CMAKE_INSTALL_FULL_DATADIR}/usb4-rdma/provider"
  USB4_RDMA_PROVIDER_TEST="${CMAKE_INSTALL_FULL_LIBEXECDIR}/usb4-rdma/provider-test")
target_include_directories(command PUBLIC
  . "${CMAKE_CURRENT_BINARY_DIR}/embedded"
  "${PROJECT_SOURCE_DIR}/src-kernel/uapi" "${PROJECT_SOURCE_DIR}/src-provider")
target_link_libraries(command PUBLIC IBVerbs::ibverbs PkgConfig::COMMAND_LIBRARIES)

add_executable(usb4-rdma main.c)
target_link_libraries(usb4-rdma PRIVATE command)

install(TARGETS usb4-rdma COMPONENT tools)
install(DIRECTORY man/ DESTINATION "${CMAKE_INSTALL_MANDIR}/man8" COMPONENT tools
  FILES_MATCHING PATTERN "*.8")
install(FILES man/thunderbolt_ibverbs.4 DESTINATION "${CMAKE_INSTALL_MANDIR}/man4" COMPONENT dkms)

set(ZSH_COMPLETION_DIR zsh/site-functions CACHE STRING "Where zsh looks, below the data directory")
install(FILES completion/usb4-rdma.bash RENAME usb4-rdma
  DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions" COMPONENT tools)
install(FILES completion/usb4-rdma.fish
  DESTINATION "${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d" COMPONENT tools)
install(FILES completion/_usb4-rdma
  DESTINATION "${CMAKE_INSTALL_DATADIR}/${ZSH_COMPLETION_DIR}" COMPONENT tools)
