// SPDX-License-Identifier: GPL-2.0-only
#include "copy.h"
#include "pass.h"

void u4r_copy_now(void *memory, void *buffer, u32 length, u32 flags)
{
	if (flags & U4R_COPY_IN) {
		memcpy(memory, buffer, length);
		if (flags & U4R_COPY_USER_PAGES)
			u4r_flush_user_pages(memory, length);
		/* Another CPU may go on with the message, and cannot drain this one's buffers. */
		if (flags & U4R_COPY_WEAKLY_ORDERED)
			wmb(); /* before the rest of the message, its completion and its ACK */
	} else if (flags & U4R_COPY_WEAKLY_ORDERED) {
		/* Only a full fence keeps streaming loads behind the load of the request. */
		mb(); /* pairs with the program's fence before it posts */
		u4r_memcpy_streaming(buffer, memory, length);
	} else {
		memcpy(buffer, memory, length);
	}
}

/* Only for the pass that has deferred them. */
void u4r_frame_do_copies(struct u4r_frame *frame)
{
	const struct u4r_copy *copy;

	if (!frame->copy_count)
		return;
	for (copy = frame->copies; copy < frame->copies + frame->copy_count; copy++)
		u4r_copy_now(copy->memory, (u8 *)frame->wire + copy->offset, copy->length,
			     copy->flags);
	/* Pairs with u4r_frame_awaits_copies(). */
	smp_store_release(&frame->copy_count, 0);
	if (frame->placing)
		atomic_fetch_dec_release(frame->placing);
}

/* Returns false if the caller has to copy now, as when @buffer is not in the pass's frame. */
bool u4r_copy_defer(struct u4r_engine *engine, void *memory, void *buffer, u32 length, u32 flags)
{
	struct u4r_frame *frame = engine->pass ? engine->pass->frame : NULL;
	uintptr_t offset;

	u4r_engine_assert_held(engine);
	if (!frame || frame->copy_count == U4R_FRAME_COPIES)
		return false;
	offset = (uintptr_t)buffer - (uintptr_t)frame->wire;
	if (offset >= U4R_FRAME_SIZE)
		return false;
	frame->placing = NULL;
	frame->copies[frame->copy_count++] = (struct u4r_copy){ memory, offset, length, flags };
	return true;
}

/* Whether the frame that the pass is at has any. */
bool u4r_copies_were_deferred(const struct u4r_engine *engine)
{
	return engine->pass->frame && engine->pass->frame->copy_count;
}

static void do_copies(const struct u4r_frames *frames)
{
	struct u4r_frame *frame;

	for (frame = frames->first; frame; frame = frame->next)
		u4r_frame_do_copies(frame);
}

/*
 * Does this pass's deferred copies, and waits until all other passes are over. Those run with
 * bottom halves off and no longer need the engine lock, so the wait is bounded by their budgets.
 */
void u4r_copies_finish(struct u4r_engine *engine)
{
	struct u4r_pass *pass = engine->pass;

	u4r_engine_assert_held(engine);
	if (pass) {
		do_copies(&pass->executed);
		do_copies(&pass->sending);
		if (pass->frame)
			u4r_frame_do_copies(pass->frame);
	}
	write_lock(&engine->finishing);
	write_unlock(&engine->finishing);
}

/* Returns once all that the stream in execution has brought so far is in its place. */
void u4r_copies_finish_placing(struct u4r_engine *engine)
{
	atomic_t *placing = engine->pass ? engine->pass->placing : NULL;

	if (placing && (u4r_copies_were_deferred(engine) || atomic_read_acquire(placing)))
		u4r_copies_finish(engine);
}
