// SPDX-License-Identifier: GPL-2.0-only
/* Queues a key for MokManager, and says what became of the request. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "cmd/setup/steps.h"
#include "system/efi.h"
#include "util/process.h"
#include "util/report.h"

/* The firmware's keyboard is US QWERTY. These keys are in the same place on most others. */
#define PASSWORD_LETTERS "bcdefghjknoprstuvx"
#define PASSWORD_LENGTH 8

/* shim's default countdown. Given this value, mokutil deletes the variable. */
#define SHIM_COUNTDOWN "10"

static struct key_list read_pending(const struct signing_key *key)
{
	return efi_read_keys("", "MokNew", EFI_SHIM, &key->certificate);
}

static void read_authorization(char digest[DIGEST_SIZE])
{
	AUTO(contents) struct contents value = { 0 };

	*digest = '\0';
	if (efi_read("", "MokAuth", EFI_SHIM, &value))
		sha256_hex(value.bytes, value.size, digest);
}

static int generate_password(char password[WORD_SIZE])
{
	unsigned int random[PASSWORD_LENGTH];

	if (getrandom(random, sizeof(random), 0) != sizeof(random))
		return report_failure("cannot make a password: %s", strerror(errno));
	for (size_t i = 0; i < PASSWORD_LENGTH; i++)
		password[i] = PASSWORD_LETTERS[random[i] % strlen(PASSWORD_LETTERS)];
	password[PASSWORD_LENGTH] = '\0';
	return 0;
}

static void explain(const struct signing_key *key, unsigned int others)
{
	printf("\nThis kernel loads only modules that are signed with a key that it trusts. DKMS signs\n"
	       "with %s, so that is now queued as a Machine Owner Key (MOK).\n"
	       "You confirm it once, at the next boot. It then holds for later kernels too.\n",
	       key->certificate_path);
	if (others)
		puts("Other keys are waiting too. They stay, and the new password holds for all.");
}

static void show_screens(const struct setup_state *state, const char *password, unsigned int others)
{
	printf("\nAt the next boot you need a keyboard and a screen on this machine; SSH will not do.\n"
	       "\n"
	       "  The blue screen says                     You press\n"
	       "  Press any key to perform MOK management  Space, within %d seconds\n"
	       "  Perform MOK management                   Down to \"Enroll MOK\", Enter\n"
	       "  [Enroll MOK]                             Down%s to \"Continue\", Enter\n"
	       "  Enroll the key(s)?                       Down to \"Yes\", Enter\n"
	       "  Password:                                The password, which is not shown, Enter\n"
	       "  Perform MOK management                   Enter, on \"Reboot\"\n"
	       "\n"
	       "  The password is: %s\n"
	       "\n"
	       "Write it down, or see it again with: sudo usb4-rdma setup\n"
	       "The keyboard there is US QWERTY, which matters with Dvorak, Colemak or Bepo.\n"
	       "If a TPM unlocks your disk, have its passphrase or recovery key at hand: enrolling\n"
	       "changes PCR 14.\n",
	       state->countdown, others ? ", past each key," : "", password);
}

/* mokutil's exit status differs between releases, so success is read from the EFI variables. */
static int import(const struct signing_key *key, const char *password)
{
	AUTO(process)
	struct process mokutil = { .argv = ARGV("mokutil", "--import", key->certificate_path),
				   .input = PATH("%s\n%s\n", password, password) };

	process_try(&mokutil);
	if (read_pending(key).has_ours)
		return 0;
	return report_failure("the firmware did not keep the request. mokutil said:\n%s\n"
			      "Its variable store may be full, or locked in its setup menu.",
			      mokutil.output.bytes);
}

static int queue(struct setup *setup, const struct signing_key *key)
{
	struct key_list pending = read_pending(key);
	struct setup_state *state = &setup->state;

	if (!is_in_path("mokutil"))
		return report_failure("enrolling %s needs mokutil.\n"
				      "Install that package, and run setup again.",
				      key->certificate_path);
	if (pending.has_ours && pending.others)
		return report_failure(
			"the key is waiting together with others, and only all can be withdrawn.\n"
			"To do that: sudo mokutil --revoke-import && sudo usb4-rdma setup --enroll");
	if (check_mok_manager())
		return -1;
	explain(key, pending.others);

	*state = (struct setup_state){ .countdown = (int)setup->countdown };
	read_boot_id("", state->boot_id);
	snprintf(state->certificate, DIGEST_SIZE, "%s", key->certificate.digest);
	/* The password is stored first, so that no request is ever left without it. */
	if ((pending.has_ours && run_command(ARGV("mokutil", "--revoke-import"), 0)) ||
	    generate_password(state->password) || state_save(state))
		return -1;
	if (run_command(ARGV("mokutil", "--timeout", TEXT("%d", state->countdown)), 0) ||
	    import(key, state->password)) {
		state_forget();
		return -1;
	}
	read_authorization(state->authorization);
	if (state_save(state))
		return -1;
	show_screens(state, state->password, pending.others);
	return STEP_REBOOT;
}

static int remind(const struct setup *setup, const struct signing_key *key, bool is_our_request)
{
	const struct setup_state *state = &setup->state;
	char authorization[DIGEST_SIZE];

	if (check_mok_manager()) {
		fputs("But a request is pending. Withdraw it with: sudo mokutil --revoke-import\n",
		      stderr);
		return -1;
	}

	report("%s is waiting to be enrolled", key->certificate_path);
	read_authorization(authorization);
	if (!is_our_request || !*state->password ||
	    (*state->authorization && strcmp(authorization, state->authorization) != 0))
		puts("\nAnother tool set the password for that. If you do not know it, have a new one\n"
		     "made with: sudo usb4-rdma setup --enroll");
	else if (!setup->finishing)
		show_screens(state, state->password, read_pending(key).others);
	return STEP_REBOOT;
}

/* MokManager leaves no trace of why it has enrolled nothing. */
static int offer_again(struct setup *setup, const struct facts *facts)
{
	memset(setup->state.password, 0, sizeof(setup->state.password));
	if (state_save(&setup->state))
		return -1;
	require_check(facts, "secureboot.request");
	return !setup->finishing && user_agrees("Queue it again now?") ?
		       queue(setup, &facts->secure_boot.key) :
		       -1;
}

int enrollment_advance(struct setup *setup, const struct facts *facts)
{
	const struct signing_key *key = &facts->secure_boot.key;
	const struct setup_state *state = &setup->state;
	bool is_our_request = !strcmp(state->certificate, key->certificate.digest);

	if (setup->enroll)
		return queue(setup, key);
	if (facts->secure_boot.request == REQUEST_IGNORED)
		return require_check(facts, "secureboot.request");
	if (facts->secure_boot.request == REQUEST_PENDING)
		return remind(setup, key, is_our_request);
	if (facts->secure_boot.request == REQUEST_MISSED)
		return offer_again(setup, facts);
	if (is_our_request && *state->authorization)
		return report_failure("the request to enroll the key was withdrawn.\n"
				      "To queue it again: sudo usb4-rdma setup --enroll");
	if (setup->finishing)
		return report_failure(
			"the module's key is not enrolled.\nRun: sudo usb4-rdma setup");
	return queue(setup, key);
}

int enrollment_withdraw(struct setup *setup)
{
	struct certificate queued = { 0 };
	struct key_list pending;

	if (state_load(&setup->state))
		return -1;
	if (!*setup->state.certificate)
		return 0;
	SET_TEXT(queued.digest, "%s", setup->state.certificate);
	pending = efi_read_keys("", "MokNew", EFI_SHIM, &queued);
	if (!pending.has_ours)
		return 0;
	if (pending.others)
		return report_failure(
			"our key waits to be enrolled with others, and only all can be withdrawn.\n"
			"To do that: sudo mokutil --revoke-import");
	if (run_command(ARGV("mokutil", "--revoke-import"), 0) ||
	    run_command(ARGV("mokutil", "--timeout", SHIM_COUNTDOWN), 0))
		return -1;
	report("the request to enroll a key is withdrawn");
	return state_forget();
}
