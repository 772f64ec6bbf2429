# SPDX-License-Identifier: GPL-2.0-only
# Installs the module's source for DKMS, the files that udev and systemd read, and the scripts that
# the packages of every format call.

set(dkms_dir "src/thunderbolt-ibverbs-${PROJECT_VERSION}")

# Installs a systemd unit. Those with a target are always enabled.
function(install_unit unit component)
  install(FILES "systemd/${unit}" DESTINATION lib/systemd/system COMPONENT ${component})
  foreach(target IN LISTS ARGN)
    set(link "${CMAKE_CURRENT_BINARY_DIR}/${target}.wants/${unit}")
    file(MAKE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/${target}.wants")
    file(CREATE_LINK "../${unit}" "${link}" SYMBOLIC)
    install(FILES "${link}" DESTINATION "lib/systemd/system/${target}.wants" COMPONENT ${component})
  endforeach()
endfunction()

install_unit(usb4-rdma-finish.service tools multi-user.target)
install_unit(usb4-rdma-memlock.path tools paths.target)
install_unit(usb4-rdma-memlock.service tools multi-user.target)
install(PROGRAMS scriptlets/tools-upgraded DESTINATION lib/usb4-rdma COMPONENT tools)
install(PROGRAMS scriptlets/provider-hook DESTINATION lib/usb4-rdma COMPONENT provider)

# For containers and environments. The link is relative, so that it works below /run/host too. It
# differs between architectures, so the provider's package, which several can share, cannot hold it.
file(RELATIVE_PATH providers "${CMAKE_INSTALL_PREFIX}/lib/usb4-rdma" "${IBVERBS_PROVIDER_DIR}")
file(CREATE_LINK "${providers}" "${CMAKE_CURRENT_BINARY_DIR}/providers" SYMBOLIC)
configure_file(containers/from-host.in from-host @ONLY)
configure_file(udev/90-usb4-rdma-cdi.rules.in 90-usb4-rdma-cdi.rules @ONLY)
install(FILES containers/container.driver "${CMAKE_CURRENT_BINARY_DIR}/providers"
  DESTINATION lib/usb4-rdma COMPONENT tools)
install(PROGRAMS "${CMAKE_CURRENT_BINARY_DIR}/from-host" DESTINATION lib/usb4-rdma COMPONENT tools)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/90-usb4-rdma-cdi.rules" DESTINATION "${UDEV_DIR}/rules.d"
  COMPONENT tools)

configure_file(dkms/dkms.conf.in dkms.conf @ONLY)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/src-kernel/" DESTINATION "${dkms_dir}" COMPONENT dkms
  FILES_MATCHING
  PATTERN Kbuild PATTERN Makefile PATTERN "*.[ch]"
  # What a build in the source directory leaves there.
  PATTERN ".*" EXCLUDE PATTERN "*.mod.c" EXCLUDE PATTERN "probe*.h" EXCLUDE)
install(FILES "${PROJECT_SOURCE_DIR}/VERSION" "${CMAKE_CURRENT_BINARY_DIR}/dkms.conf"
  DESTINATION "${dkms_dir}" COMPONENT dkms)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
  scriptlets/from-0.3.sh scriptlets/previous-module.in)
file(READ scriptlets/from-0.3.sh from_0_3)
file(READ scriptlets/previous-module.in script)
string(REPLACE "#FROM_0_3#" "${from_0_3}" script "${script}")
file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/scriptlets/previous-module" "${script}")
install(PROGRAMS "${CMAKE_CURRENT_BINARY_DIR}/scriptlets/previous-module" DESTINATION lib/usb4-rdma
  COMPONENT dkms)
# DKMS runs only scripts that are among the sources.
file(CREATE_LINK ../../lib/usb4-rdma/previous-module "${CMAKE_CURRENT_BINARY_DIR}/previous-module"
  SYMBOLIC)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/previous-module" DESTINATION "${dkms_dir}" COMPONENT dkms)
install_unit(usb4-rdma-load.service dkms sysinit.target)
install(FILES dkms/50-usb4-rdma.dracut.conf RENAME 50-usb4-rdma.conf
  DESTINATION lib/dracut/dracut.conf.d COMPONENT dkms)
install(FILES udev/99-usb4-rdma.rules DESTINATION "${UDEV_DIR}/rules.d" COMPONENT dkms)
install(PROGRAMS udev/usb4-rdma-net DESTINATION "${UDEV_DIR}" COMPONENT dkms)
install(FILES systemd/09-usb4-rdma.network DESTINATION lib/systemd/network COMPONENT dkms)
install(FILES udev/90-usb4-rdma-rings.rules DESTINATION "${UDEV_DIR}/rules.d" COMPONENT dkms)
install(PROGRAMS udev/usb4-rdma-rings DESTINATION "${UDEV_DIR}" COMPONENT dkms)
