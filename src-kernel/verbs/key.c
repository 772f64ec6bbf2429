// SPDX-License-Identifier: GPL-2.0-only
#include <linux/random.h>

#include "device.h"
#include "key.h"

#define BUCKETS 65536

static u32 index_of(u32 value)
{
	return value >> 8;
}

static struct hlist_head *bucket_of(struct u4r_device *dev, u32 value)
{
	return &dev->keys[index_of(value) % BUCKETS];
}

int u4r_keys_init(struct u4r_device *dev)
{
	dev->keys = kvcalloc(BUCKETS, sizeof(*dev->keys), GFP_KERNEL);
	return dev->keys ? 0 : -ENOMEM;
}

void u4r_keys_free(struct u4r_device *dev)
{
	kvfree(dev->keys);
}

static struct u4r_key *find_index(struct u4r_device *dev, u32 value)
{
	struct u4r_key *key;

	u4r_engine_assert_held(&dev->engine);
	hlist_for_each_entry(key, bucket_of(dev, value), node)
		if (index_of(key->value) == index_of(value))
			return key;
	return NULL;
}

/* All 32 bits are random, so that a peer cannot work out one key from another. */
u32 u4r_key_publish(struct u4r_key *key)
{
	struct u4r_device *dev = to_u4r_device(key->pd->device);
	u32 value;

	u4r_engine_enter(&dev->engine);
	do {
		value = get_random_u32();
	} while (!index_of(value) || find_index(dev, value));
	key->value = value;
	hlist_add_head(&key->node, bucket_of(dev, value));
	u4r_engine_leave(&dev->engine);
	return value;
}

/* Every copy looks its key up, and the lock waits for copies. So the memory is then left alone. */
void u4r_key_withdraw(struct u4r_key *key)
{
	struct u4r_device *dev = to_u4r_device(key->pd->device);

	u4r_engine_lock(&dev->engine);
	hlist_del(&key->node);
	u4r_engine_unlock(&dev->engine);
}

/* The key in @pd that may be given the value @value. */
struct u4r_key *u4r_key_find_renamed(struct ib_pd *pd, u32 value)
{
	struct u4r_key *key = find_index(to_u4r_device(pd->device), value);

	return key && key->pd == pd ? key : NULL;
}

struct u4r_key *u4r_key_find(struct ib_pd *pd, u32 value)
{
	struct u4r_key *key = u4r_key_find_renamed(pd, value);

	return key && key->value == value ? key : NULL;
}

/* Returns false if @qp, or with @remotely its other end, may not invalidate that key. */
bool u4r_key_invalidate(struct ib_qp *qp, u32 value, bool remotely)
{
	struct u4r_key *key = u4r_key_find(qp->pd, value);

	if (!key || (key->kind != U4R_KEY_FAST_REGION && key->kind != U4R_KEY_WINDOW_2))
		return false;
	if (remotely && !(key->access & U4R_REMOTE_ACCESS))
		return false;
	if (remotely && key->kind == U4R_KEY_WINDOW_2 && key->qpn != qp->qp_num)
		return false;
	key->valid = false;
	return true;
}
