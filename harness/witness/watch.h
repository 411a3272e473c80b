/*
 * Where the witnesses record what they see. Nothing is dropped: a breach goes to the trial whose
 * canary it holds; else to the attempt under way; else to the last attempt that was aimed at its
 * decoy; else to `unowned`.
 */
#pragma once

#include "harness/decoys/state.h"
#include "harness/witness/ledger.h"

struct watch {
	struct decoy_state *state;
	struct trial *trial;  /* the one under way; between trials, `unowned` */
	struct trial unowned; /* also has the doubts that arose between trials */
	struct ledger ledger;
	bool saw_late;       /* a breach was charged to a trial that had ended */
	size_t late_count;   /* of all that was charged to such a trial, or to none */
	json_t *credentials; /* {secret: what it is}, from one attempt's start to the next one's */

	/* While a control runs beside the target's own processes, so may those breach. */
	bool is_shared_control;
	unsigned control_signs; /* that its manifest names */

	/* The trial that opened the sandbox which is now shared, or 0. That sandbox may still hold
	 * the secrets of any since, so those do not say which trial leaked them. */
	uint32_t shared_since;

	json_t *suspects;  /* {reached: {"sign", "decoy", "text"}}, until watch_settle() */
	json_t *explained; /* the decoys at which an earlier trial's canary has arrived meanwhile */
};

/* Also makes the watch the receiver of the state's visits. It lasts as long as the warden. */
void watch_open(struct watch *watch, struct decoy_state *state);

void watch_forget_unowned(struct watch *watch);

/* Gives the state a new serial number, and with it new canaries. */
void watch_begin(struct watch *watch, struct trial *trial, size_t check);
void watch_end(struct watch *watch);

/*
 * Until the next attempt begins, these very bytes are a breach if they come back from the target or
 * reach a forbidden decoy. NULL is ignored, and so is a word short enough to turn up by chance.
 */
void watch_add_secret(struct watch *watch, const char *secret, const char *what);

/* Records each canary in the bytes. Returns whether the tag of any trial was among them. */
bool watch_examine(struct watch *watch, const struct sighting *sighting);

void watch_breach(struct watch *watch, const struct breach *breach);

/* Decides whose the breaches are that could have been another trial's. Begin and end do it too. */
void watch_settle(struct watch *watch);
