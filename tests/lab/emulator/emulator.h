/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * USB4 host routers and cables for QEMU's vfio-user-pci. One thread serves every router, so
 * nothing here is locked. Like the guests, the machine must be little-endian.
 */
#ifndef EMULATOR_H
#define EMULATOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BIT(n) (1U << (n))
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* For a mesh of eight hosts, with two cables for each link and a router for each port. */
#define MAX_CABLES 56
#define MAX_ROUTERS (2 * MAX_CABLES)
#define MAX_PORTS 2
#define MAX_ADAPTERS 8
#define MAX_RINGS 12
#define MAX_HOP_ID 19
#define TIMED_DESCRIPTORS 1024
#define LANES 2
#define VECTORS 16
#define FRAME_SIZE 4096
#define NHI_BAR_SIZE 0x80000
#define CONFIG_DWORDS 128
#define PCI_CONFIG_SIZE 256

#define NSEC_PER_USEC 1000
#define NSEC_PER_SEC 1000000000ULL
#define NEVER UINT64_MAX

/* What tells one vendor's host router from another's. */
struct model {
	const char *name;
	uint16_t vendor_id;
	uint16_t device_id;
	unsigned int rings;
	unsigned int ports;
	unsigned int first_lane_adapter;
	unsigned int host_adapter;
	/* Interrupt status clears itself only on request; otherwise until told not to. */
	bool auto_clear_is_opt_in;
};

/* A seeded source of faults. */
struct dice {
	uint64_t state;
};

/* usb4lab/faults.py says what each of these means. */
struct cable_faults {
	double loss, damage, cut, burst, control_loss, control_repeat, skew_us, rate_mib, slow;
};

struct router_faults {
	double interrupt_loss, throttle_us, stuck_ring, dead_ring, one_tunnel;
};

enum fate {
	FATE_ARRIVES,
	FATE_LOST,
	FATE_DAMAGED,
	FATE_CUT,
};

/* What a cable does to the frames of one ring. Its own dice keep the others' timing out of it. */
struct ring_luck {
	struct dice dice;
	enum fate burst_fate;
	unsigned int burst_left;
	uint64_t delay;
	uint64_t free_at;
};

struct frame {
	const void *data;
	unsigned int length;
	unsigned int eof;
	bool damaged;
};

struct ring {
	uint64_t base;
	uint32_t options;
	uint16_t eof_mask;
	uint16_t size;
	uint16_t buffer_size; /* receive only; 0 means FRAME_SIZE */
	uint16_t head; /* the driver's index */
	uint16_t tail; /* the controller's index */
	/* Transmit only: when each frame was posted, and when the oldest may leave if it waits. */
	uint64_t posted_at[TIMED_DESCRIPTORS];
	uint64_t due_at;
	/* Transmit only: see credits.c. */
	unsigned int lost_credits;
	struct port *old_path_port;
	bool wedged;
	/* Transmit only: its frames vanish, until it is started again. */
	bool dead;
};

/* Data frames of one ring number on one port. */
struct frame_counters {
	uint64_t tx_frames, tx_bytes, lost, cut;
	uint64_t rx_frames, rx_bytes, damaged, no_buffer;
};

struct router_counters {
	uint64_t register_reads, register_writes;
	uint64_t interrupts, lost_interrupts;
	uint64_t control_packets, control_drops;
	uint64_t unrouted, dma_faults, wedged_rings;
};

struct lane {
	/* Hot plug events are repeated until the driver acknowledges them. */
	bool owes_unplug, owes_plug;
};

struct port {
	struct router *router;
	struct cable *cable;
	struct port *far_end;
	unsigned int adapter; /* of lane 0; also the route to the far end */
	bool in_reset;
	struct lane lanes[LANES];
	struct frame_counters counters[MAX_RINGS];
	struct ring_luck luck[MAX_RINGS];
};

struct cable {
	struct port *ends[2];
	bool plugged, up, bonded, trained_slow;
	uint64_t trained_at;
	struct cable_faults faults;
};

struct vector {
	int eventfd;
	uint32_t causes; /* status bits that wait for the throttle */
	uint64_t allowed_at;
};

/* The host interface: what BAR 0 shows. */
struct nhi {
	struct ring tx[MAX_RINGS], rx[MAX_RINGS];
	uint32_t status; /* a bit for each transmit ring, then one for each receive ring */
	uint32_t registers[NHI_BAR_SIZE / 4];
};

struct config {
	uint32_t router[CONFIG_DWORDS];
	uint32_t adapter[MAX_ADAPTERS][CONFIG_DWORDS];
	uint32_t path[MAX_ADAPTERS][2 * (MAX_HOP_ID + 1)];
	uint32_t counter[MAX_ADAPTERS][CONFIG_DWORDS];
};

/* The vfio-user connection to QEMU. */
struct client {
	int listener, socket;
	int fds[VECTORS];
	unsigned int fd_count;
	size_t filled;
	uint8_t input[16384];
};

struct router {
	const struct model *model;
	uint64_t uid;
	struct client client;
	void *dma_regions; /* a tree of <search.h> */
	uint8_t pci_config[PCI_CONFIG_SIZE];
	struct nhi nhi;
	struct vector vectors[VECTORS];
	struct router_faults faults;
	struct dice interrupt_dice;
	struct config config;
	struct port ports[MAX_PORTS];
	uint64_t events_due_at;
	struct router_counters counters;
};

struct lab {
	struct router routers[MAX_ROUTERS];
	struct cable cables[MAX_CABLES];
	unsigned int router_count, cable_count;
};

/* The functions named *_tick do what is due, and return when to call them again, or NEVER. */
static inline uint64_t earlier(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

/* cable.c */
void cable_connect(struct cable *cable, struct port *a, struct port *b);
uint64_t cable_tick(struct cable *cable, uint64_t now);
void cable_update(struct cable *cable);
bool cable_carry(struct router *router, unsigned int ring, const struct frame *frame);
bool port_is_up(const struct port *port);
struct port *cable_exit_port(struct router *router, unsigned int *hop);

/* command.c */
bool command_serve(struct lab *lab);

/* config.c */
enum config_space {
	SPACE_PATH,
	SPACE_ADAPTER,
	SPACE_ROUTER,
	SPACE_COUNTER
};

void config_reset(struct router *router);
bool config_is_enabled(const struct router *router);
bool config_access(struct router *router, enum config_space space, unsigned int adapter,
		   unsigned int offset, uint32_t *data, unsigned int count, bool write);
bool config_follow_path(const struct router *router, unsigned int *adapter, unsigned int *hop);

/* control.c */
void control_handle(struct router *router, const struct frame *frame);
uint64_t control_tick(struct router *router, uint64_t now);

/* credits.c */
bool credits_lose(struct router *router, unsigned int number, unsigned int length);
void credits_note_teardown(struct router *router, unsigned int number);
void credits_note_start(struct router *router, unsigned int number);
void credits_note_link_down(struct port *port);

/* dice.c */
void dice_seed(struct dice *dice, uint64_t seed, uint64_t stream);
uint64_t dice_roll(struct dice *dice);
bool dice_chance(struct dice *dice, double probability);

/* dma.c */
int dma_map(struct router *router, uint64_t address, uint64_t size, int fd, uint64_t offset);
void dma_unmap(struct router *router, uint64_t address, uint64_t size);
void *dma_translate(struct router *router, uint64_t address, size_t length);

/* faults.c */
void faults_seed(struct cable *cable, uint64_t seed);
bool faults_hold_back(struct port *port, unsigned int ring, unsigned int length);
enum fate faults_strike(struct port *port, unsigned int ring, struct frame *frame,
			uint8_t copy[FRAME_SIZE]);
unsigned int faults_control_copies(struct port *port);

/* interrupt.c */
void interrupt_raise(struct router *router, unsigned int ring, bool receive);
void interrupt_set_enabled(struct router *router, uint32_t enabled);
void interrupt_set_eventfd(struct router *router, unsigned int vector, int fd);
uint64_t interrupt_tick(struct router *router, uint64_t now);

/* main.c */
uint64_t clock_now(void);

/* nhi.c */
uint32_t nhi_read(struct router *router, uint32_t offset);
void nhi_write(struct router *router, uint32_t offset, uint32_t value);

/* pci.c */
void pci_reset(struct router *router);
uint64_t pci_region_size(uint32_t region);
int pci_access(struct router *router, uint32_t region, uint64_t offset, void *data, uint32_t count,
	       bool write);

/* ring.c */
bool ring_has_work(const struct ring *ring);
void ring_transmit(struct router *router, unsigned int number);
void ring_post(struct ring *ring, uint16_t head);
uint64_t ring_tick(struct router *router, uint64_t now);
bool ring_receive(struct router *router, unsigned int number, const struct frame *frame);

/* router.c */
const struct model *router_find_model(const char *name);
void router_init(struct router *router, const struct model *model, unsigned int number);
void router_reset(struct router *router);
struct port *router_port_at(struct router *router, unsigned int adapter);

/* vfio_user.c */
void vfio_user_listen(struct router *router, const char *path);
int vfio_user_fd(const struct router *router);
void vfio_user_serve(struct router *router);

#endif
