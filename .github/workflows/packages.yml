# SPDX-License-Identifier: GPL-2.0-only
# Runs the tests, builds the packages, installs them on each distribution, and publishes those very
# files for a version's tag.
# docs/repositories.md lists the settings that publishing needs.
name: Packages

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

env:
  USB4_RDMA_MAINTAINER: ${{ vars.MAINTAINER }}

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Run the tests
        # The lab mounts overlays, which the container's own file system cannot hold.
        run: |
          docker run --rm --privileged --volume "$PWD:/checkout" \
            --volume "$RUNNER_TEMP/lab:/var/cache/usb4-rdma-lab" debian:13 /checkout/.ci/run

  build:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
        image:
          - debian:12
          - fedora:43
          - fedora:44
          - fedora:45
          - almalinux:9
          - almalinux:10
          - archlinux:base
        exclude:
          - runner: ubuntu-24.04-arm
            image: archlinux:base
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    env:
      IMAGE: ${{ matrix.image }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Build
        id: build
        run: |
          docker run --rm --volume "$PWD:/checkout:ro" --volume "$RUNNER_TEMP/dist:/dist" \
            --env USB4_RDMA_MAINTAINER "$IMAGE" /checkout/.github/scripts/build-packages /dist
          echo "name=${IMAGE/:/-}-$(uname -m)" >>"$GITHUB_OUTPUT"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ steps.build.outputs.name }}
          path: ${{ runner.temp }}/dist
          if-no-files-found: error

  install:
    needs: build
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
        image:
          - debian:12
          - debian:13
          - ubuntu:22.04
          - ubuntu:24.04
          - ubuntu:26.04
          - fedora:43
          - fedora:44
          - fedora:45
          - almalinux:9
          - almalinux:10
          - archlinux:base
        exclude:
          - runner: ubuntu-24.04-arm
            image: archlinux:base
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    env:
      IMAGE: ${{ matrix.image }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Choose the packages
        id: choose
        run: |
          case $IMAGE in
          debian:* | ubuntu:*) builder=debian-12 ;;
          *) builder=${IMAGE/:/-} ;;
          esac
          echo "name=$builder-$(uname -m)" >>"$GITHUB_OUTPUT"
      - uses: actions/download-artifact@v4
        with:
          name: ${{ steps.choose.outputs.name }}
          path: ${{ runner.temp }}/dist
      - name: Install
        run: |
          docker run --rm --volume "$PWD:/checkout:ro" --volume "$RUNNER_TEMP/dist:/dist:ro" \
            "$IMAGE" /checkout/.github/scripts/install-packages /dist

  publish:
    if: ${{ github.ref_type == 'tag' }}
    needs: [test, install]
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    environment: release
    concurrency: publish
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Check the tag against VERSION
        run: test "$GITHUB_REF_NAME" = "v$(cat VERSION)"
      - uses: actions/checkout@v4
        with:
          ref: gh-pages
          path: build/repo
      - uses: actions/download-artifact@v4
        with:
          path: build/artifacts
      - name: Gather the packages
        # The builds for two architectures share the packages that are for any.
        run: |
          mkdir build/dist
          for file in build/artifacts/*/*; do cp "$file" build/dist; done
          pkg-common/source-tarball build/dist
      - name: Sign the repositories
        env:
          REPO_ALSO_TRUST: ${{ vars.REPO_ALSO_TRUST }}
          REPO_KEY: ${{ vars.REPO_KEY }}
          REPO_SECRET_KEY: ${{ secrets.REPO_SECRET_KEY }}
          REPO_URL: ${{ vars.REPO_URL }}
        run: |
          docker run --rm --volume "$PWD:/checkout" --workdir /checkout \
            --env REPO_ALSO_TRUST --env REPO_KEY --env REPO_SECRET_KEY --env REPO_URL \
            --env USB4_RDMA_MAINTAINER debian:13 .github/scripts/sign-repositories \
            build/repo build/dist
          sudo chown -R "$(id -u)" build/repo
      - name: Push the repositories
        working-directory: build/repo
        run: |
          touch .nojekyll
          git add --all
          git -c user.name="$GITHUB_ACTOR" -c user.email="$GITHUB_ACTOR@users.noreply.github.com" \
            commit --message "Publish $GITHUB_REF_NAME"
          git push
      - name: Make the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes \
            build/dist/* build/repo/usb4-rdma-install build/repo/usb4-rdma.asc
