# SPDX-License-Identifier: GPL-2.0-only
"""The simulator in virtual time: see docs/simulator.md."""
