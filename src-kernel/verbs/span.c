// SPDX-License-Identifier: GPL-2.0-only
/* The only code that touches the bytes of a region. */
#include <linux/prefetch.h>

#include "../core/device.h"
#include "mr.h"
#include "mw.h"
#include "span.h"

/* The end of a long message that lands in ascending order, after all the rest. */
#define ORDERED_TAIL 64U

/* A stream stops at the end of a message until its copies are done, which pays only if it is long. */
#define MIN_DEFERRED_MESSAGE (96U * 1024)

enum copy_mode {
	COPY_OUT,
	COPY_IN,
	COPY_IN_NOW,
	COPY_IN_ASCENDING,
};

/**
 * struct place - where the bytes of an SGE are
 * @mr: Their region.
 * @position: For memory_at().
 * @is_lasting: No work request can take them away, as one can a window or a fast registration.
 */
struct place {
	const struct u4r_mr *mr;
	u64 position;
	bool is_lasting;
};

/* Returns false unless one region holds all of @sge, and @span may use it. */
static bool find_place(const struct u4r_span *span, const struct usb4_rdma_sge *sge,
		       struct place *place)
{
	struct u4r_key *key = u4r_key_find(span->pd, sge->lkey);
	u64 addr = sge->addr;

	if (!key || !u4r_key_grants(key, span->access, addr, sge->length))
		return false;
	place->is_lasting = key->kind == U4R_KEY_REGION;
	if (u4r_key_is_window(key)) {
		if (!(span->access & U4R_REMOTE_ACCESS))
			return false;
		key = u4r_mw_look_through(key, span->qpn, &addr);
		if (!key)
			return false;
	}
	place->mr = u4r_key_mr(key);
	place->position = addr - key->iova + place->mr->start;
	return true;
}

/* Lowers @length to what lies in one piece there. */
static void *memory_at(const struct u4r_mr *mr, u64 position, u32 *length)
{
	size_t page_size = BIT(mr->page_shift);
	size_t offset = position & (page_size - 1);
	void *const *page;

	if (!mr->pages)
		return (void *)(uintptr_t)position;
	page = &mr->pages[position >> mr->page_shift];
	/* Each start of a copy waits for memory, and within a huge page one will do. */
	if (offset + *length > page_size &&
	    (page[1] != page[0] + page_size || offset + *length > 2 * page_size))
		*length = page_size - offset;
	return *page + offset;
}

/*
 * Programs spin on a field of an incoming WRITE, and then read the fields before it. memcpy()
 * promises no order, and may tear a field.
 */
static void copy_ascending(void *to, const void *from, u32 length, bool weakly_ordered)
{
	while (length) {
		u32 size = min_t(u32, 1U << __ffs((uintptr_t)to | sizeof(long)),
				 rounddown_pow_of_two(length));
		union {
			unsigned long word;
			u32 dword;
			u16 half;
			u8 byte;
		} value;

		if (weakly_ordered)
			wmb(); /* orders the stores, and drains the write-combining buffers */
		else
			smp_wmb(); /* each store follows all that the message has stored so far */
		if (size == sizeof(long)) {
			memcpy(&value, from, sizeof(long));
			WRITE_ONCE(*(unsigned long *)to, value.word);
		} else if (size == sizeof(u32)) {
			memcpy(&value, from, sizeof(u32));
			WRITE_ONCE(*(u32 *)to, value.dword);
		} else if (size == sizeof(u16)) {
			memcpy(&value, from, sizeof(u16));
			WRITE_ONCE(*(u16 *)to, value.half);
		} else {
			WRITE_ONCE(*(u8 *)to, *(const u8 *)from);
		}
		to += size;
		from += size;
		length -= size;
	}
}

static struct u4r_engine *engine_of(const struct u4r_span *span)
{
	return &to_u4r_device(span->pd->device)->engine;
}

static void store_ascending(const struct u4r_mr *mr, void *memory, void *buffer, u32 length)
{
	copy_ascending(memory, buffer, length, mr->weakly_ordered);
	if (mr->umem)
		u4r_flush_user_pages(memory, length);
	if (mr->weakly_ordered)
		wmb(); /* before the message's completion and its ACK */
}

static void copy_place(struct u4r_engine *engine, struct place place, void *buffer, u32 length,
		       enum copy_mode mode)
{
	const struct u4r_mr *mr = place.mr;
	bool may_wait = mode != COPY_IN_NOW && place.is_lasting && length > U4R_SMALL_MESSAGE;
	u32 flags = (mode == COPY_OUT ? 0 : U4R_COPY_IN) | (mr->umem ? U4R_COPY_USER_PAGES : 0) |
		    (mr->weakly_ordered ? U4R_COPY_WEAKLY_ORDERED : 0);

	while (length) {
		u32 chunk = length;
		void *memory = memory_at(mr, place.position, &chunk);

		if (mode == COPY_IN_ASCENDING)
			store_ascending(mr, memory, buffer, chunk);
		else if (!may_wait || !u4r_copy_defer(engine, memory, buffer, chunk, flags))
			u4r_copy_now(memory, buffer, chunk, flags);
		place.position += chunk;
		buffer += chunk;
		length -= chunk;
	}
}

static bool copy_span(const struct u4r_span *span, u32 offset, void *buffer, u32 length,
		      enum copy_mode mode)
{
	const struct usb4_rdma_sge *sge;

	for (sge = span->sge; length && sge < span->sge + span->count; sge++) {
		struct place place;
		u32 chunk;

		if (offset >= sge->length) {
			offset -= sge->length;
			continue;
		}
		if (!find_place(span, sge, &place))
			break;
		chunk = min(length, sge->length - offset);
		place.position += offset;
		copy_place(engine_of(span), place, buffer, chunk, mode);
		buffer += chunk;
		length -= chunk;
		offset = 0;
	}
	/* The caller will use this part of its frame for something else. */
	if (length)
		u4r_copies_finish(engine_of(span));
	return !length;
}

u64 u4r_span_length(const struct u4r_span *span)
{
	u64 length = 0;
	u32 i;

	for (i = 0; i < span->count; i++)
		length += span->sge[i].length;
	return length;
}

bool u4r_span_is_accessible(const struct u4r_span *span)
{
	struct place place;
	u32 i;

	for (i = 0; i < span->count; i++)
		if (span->sge[i].length && !find_place(span, &span->sge[i], &place))
			return false;
	return true;
}

/*
 * Both copies leave an entry untouched unless all of it is accessible. In the frame that a pass is
 * at, they may be done only when that pass finishes.
 */
bool u4r_span_read(const struct u4r_span *span, u32 offset, void *to, u32 length)
{
	return copy_span(span, offset, to, length, COPY_OUT);
}

/* Stores @length bytes of a message of @total, so that its last bytes land last. */
bool u4r_span_write(const struct u4r_span *span, u32 offset, const void *from, u32 length,
		    u32 total)
{
	u32 ordered_from = total <= U4R_SMALL_MESSAGE ? 0 : round_down(total - ORDERED_TAIL, 8);
	u32 unordered = offset < ordered_from ? min(length, ordered_from - offset) : 0;

	if (unordered == length)
		return copy_span(span, offset, (void *)from, length,
				 total > MIN_DEFERRED_MESSAGE ? COPY_IN : COPY_IN_NOW);
	/* The tail would otherwise wait for memory a second time. */
	prefetch(from + unordered);
	prefetch(from + length - 1);
	if (!copy_span(span, offset, (void *)from, unordered, COPY_IN_NOW))
		return false;
	/* Whoever starts a message again has finished the copies of its last attempt. */
	if (offset)
		u4r_copies_finish_placing(engine_of(span));
	return copy_span(span, offset + unordered, (void *)from + unordered, length - unordered,
			 COPY_IN_ASCENDING);
}

/* The memory of a span of eight bytes, while the lock is held; NULL unless it is aligned. */
atomic64_t *u4r_span_word(const struct u4r_span *span)
{
	u32 length = sizeof(atomic64_t);
	struct place place;

	if (!find_place(span, span->sge, &place) || !IS_ALIGNED(place.position, length))
		return NULL;
	return memory_at(place.mr, place.position, &length);
}
