// SPDX-License-Identifier: GPL-2.0-only
/* What may happen while a pass has yet to do its copies, and what has to wait for them. */
#include "pair_test.h"
#include "verbs/mw.h"
#include "verbs/span.h"

/* The bytes that the two regions start with. */
#define A_BYTE 1
#define B_BYTE 2

#define ORDERED_TAIL 64
#define FEW_FRAMES 4
/* The copies of a shorter one are not deferred as it arrives. */
#define LONG_MESSAGE (26 * PAYLOAD)

/* A pass between its second and third step, and how things stood when another waited for it. */
static struct {
	const struct end *end;
	struct u4r_pass pass;
	struct u4r_frames sending, executed;
	bool was_awaited;
	u32 completions;
	enum ib_qp_state state;
	u8 memory[LONG_MESSAGE];
} stopped;

static u32 completions(const struct end *end)
{
	return end->host->cq.queue.header->producer;
}

static bool holds(const u8 *memory, int byte, u32 size)
{
	return !memchr_inv(memory, byte, size);
}

static void resume(void)
{
	struct u4r_frame *frame;

	native_on_writer_waiting = NULL;
	u4r_rails_post_frames(&stopped.sending);
	while ((frame = u4r_frames_take(&stopped.executed))) {
		u4r_frame_do_copies(frame);
		u4r_frame_put(frame);
	}
	read_unlock(&engine_of(stopped.end)->finishing);
}

static void resume_for_waiter(void)
{
	stopped.was_awaited = true;
	stopped.completions = completions(stopped.end);
	stopped.state = stopped.end->host->qps[0].attr.qp_state;
	memcpy(stopped.memory, stopped.end->memory, sizeof(stopped.memory));
	resume();
}

/* The pass itself then finds nothing to do in its third step. */
static void take_over_third_step(void)
{
	native_on_read_lock = NULL;
	swap(stopped.sending, stopped.pass.sending);
	swap(stopped.executed, stopped.pass.executed);
	read_lock(&engine_of(stopped.end)->finishing);
	native_on_writer_waiting = resume_for_waiter;
}

/* It goes on at resume(), or as soon as anything waits for it. */
static void run_and_stop(const struct end *end, unsigned int budget)
{
	stopped = (typeof(stopped)){ .end = end, .pass = { .budget = budget, .may_share = true } };
	feign_backlog(end);
	native_on_read_lock = take_over_third_step;
	u4r_pass_run(engine_of(end), &stopped.pass, true);
	assert_true(stopped.sending.count || stopped.executed.count);
}

/* Only full frames, since a backlog rules out equal parts. */
static void send_frames(const struct end *end, unsigned int count)
{
	struct u4r_pass pass = { .budget = count };

	feign_backlog(end);
	u4r_pass_run(engine_of(end), &pass, true);
}

/* Has the first frames of a WRITE wait to be copied, out of the @frames that are sent. */
static void stop_in_write(enum ib_wr_opcode opcode, u32 size, unsigned int frames)
{
	/* Without a credit, only a part of it would go out. */
	pair.a.host->qps[0].requester.credits = 1;
	post_quietly(opcode, size);
	send_frames(&pair.a, frames);
	run_and_stop(&pair.b, FEW_FRAMES);
	assert_int_equal(stopped.executed.count, FEW_FRAMES);
	assert_true(holds(pair.b.memory, B_BYTE, size));
}

/* Has all frames of a WRITE wait to be filled. */
static void stop_in_sending(void)
{
	post_quietly(IB_WR_RDMA_WRITE, FEW_FRAMES * PAYLOAD - PAYLOAD / 2);
	run_and_stop(&pair.a, 2 * FEW_FRAMES);
	assert_int_equal(stopped.sending.count, FEW_FRAMES);
}

static void post_empty_receive(void)
{
	struct u4r_queue *queue = &pair.b.host->qps[0].rq;

	*(struct usb4_rdma_recv_wqe *)queue_next_slot(queue) = (struct usb4_rdma_recv_wqe){};
	queue_publish(queue);
}

/* The header of the next frame for @end on its first rail, if that acknowledges nothing. */
static void fill_header(const struct end *end, struct u4r_wire_frame *header)
{
	const struct u4r_stream_rail *rail = rail_member(end->rails[0]);

	*header = (struct u4r_wire_frame){
		.tag = cpu_to_le32(rail->tag),
		.seq = cpu_to_le32(end->peer->stream.rx_next),
		.ack = cpu_to_le32(end->peer->stream.tx_acked),
		.rail_seq = cpu_to_le32(rail->rx_next),
		.rail_ack = cpu_to_le32(rail->tx_acked),
	};
}

static void receive_frame(const struct end *end, const void *frame, u32 size)
{
	rail_inject(end->rails[0], frame, size);
	end_run(end);
	assert_int_equal(end->peer->stream.stats.rejected_frames, 0);
}

/* Hands the first QP of @end a record of @size bytes that starts with @message. */
static void receive_record(const struct end *end, struct u4r_wire_message *message, u32 size)
{
	const struct u4r_qp *qp = &end->host->qps[0];
	struct u4r_wire_frame *frame = allocate(sizeof(*frame) + size);

	message->record.length = cpu_to_le16(size);
	message->dest_qpn = cpu_to_le32(qp->ibqp.qp_num);
	message->src_qpn = cpu_to_le32(qp->attr.dest_qp_num);
	fill_header(end, frame);
	frame->length = cpu_to_le16(size);
	memcpy(frame->records, message, size);
	receive_frame(end, frame, sizeof(*frame) + size);
	free(frame);
}

static void receive_response(u8 type, u8 flags, u32 msn)
{
	struct u4r_wire_response response = { .message = {
						      .record = { type, flags },
						      .epoch = cpu_to_le32(
							      pair.a.host->qps[0].requester.epoch),
						      .msn = cpu_to_le32(msn),
					      } };

	receive_record(&pair.a, &response.message, sizeof(response));
}

/* A WRITE of eight zeros to the start of the region. */
static void receive_short_write(u8 flags, u32 epoch)
{
	const u32 size = sizeof(struct u4r_wire_request) + sizeof(u64);
	struct u4r_wire_request *request = memset(allocate(size), 0, size);

	request->message.record = (struct u4r_wire_record){ U4R_WIRE_WRITE, flags };
	request->message.epoch = cpu_to_le32(epoch);
	request->total = cpu_to_le32(sizeof(u64));
	request->rkey = cpu_to_le32(pair.b.key);
	receive_record(&pair.b, &request->message, size);
	free(request);
}

TEST(the_last_frame_of_a_message_is_left_until_the_rest_has_landed)
{
	post_empty_receive();
	stop_in_write(IB_WR_RDMA_WRITE_WITH_IMM, LONG_MESSAGE, 32);
	end_run(&pair.b);
	assert_false(stopped.was_awaited);
	assert_true(holds(pair.b.memory + FEW_FRAMES * PAYLOAD, A_BYTE, PAYLOAD));
	assert_true(holds(pair.b.memory + LONG_MESSAGE - PAYLOAD, B_BYTE, PAYLOAD));
	assert_int_equal(completions(&pair.b), 0);

	resume();
	end_run(&pair.b);
	assert_true(holds(pair.b.memory, A_BYTE, LONG_MESSAGE));
	assert_int_equal(end_complete(&pair.b), 1);
}

TEST(last_bytes_in_the_frame_before_the_last_wait_for_the_rest)
{
	const u32 size = LONG_MESSAGE - PAYLOAD + 8;

	post_empty_receive();
	stop_in_write(IB_WR_RDMA_WRITE_WITH_IMM, size, 32);
	end_run(&pair.b);
	assert_true(stopped.was_awaited);
	assert_true(holds(stopped.memory + size - ORDERED_TAIL, B_BYTE, ORDERED_TAIL));
	assert_int_equal(stopped.completions, 0);
	assert_true(holds(pair.b.memory, A_BYTE, size));
	assert_int_equal(end_complete(&pair.b), 1);
}

TEST(an_error_completion_follows_the_copies_of_its_request)
{
	post_quietly(IB_WR_RDMA_READ, LONG_MESSAGE);
	end_run(&pair.a);
	send_frames(&pair.b, FEW_FRAMES);
	run_and_stop(&pair.a, FEW_FRAMES);
	assert_true(holds(pair.a.memory, A_BYTE, LONG_MESSAGE));

	receive_response(U4R_WIRE_NAK, U4R_WIRE_NAK_ACCESS, 0);
	assert_true(stopped.was_awaited);
	assert_int_equal(stopped.completions, 0);
	assert_int_equal(host_poll(pair.a.host)->status, IB_WC_REM_ACCESS_ERR);
}

/* The peer has the READ sent again, and could then answer it in one short part. */
TEST(a_read_is_sent_again_only_after_the_copies_of_its_first_answer)
{
	post_quietly(IB_WR_RDMA_READ, LONG_MESSAGE);
	end_run(&pair.a);
	send_frames(&pair.b, FEW_FRAMES);
	run_and_stop(&pair.a, FEW_FRAMES);
	receive_response(U4R_WIRE_NAK, U4R_WIRE_NAK_SEQUENCE, 0);
	assert_true(stopped.was_awaited);
	assert_int_equal(completions(&pair.a), 0);
}

TEST(a_qp_that_a_pass_flushes_enters_the_error_state_after_its_copies)
{
	const struct u4r_qp *qp = &pair.b.host->qps[0];

	stop_in_write(IB_WR_RDMA_WRITE, LONG_MESSAGE, FEW_FRAMES);
	receive_short_write(0, qp->responder.epoch);
	assert_true(stopped.was_awaited);
	assert_int_equal(stopped.state, IB_QPS_RTS);
	assert_int_equal(qp->attr.qp_state, IB_QPS_ERR);
}

TEST(a_new_epoch_is_not_overwritten_by_the_copies_of_the_old)
{
	stop_in_write(IB_WR_RDMA_WRITE, LONG_MESSAGE, FEW_FRAMES);
	receive_short_write(U4R_WIRE_REQUEST_START, pair.b.host->qps[0].responder.epoch + 1);
	assert_true(stopped.was_awaited);
	assert_true(holds(pair.b.memory, 0, sizeof(u64)));
	assert_true(holds(pair.b.memory + sizeof(u64), A_BYTE, PAYLOAD));
}

TEST(deregistration_waits_for_copies)
{
	stop_in_write(IB_WR_RDMA_WRITE, LONG_MESSAGE, FEW_FRAMES);
	u4r_mr_deregister(pair.b.host->mrs[--pair.b.host->mr_count], NULL);
	assert_true(stopped.was_awaited);
}

TEST(a_frame_that_is_acknowledged_too_early_is_filled_first)
{
	struct u4r_wire_frame header;

	stop_in_sending();
	fill_header(&pair.a, &header);
	receive_frame(&pair.a, &header, sizeof(header));
	assert_false(stopped.was_awaited);

	header.ack = cpu_to_le32(pair.a.peer->stream.tx_next);
	receive_frame(&pair.a, &header, sizeof(header));
	assert_true(stopped.was_awaited);
}

TEST(a_frame_that_is_reported_lost_too_early_is_filled_before_its_retransmit)
{
	struct u4r_wire_frame header;

	stop_in_sending();
	fill_header(&pair.a, &header);
	header.rail_ack = cpu_to_le32(rail_member(pair.a.rails[0])->tx_next);
	receive_frame(&pair.a, &header, sizeof(header));
	assert_int_not_equal(pair.a.peer->stream.stats.resent_frames, 0);
	assert_true(stopped.was_awaited);
}

TEST(a_request_that_is_acknowledged_too_early_completes_after_its_buffer_is_read)
{
	stop_in_sending();
	receive_response(U4R_WIRE_ACK, 0, 1);
	assert_true(stopped.was_awaited);
	assert_int_equal(stopped.completions, 0);
	assert_int_equal(end_complete(&pair.a), 1);
}

/* Reads @count SGEs into a frame as a pass with a backlog does. Returns the copies that wait. */
static u32 read_into_frame(const struct usb4_rdma_sge *sge, u32 count, bool succeeds)
{
	const struct u4r_span span = { &pair.a.host->pd, sge, count, IB_ACCESS_REMOTE_READ };
	struct u4r_frame frame = { .wire = memset(allocate(U4R_FRAME_SIZE), 0, U4R_FRAME_SIZE) };
	struct u4r_engine *engine = engine_of(&pair.a);
	struct u4r_pass pass = { .frame = &frame };

	u4r_engine_enter(engine);
	engine->pass = &pass;
	assert_int_equal(u4r_span_read(&span, 0, frame.wire->records, u4r_span_length(&span)),
			 succeeds);
	engine->pass = NULL;
	u4r_engine_leave(engine);
	assert_true(holds(frame.wire->records, frame.copy_count ? 0 : A_BYTE, sge->length));
	free(frame.wire);
	return frame.copy_count;
}

TEST(a_read_that_fails_at_a_later_sge_leaves_no_copy_in_the_frame)
{
	struct usb4_rdma_sge sge[] = { { 0, 1024, pair.a.key }, { 1024, 1024, pair.a.key } };

	assert_int_equal(read_into_frame(sge, 2, true), 2);
	sge[1].lkey++;
	assert_int_equal(read_into_frame(sge, 2, false), 0);
}

/* Runs the work request that makes @key grant the first page, and reads through it. */
static u32 read_through(bool (*bind)(struct ib_qp *, const struct usb4_rdma_send_wqe *), u32 key)
{
	const struct usb4_rdma_send_wqe wqe = {
		.rkey = key,
		.bind = { PAGE_SIZE, pair.a.key, IB_ACCESS_REMOTE_READ },
	};

	u4r_engine_enter(engine_of(&pair.a));
	assert_true(bind(&pair.a.host->qps[0].ibqp, &wqe));
	u4r_engine_leave(engine_of(&pair.a));
	return read_into_frame(&(struct usb4_rdma_sge){ 0, PAYLOAD, key }, 1, true);
}

TEST(a_copy_through_a_window_never_waits)
{
	struct ib_pd *pd = &pair.a.host->pd;
	struct u4r_mw window = { .ibmw = { .pd = pd, .type = IB_MW_TYPE_1, .device = pd->device } };
	u32 deferred;

	assert_int_equal(u4r_mw_alloc(&window.ibmw, from_program()), 0);
	deferred = read_through(u4r_mw_bind, window.ibmw.rkey);
	u4r_mw_dealloc(&window.ibmw);
	assert_int_equal(deferred, 0);
}

TEST(a_copy_through_a_fast_registration_never_waits)
{
	struct ib_pd pd = { .device = pair.a.host->pd.device };
	struct ib_mr *mr;
	u32 deferred;

	/* Only kernel users have these, and their regions count against no quota. */
	swap(pd, pair.a.host->pd);
	mr = u4r_mr_alloc_fast(&pair.a.host->pd, IB_MR_TYPE_MEM_REG, 1);
	mr->page_size = PAGE_SIZE;
	to_u4r_mr(mr)->staged[to_u4r_mr(mr)->staged_count++] = pair.a.memory;
	deferred = read_through(u4r_mr_register_fast, mr->rkey);
	u4r_mr_deregister(mr, NULL);
	swap(pd, pair.a.host->pd);
	assert_int_equal(deferred, 0);
}

/* A test that fails may leave its pass stopped. */
static int resume_and_tear_down(void **state)
{
	native_on_read_lock = NULL;
	if (native_on_writer_waiting)
		resume();
	return tear_down(state);
}

#define COPY_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, resume_and_tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		COPY_TEST(the_last_frame_of_a_message_is_left_until_the_rest_has_landed),
		COPY_TEST(last_bytes_in_the_frame_before_the_last_wait_for_the_rest),
		COPY_TEST(an_error_completion_follows_the_copies_of_its_request),
		COPY_TEST(a_read_is_sent_again_only_after_the_copies_of_its_first_answer),
		COPY_TEST(a_qp_that_a_pass_flushes_enters_the_error_state_after_its_copies),
		COPY_TEST(a_new_epoch_is_not_overwritten_by_the_copies_of_the_old),
		COPY_TEST(deregistration_waits_for_copies),
		COPY_TEST(a_frame_that_is_acknowledged_too_early_is_filled_first),
		COPY_TEST(a_frame_that_is_reported_lost_too_early_is_filled_before_its_retransmit),
		COPY_TEST(
			a_request_that_is_acknowledged_too_early_completes_after_its_buffer_is_read),
		COPY_TEST(a_read_that_fails_at_a_later_sge_leaves_no_copy_in_the_frame),
		COPY_TEST(a_copy_through_a_window_never_waits),
		COPY_TEST(a_copy_through_a_fast_registration_never_waits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
