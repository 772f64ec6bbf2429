// SPDX-License-Identifier: GPL-2.0-only
/* A datagram to a group goes to every peer, so no host needs to know another's members. */
#include <linux/jhash.h>

#include "device.h"
#include "multicast.h"
#include "qp.h"

static u32 hash_of(const u8 *gid)
{
	return jhash(gid, sizeof(union ib_gid), 0);
}

struct u4r_group *u4r_multicast_find(struct u4r_device *dev, const u8 *gid)
{
	struct u4r_group *group;

	u4r_engine_assert_held(&dev->engine);
	hash_for_each_possible(dev->groups, group, node, hash_of(gid))
		if (!memcmp(group->gid.raw, gid, sizeof(group->gid)))
			return group;
	return NULL;
}

/* Returns the number of members if @qp is none of them. */
static unsigned int place_of(const struct u4r_group *group, const struct ib_qp *qp)
{
	unsigned int place = 0;

	while (place < group->count && group->members[place].qp != qp)
		place++;
	return place;
}

/* The core does not destroy a QP that is attached. */
int u4r_multicast_attach(struct ib_qp *qp, union ib_gid *gid, u16 lid)
{
	struct u4r_group *group, *spare = kzalloc(sizeof(*spare), GFP_KERNEL);
	struct u4r_device *dev = to_u4r_device(qp->device);
	unsigned int place;

	if (!spare)
		return -ENOMEM;
	u4r_engine_lock(&dev->engine);
	group = u4r_multicast_find(dev, gid->raw);
	if (!group && dev->group_count < U4R_MAX_GROUPS) {
		swap(group, spare);
		group->gid = *gid;
		hash_add(dev->groups, &group->node, hash_of(gid->raw));
		dev->group_count++;
	}
	place = group ? place_of(group, qp) : U4R_MAX_GROUP_MEMBERS;
	if (place < U4R_MAX_GROUP_MEMBERS) {
		if (place == group->count) {
			group->members[place].qp = qp;
			group->members[place].attachments = 0;
			group->count++;
		}
		group->members[place].attachments++;
	}
	u4r_engine_unlock(&dev->engine);
	kfree(spare);
	if (place == U4R_MAX_GROUP_MEMBERS)
		return u4r_qp_error(to_u4r_qp(qp), -ENOMEM,
				    "cannot join %pI6c: too many groups or members", gid);
	return 0;
}

int u4r_multicast_detach(struct ib_qp *qp, union ib_gid *gid, u16 lid)
{
	struct u4r_device *dev = to_u4r_device(qp->device);
	struct u4r_group *group;
	int err = -EINVAL;

	u4r_engine_lock(&dev->engine);
	group = u4r_multicast_find(dev, gid->raw);
	if (group && place_of(group, qp) < group->count) {
		unsigned int place = place_of(group, qp);

		if (!--group->members[place].attachments)
			group->members[place] = group->members[--group->count];
		if (!group->count) {
			hash_del(&group->node);
			dev->group_count--;
			kfree(group);
		}
		err = 0;
	}
	u4r_engine_unlock(&dev->engine);
	return err ? u4r_qp_error(to_u4r_qp(qp), err, "it is no member of %pI6c", gid) : 0;
}
