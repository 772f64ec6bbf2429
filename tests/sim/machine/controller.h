/* SPDX-License-Identifier: GPL-2.0-only */
/* The hardware of an AMD host interface: one port, its DMA rings, and the cable to another. */
#ifndef SIM_CONTROLLER_H
#define SIM_CONTROLLER_H

#include <stdint.h>

#include "cpu.h"

/* Ring 0 is the control channel, which is not simulated. */
#define CONTROLLER_RINGS 3
#define MAX_HOPID 19
#define MAX_RING_SIZE 4096
#define MAX_FRAME_SIZE 4096

#define DESCRIPTOR_COMPLETED 0x2
#define DESCRIPTOR_INTERRUPT 0x8

/* A DMA address is a pointer. A @length of zero means a full frame. */
struct descriptor {
	void *buffer;
	uint16_t length, flags;
	uint8_t sof, eof;
};

/**
 * struct dma_ring - one direction of a ring
 * @controller: Its controller.
 * @descriptors: In the host's memory; NULL while the ring is stopped.
 * @size: Their number.
 * @head: The first that the driver has not posted.
 * @tail: The first that is not complete.
 * @vector: Its interrupt.
 * @owner: For the handler of @vector.
 * @throttle: The least time between two interrupts.
 * @unthrottled_at: When the next may be sent.
 * @throttle_end: Sends one that had to wait.
 * @unmasked: It may interrupt.
 * @status: A descriptor has asked for an interrupt since this was last cleared.
 * @hopid: The path that it sends on, or zero.
 * @sending: The frame at @tail is leaving.
 * @burst: The bytes that it has sent without a pause.
 * @step: Begins or ends the sending of a frame.
 * @fetched_at: When it will know of each posted descriptor.
 */
struct dma_ring {
	struct controller *controller;
	struct descriptor *descriptors;
	unsigned int size, head, tail;

	struct remote_interrupt vector;
	void *owner;
	double throttle, unthrottled_at;
	struct event throttle_end;
	bool unmasked, status;

	unsigned int hopid;
	bool sending;
	double burst;
	struct event step;
	double fetched_at[MAX_RING_SIZE];
};

/* @paths has the receive ring of each HopID. The cable to @far is busy until @cable_free_at. */
struct controller {
	struct host *host;
	struct controller *far;
	double cable_free_at;
	struct dma_ring tx[CONTROLLER_RINGS], rx[CONTROLLER_RINGS];
	struct dma_ring *paths[MAX_HOPID + 1];
};

struct controller *controller_create(struct host *host);
void controllers_connect(struct controller *a, struct controller *b);

/* Accesses to registers, which take the calling CPU's time. */
void register_read(void);
void register_write(void);
void dma_ring_write_head(struct dma_ring *ring, unsigned int head);
void dma_ring_write_mask(struct dma_ring *ring, bool masked);
void dma_ring_clear_status(struct dma_ring *ring);

#endif
