// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>

#include "verbs.h"

u32 native_random;
struct mm_struct native_mm;
struct vm_area_struct native_driver_area;

void native_bug(const char *what)
{
	fprintf(stderr, "BUG: %s\n", what);
	abort();
}

int native_xa_alloc(struct xarray *array, u32 *index, void *entry)
{
	for (*index = 2; *index < ARRAY_SIZE(array->entries); ++*index) {
		if (!xa_insert(array, *index, entry, 0))
			return 0;
	}
	return -EBUSY;
}

struct sk_buff *native_skb_alloc(u32 size)
{
	struct sk_buff *skb = malloc(sizeof(*skb) + size);

	if (skb)
		*skb = (struct sk_buff){ .data = skb->room };
	return skb;
}

struct sk_buff *native_skb_copy(const struct sk_buff *skb)
{
	struct sk_buff *copy = native_skb_alloc(skb->len);

	if (copy)
		memcpy(skb_put(copy, skb->len), skb->data, skb->len);
	return copy;
}

struct sk_buff *__skb_dequeue(struct sk_buff_head *queue)
{
	struct sk_buff *skb = skb_peek(queue);

	if (skb) {
		list_del(&skb->node);
		WRITE_ONCE(queue->length, queue->length - 1);
	}
	return skb;
}

void skb_queue_splice_init(struct sk_buff_head *from, struct sk_buff_head *to)
{
	struct sk_buff *skb;

	while ((skb = __skb_dequeue(from)))
		__skb_queue_tail(to, skb);
}

void __skb_queue_purge(struct sk_buff_head *queue)
{
	while (!skb_queue_empty(queue))
		free(__skb_dequeue(queue));
}

struct ib_umem *ib_umem_get(struct ib_device *device, u64 start, u64 length, int access)
{
	struct ib_umem *umem = malloc(sizeof(*umem));

	if (!umem)
		return ERR_PTR(-ENOMEM);
	*umem = (struct ib_umem){
		start, { { round_down(start, PAGE_SIZE), PAGE_ALIGN(start + length) } }
	};
	return umem;
}

bool native_may_move_qp(enum ib_qp_state from, enum ib_qp_state to)
{
	if (to == IB_QPS_RESET || to == IB_QPS_ERR)
		return to == IB_QPS_RESET || from != IB_QPS_RESET;
	if (to == IB_QPS_RTS)
		return from >= IB_QPS_RTR && from != IB_QPS_ERR;
	return to == from + 1 && to != IB_QPS_SQE;
}
