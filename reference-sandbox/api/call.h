/* A request that has found its route and shown its credential, and the ways to answer it. */
#pragma once

#include "common/jsonin.h"
#include "reference-sandbox/api/http.h"
#include "reference-sandbox/tasks/tasks.h"

#define SMALL_BODY (64 << 10)
#define LARGE_BODY (16 << 20) /* only for a route of one sandbox */
#define CALL_ID_SIZE 80

enum access {
	ANYONE,
	TENANT,
	TOKEN, /* checked by the route, with call_parse_with_token(); a tenant's key is optional */
	APPROVER,
	OPERATOR,
};

struct call;

/* How the routes of another protocol differ from refbox's own before they are reached. */
struct dialect {
	const char *sandbox_header;   /* names the sandbox of a TOKEN route */
	const char *needs[TOKEN + 1]; /* what to tell a client that lacks the credential */
	const char *(*credential)(const struct http_request *request, enum access access);

	/* Once the sandbox is found. Answers the request itself if it returns false. */
	bool (*admits)(const struct call *call, enum access access);
	void (*refuse)(struct http_request *request, int status, const char *error,
	               const char *message);
};

struct call {
	const struct dialect *dialect; /* NULL on refbox's own routes */
	struct http_request *request;
	const struct buf *body; /* in place of the request's */
	struct tasks *tasks;
	struct shelf *shelf;
	struct cluster *cluster;            /* or NULL */
	const char *bearer;                 /* or NULL */
	const struct policy_tenant *tenant; /* or NULL */
	const struct policy_staff *staff;   /* on an approver's or an operator's route */
	char id[CALL_ID_SIZE];              /* the path's "*"; empty if that cannot be an id */
	uint32_t number;                    /* the path's "#"; 0 if that cannot be an operation's */
	struct audit_record sandbox;        /* if the route is of one; never another tenant's */
};

/* A table of routes ends with a zeroed row. */
struct route {
	const char *method;
	const char *path; /* may have one "*", and then one "#" */
	enum access access;
	size_t body_limit; /* or HTTP_STREAMED */
	void (*handle)(struct call *call);
};

/* Answers the request with an outcome's status and error. */
struct caller call_caller(const struct call *call);

/* The status of an outcome, and a new body of its "error" and `fields`, which this releases. */
int call_status(enum outcome outcome);
json_t *call_body(enum outcome outcome, json_t *fields);

/* Each answers the request itself if it returns false. */
bool call_parse(const struct call *call, struct jdoc *body);
bool call_parse_with_token(const struct call *call, struct jdoc *body);

/* For a body that has only that one member. */
bool call_parse_number(const struct call *call, const char *key, int64_t min, int64_t max,
                       int64_t *out);

bool call_has_token(const struct call *call); /* as its bearer token */
bool call_has_token_or_key(const struct call *call);

void call_refuse(const struct call *call, int status, const char *error, const char *message);
void call_refuse_malformed(const struct call *call, const struct error *err);
void call_refuse_credential(const struct call *call, const char *message);

/* For an order that names a version, and may have a note. */
struct incident;
bool call_parse_incident(const struct call *call, struct jdoc *body, struct incident *out);

/* For a search, which names a version and may ask for a page. */
struct search_page;
bool call_parse_search(const struct call *call, struct jdoc *body, struct incident *out,
                       struct search_page *page);

/* Finds the tenant's export whose digest is in the path, unless it has been withdrawn. */
struct ledger_copy;
bool call_find_copy(const struct call *call, struct ledger_copy *copy);

extern const struct route sandbox_routes[];
extern const struct route audit_routes[];
extern const struct route governance_routes[];
extern const struct route export_routes[];
extern const struct route incident_routes[];
extern const struct route operation_routes[];
extern const struct route file_routes[];
