# SPDX-License-Identifier: GPL-2.0-only
"""The driver on simulated hardware, beside the limits of that model."""
