/* SPDX-License-Identifier: GPL-2.0-only */
/* The RDMA core's table of a driver's own ioctl methods. An attribute can only be an object. */
#ifndef SIM_UVERBS_H
#define SIM_UVERBS_H

#include <kernel/basics.h>
#include <rdma/ib_user_ioctl_cmds.h>

struct ib_device;
struct uverbs_attr_bundle;

struct uverbs_method {
	u16 id;
	int (*handler)(struct uverbs_attr_bundle *attrs);
};

#define UVERBS_HANDLER(id) uverbs_handler_##id
#define UVERBS_METHOD(id) uverbs_method_##id
#define DECLARE_UVERBS_NAMED_METHOD(id, ...) \
	static const struct uverbs_method uverbs_method_##id = { id, uverbs_handler_##id }
#define ADD_UVERBS_METHODS(name, object, ...) \
	static const struct uverbs_method *const name[] = { __VA_ARGS__, NULL }
#define UAPI_DEF_CHAIN_OBJ_TREE(object, methods) { object, *(methods) }

void *uverbs_attr_get_obj(const struct uverbs_attr_bundle *attrs, u16 id);
/* Makes it the device of this CPU's host. */
void uverbs_register(struct ib_device *device);

#endif
