/* SPDX-License-Identifier: GPL-2.0-only */
/* Time, devices and packets. */
#ifndef NATIVE_KERNEL_DEVICES_H
#define NATIVE_KERNEL_DEVICES_H

#include <runtime.h>

#define mb rmb
#define usleep_range_state(least, most, state) fsleep(least)
#define ktime_get ktime_get_ns
#define ktime_get_boottime_seconds() (ktime_get_ns() / NSEC_PER_SEC)
#define ktime_add_ns(time, ns) ((time) + (ns))
#define ktime_to_ns(time) (time)
#define ns_to_ktime(ns) (ns)
#define jiffies (ktime_get_ns() / NSEC_PER_MSEC)
#define get_jiffies_64() jiffies
#define msecs_to_jiffies(ms) (ms)
#define time_after(a, b) ((a) > (b))
#define time_before(a, b) ((a) < (b))

#define TASK_COMM_LEN 16

typedef u32 kuid_t;
typedef u64 time64_t;

struct device {
	struct device *parent;
};

struct new_utsname {
	char nodename[65];
};

#define init_utsname() (&(const struct new_utsname){ "host" })

struct notifier_block {
	int unused;
};

#define dev_name(device) ""
#define device_is_registered(device) true
#define device_trylock(device) true
#define device_unlock(device)
#define device_lock_assert(device)
#define dev_info_ratelimited(device, ...) (void)(device)
#define dev_warn_ratelimited(device, ...) (void)(device)

/* Debug lines and tracepoints are always off. */
static inline void ibdev_dbg(const void *ibdev, ...)
{
}

#define TP_PROTO(...) __VA_ARGS__
#define DECLARE_EVENT_CLASS(...)
#define DEFINE_EVENT(class, name, parameters, ...)  \
	static inline void trace_##name(parameters) \
	{                                           \
	}
#define TRACE_EVENT(name, parameters, ...) DEFINE_EVENT(name, name, TP_PROTO(parameters), 0)

struct iosys_map {
	void *vaddr;
};

/* A page is its address. */
#define page_address(page) (page)
#define flush_dcache_page(page) (void)0

#define ETH_ALEN 6
#define ETH_HLEN 14
#define ETH_FRAME_LEN 1514
#define NET_SKB_PAD 32
#define NET_IP_ALIGN 0
#define IPPROTO_UDP 17
#define IP_DF 0x4000
#define ether_addr_equal_unaligned(a, b) (!memcmp(a, b, ETH_ALEN))

struct ethhdr {
	u8 h_dest[ETH_ALEN];
};

struct iphdr {
	u8 ihl : 4, version : 4, tos;
	__be16 tot_len, id, frag_off;
	u8 ttl, protocol;
	u16 check;
	__be32 saddr, daddr;
};

struct in6_addr {
	u8 bytes[16];
};

#define ip_send_check(header)

struct net_device {
	struct net_device_stats {
		u64 tx_packets, tx_bytes, tx_errors, tx_dropped;
		u64 rx_packets, rx_bytes, rx_length_errors, rx_dropped;
	} stats;
	void *private;
};

#define netdev_priv(netdev) (&(netdev)->private)
#define netif_running(netdev) true

/* Always linear. */
struct sk_buff {
	struct list_head node;
	u8 cb[8];
	u8 *data;
	u32 len, data_len;
	/* The socket that it is charged to. */
	void *sk;
	_Alignas(8) u8 room[];
};

struct sk_buff_head {
	struct list_head list;
	u32 length;
};

struct sk_buff *native_skb_alloc(u32 size);
struct sk_buff *native_skb_copy(const struct sk_buff *skb);
struct sk_buff *__skb_dequeue(struct sk_buff_head *queue);
void __skb_queue_purge(struct sk_buff_head *queue);
void skb_queue_splice_init(struct sk_buff_head *from, struct sk_buff_head *to);
#define alloc_skb(size, flags) native_skb_alloc(size)
#define alloc_skb_with_frags(linear, paged, order, error, flags) \
	((void)(error), native_skb_alloc((linear) + (paged)))
#define skb_clone(skb, flags) native_skb_copy(skb)
#define skb_orphan(skb) ((skb)->sk = NULL)
#define skb_orphan_frags_rx(skb, flags) (void)0
#define nf_reset_ct(skb) (void)0
#define kfree_skb free
#define consume_skb free
#define skb_reserve(skb, size) ((skb)->data += (size))
#define skb_put(skb, size) ((void *)((skb)->data + ((skb)->len += (size)) - (size)))
#define skb_copy_bits(skb, offset, to, size) \
	((offset) + (size) > (skb)->len || !memcpy(to, (skb)->data + (offset), size))
#define skb_store_bits(skb, offset, from, size) \
	((offset) + (size) > (skb)->len || !memcpy((skb)->data + (offset), from, size))
#define __skb_queue_head_init(queue) (INIT_LIST_HEAD(&(queue)->list), (queue)->length = 0)
#define __skb_queue_tail(queue, skb)                  \
	(list_add_tail(&(skb)->node, &(queue)->list), \
	 WRITE_ONCE((queue)->length, (queue)->length + 1))
#define skb_peek(queue) list_first_entry_or_null(&(queue)->list, struct sk_buff, node)
#define skb_queue_walk(queue, skb) FOR_EACH_NODE(skb, (queue)->list.next, &(queue)->list, node)
#define skb_queue_len(queue) ((queue)->length)
#define skb_queue_len_lockless(queue) READ_ONCE((queue)->length)
#define skb_queue_empty(queue) (!(queue)->length)

#endif
