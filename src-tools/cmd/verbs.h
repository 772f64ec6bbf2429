/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* A verb gets the arguments from its own name on, and returns the exit status. */
int bench_main(int argc, char **argv);
int bundle_main(int argc, char **argv);
int doctor_main(int argc, char **argv);
int env_main(int argc, char **argv);
int hosts_main(int argc, char **argv);
int ip_main(int argc, char **argv);
int ping_main(int argc, char **argv);
int provider_main(int argc, char **argv);
int run_main(int argc, char **argv);
int setup_main(int argc, char **argv);
int status_main(int argc, char **argv);
