# SPDX-License-Identifier: GPL-2.0-only
# Runs the tests that are marked slow. Together they take over five hours, and GitHub ends a job
# after six, so they are split. tests/packages/test_workflow.py checks that none is left out.
name: Slow tests

on:
  schedule:
    - cron: "17 2 * * 0"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  slow:
    name: ${{ matrix.name }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - name: ABI, installer and module
            tests: tests/abi tests/installer tests/kernel
          - name: Fuzzers
            tests: tests/fuzz
          - name: Command
            tests: tests/tools tests/system/test_doctor.py
          - name: Debian packages
            tests: >-
              tests/packages/test_apt.py
              tests/packages/test_deb_build.py
              tests/packages/test_deb_lifecycle.py
              tests/packages/test_make_repository.py
              tests/packages/test_migration.py
              tests/packages/test_upgrade_from_release.py
          - name: rpm and Arch packages
            tests: >-
              tests/packages/test_dnf_pacman.py
              tests/packages/test_fedora_kernels.py
              tests/packages/test_rpm_arch.py
              tests/packages/test_workflow.py
          - name: Installer with each package manager
            tests: >-
              tests/packages/test_installer_harm.py
              tests/packages/test_installer_managers.py
          - name: Applications
            tests: >-
              tests/system/test_applications.py
              tests/system/test_llama.py
              tests/system/test_memory.py
              tests/system/test_middleware.py
              tests/system/test_run.py
              tests/system/test_tracing.py
              tests/system/test_verbs.py
              tests/system/test_waiting.py
          - name: Containers
            tests: tests/system/test_containers.py
          - name: Cables and network
            tests: >-
              tests/system/test_cables.py
              tests/system/test_desktop.py
              tests/system/test_faults.py
              tests/system/test_mesh.py
              tests/system/test_network.py
          - name: Clusters
            tests: tests/system/test_ring.py tests/system/test_ring_applications.py
          - name: Endurance on the debug kernel
            tests: tests/system/test_checked_kernel.py
          - name: Other tests on the debug kernel
            tests: >-
              tests/lab
              tests/system/test_misbehaving_peer.py
              tests/system/test_no_memory.py
              tests/system/test_stock_core.py
    runs-on: ubuntu-24.04
    timeout-minutes: 300
    env:
      TESTS: ${{ matrix.tests }}
    steps:
      - uses: actions/checkout@v4
        with:
          # The upgrade tests build the last release from the history, and are skipped without it.
          fetch-depth: 0
          persist-credentials: false
      # The tests with conda-forge's rdma-core are skipped without micromamba.
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: ${{ runner.temp }}/bin/micromamba
          init-shell: none
      - name: Run the tests
        # The lab mounts overlays, which the container's own file system cannot hold. The image has
        # no CA certificates, which micromamba needs.
        run: |
          read -ra tests <<<"$TESTS"
          certificates=/etc/ssl/certs/ca-certificates.crt
          docker run --rm --privileged --volume "$PWD:/checkout" \
            --volume "$RUNNER_TEMP/lab:/var/cache/usb4-rdma-lab" \
            --volume "$RUNNER_TEMP/bin/micromamba:/usr/local/bin/micromamba:ro" \
            --volume "$certificates:$certificates:ro" \
            debian:13 /checkout/tests/run all -m slow --repeats 100 "${tests[@]}"
