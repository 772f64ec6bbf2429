/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include "rdma/session.h"

extern const struct service ping_service;
