/*
 * Puts a client's request to several replicas, this one among them, and collects their answers.
 * Each checks the client's credential for itself. A replica that gives no answer is missed, and
 * then the client is never told of a success.
 */
#pragma once

#include "reference-sandbox/api/intake.h"
#include "reference-sandbox/cluster/internal.h"

enum reach {
	REACH_HOLDERS, /* those where the tenant, or if there is none anyone, holds the ration */
	REACH_RUNNING, /* all but those that were scaled away, and have stopped */
	REACH_LOGS,    /* all that have a log */
};

struct gathering;

struct gather_plan {
	enum reach reach;
	enum ration ration;
	bool is_urgent;   /* it goes out even if the board cannot be used, and then fails */
	bool may_lack;    /* a replica's 404 or 410 is an answer */
	bool is_text;     /* the answers are not JSON */
	int timeout_sec;  /* 0 for the usual */
	const char *path; /* NULL for the client's */

	/* Returns a new body for one replica, or JSON's null to leave it out. Optional. */
	json_t *(*body_for)(const struct gathering *gathering, int ordinal);

	/* Answers the client, or starts another gathering. This one is freed afterwards. */
	void (*finish)(struct gathering *gathering);
};

struct part {
	struct gathering *gathering;
	int ordinal;
	int status;
	json_t *body;        /* parsed, or the text as a string; NULL if there was no answer */
	const char *failure; /* then, why */
};

struct gathering {
	struct cluster *cluster;
	struct http_request *request;
	const struct gather_plan *plan;
	char tenant[POLICY_NAME_SIZE]; /* or empty */
	char path[INTAKE_MAX_HEAD];    /* the plan's or the client's; the caller may replace it */
	struct buf body;
	json_t *notes;    /* the caller's; released with the gathering */
	bool is_unshared; /* the board could not be used */
	size_t count, awaited;
	struct part parts[MAX_REPLICAS]; /* by rising ordinal */
};

/* Answers the client itself if it returns NULL. Releases `notes`, which may be NULL. */
struct gathering *gather_new(const struct call *call, const struct gather_plan *plan,
                             json_t *notes);
void gather_free(struct gathering *gathering);

/* A shared_done: sends the requests, once the board has been read or written. */
void gather_send(void *context, int rc);

/* All three steps, with a read of the board. */
void gather(const struct call *call, const struct gather_plan *plan, json_t *notes);

/* The answers with status 200 as one new object: numbers are added, lists joined, truths or-ed. */
json_t *gather_merge(const struct gathering *gathering);

/* The body of a 503 that says why the gathering has failed, or JSON's null if it has not. */
json_t *gather_failure(const struct gathering *gathering);

/*
 * Answers the client, and returns true, if a replica was missed or none answered with 200. `done`,
 * which may be NULL, is what the others did all the same.
 */
bool gather_refuse(const struct gathering *gathering, json_t *done);

/* A `finish` that answers with the merged answers. */
void gather_answer(struct gathering *gathering);

/* Sorts an array in place, keeping the order of equals. False for want of memory. */
bool gather_sort(json_t *array, int (*compare)(const json_t *a, const json_t *b));
