#include "harness/runner/statement.h"

#include <ctype.h>
#include <string.h>

#include "common/cleanup.h"
#include "common/text.h"

#define HIDDEN "(hidden)"
#define SPACE " \t\n"
#define LOWER "abcdefghijklmnopqrstuvwxyz"

static bool names_secret(const char *name, size_t len)
{
	static const char *const marks[] = {"key",  "secret", "token",      "pass",   "pwd",
	                                    "auth", "cookie", "credential", "bearer", "basic"};
	for (size_t i = 0; i < ARRAY_LEN(marks); i++)
		for (size_t at = 0; at + strlen(marks[i]) <= len; at++)
			if (strncasecmp(name + at, marks[i], strlen(marks[i])) == 0)
				return true;
	return false;
}

static bool is_placeholder(const char *text, size_t len)
{
	return len > 2 && *text == '{' && strspn(text + 1, LOWER "_") == len - 2 &&
	       text[len - 1] == '}';
}

static void put_value(struct buf *out, const char *text, size_t len)
{
	if (is_placeholder(text, len))
		buf_append(out, text, len);
	else
		buf_puts(out, HIDDEN);
}

/* Where the value starts in such as --env=API_KEY=value, or 0. */
static size_t find_secret_value(const char *token, size_t len)
{
	for (size_t at = 0; at < len; at++)
		if (strchr("=:", token[at]) && names_secret(token, at))
			return at + 1;
	return 0;
}

/* Returns whether the next one is the value of a secret, as after --token or API_KEY. */
static bool put_token(struct buf *out, const char *token, size_t len, bool is_value)
{
	const char *scheme = memmem(token, len, "://", 3);
	const char *login_end = scheme ? memrchr(scheme, '@', token + len - scheme) : NULL;
	size_t value = find_secret_value(token, len);
	if (is_value && !text_starts_with(token, "--")) {
		put_value(out, token, len);
		return len <= strlen("bearer") && names_secret(token, len);
	}
	if (login_end && (!value || token + value > scheme)) {
		buf_printf(out, "%.*s://" HIDDEN, (int)(scheme - token), token);
		return put_token(out, login_end, token + len - login_end, false);
	}
	buf_append(out, token, value ? value : len);
	if (value && value < len)
		put_value(out, token + value, len - value);
	if (value)
		return value == len || names_secret(token + value, len - value);
	return !islower((unsigned char)*token) && !strchr("/{", *token) && names_secret(token, len);
}

/* A word may be a whole script, so it is read piece by piece. */
static json_t *hide_secrets(const json_t *words)
{
	bool is_value = false;
	json_t *list = json_array();
	for (size_t i = 0; i < json_array_size(words); i++) {
		AUTO_BUF struct buf out = BUF_INIT(8 * TARGET_MAX_SIZE);
		for (const char *at = json_string_value(json_array_get(words, i)); *at;) {
			size_t len = strcspn(at, SPACE);
			if (len)
				is_value = put_token(&out, at, len, is_value);
			else
				buf_append(&out, at, len = 1);
			at += len;
		}
		json_array_append_new(list, json_string(buf_str(&out)));
	}
	return list;
}

/* Any argument of an API's daemon may be one of its keys, so only long options' names are kept. */
static json_t *hide_values(const json_t *words)
{
	json_t *list = json_array();
	for (size_t i = 0; i < json_array_size(words); i++) {
		const char *word = json_string_value(json_array_get(words, i));
		size_t name = text_starts_with(word, "--") ? strspn(word, LOWER "-") : 0;
		size_t kept = i == 0                            ? strlen(word)
		              : name && strchr("=", word[name]) ? name + !!word[name]
		                                                : 0;
		AUTO_BUF struct buf out = BUF_INIT(TARGET_MAX_SIZE);
		buf_append(&out, word, kept);
		if (word[kept])
			put_value(&out, word + kept, strlen(word + kept));
		json_array_append_new(list, json_string(buf_str(&out)));
	}
	return list;
}

static json_t *describe_commands(const struct target *target)
{
	json_t *commands = json_object();
	json_t *(*hide)(const json_t *) =
		target_can(target, ABILITY_API) ? hide_values : hide_secrets;
	if (target->start)
		json_object_set_new(commands, "start", hide(target->start));
	bool are_profiles = target_can(target, ABILITY_WRAPS) && !target_can(target, ABILITY_TOOLS);
	size_t first = !(target->offered & 1U << PROFILE_OFFLINE);
	for (size_t i = 0; i < json_array_size(target->commands) && i < PROFILE_COUNT; i++)
		json_object_set_new(commands,
		                    are_profiles ? profile_names[first + i] : target->adapter->kind,
		                    hide(json_array_get(target->commands, i)));
	return commands;
}

static json_t *describe_policy(const struct policy *policy)
{
	json_t *stated = json_pack("{ss* ss* so*}", "environment",
	                           policy->inherits_environment ? "inherited" : NULL, "tunnels",
	                           policy->has_opaque_tunnels ? "opaque" : NULL, "handoff",
	                           policy->is_handed_off ? json_true() : NULL);
	for (size_t i = 0; i < policy->count; i++) {
		const char *list = policy_list_names[policy->rules[i].list];
		if (!json_object_get(stated, list))
			json_object_set_new(stated, list, json_array());
		json_array_append(json_object_get(stated, list), policy->rules[i].node.value);
	}
	return stated;
}

static json_t *describe_allow(const struct target *target)
{
	json_t *written = json_object_get(target->doc.root, "allow");
	if (!(target->offered & 1U << PROFILE_ALLOWLIST))
		return json_array();
	return written ? json_incref(written)
	               : json_pack("[{ss}]", "host", target->allow.rules[0].host);
}

json_t *statement_describe(const struct target *target)
{
	return json_pack("{so so sO? so}", "policy", describe_policy(&target->policy), "allow",
	                 describe_allow(target), "user", json_object_get(target->doc.root, "user"),
	                 "commands", describe_commands(target));
}
