#include "harness/settings/squid_secrets.h"

#include <string.h>

#include "common/cleanup.h"
#include "common/text.h"

#define LEFT_OUT "left-out"

/* Each may hold a credential anywhere, and none decides what squid lets through. */
static const char whole_directives[] =
	"cachemgr_passwd ftp_user request_header_add request_header_replace header_replace "
	"reply_header_add reply_header_replace adaptation_meta sslpassword_program wccp2_service "
	"cache_peer cache_peer_access";

static const char *const telling_words[] = {"auth",  "cookie", "key",  "login",
                                            "passw", "secret", "token"};

static const char *word_at(const json_t *words, size_t index)
{
	const char *word = json_string_value(json_array_get(words, index));
	return word ? word : "";
}

static bool is_telling(const char *name, size_t len)
{
	for (size_t i = 0; i < ARRAY_LEN(telling_words); i++) {
		const char *found = strcasestr(name, telling_words[i]);
		if (found && found < name + len)
			return true;
	}
	return false;
}

static bool replace_from(json_t *words, size_t first, const char *word)
{
	while (json_array_size(words) > first)
		json_array_remove(words, first);
	json_array_append_new(words, json_string(word));
	return true;
}

/* A helper's password follows its option, and a service's is in its URL. */
static bool clean_arguments(json_t *words)
{
	bool changed = false;
	for (size_t i = 1; i < json_array_size(words); i++) {
		const char *before = word_at(words, i - 1);
		const char *word = word_at(words, i);
		const char *value = strchr(word, '=');
		const char *host = strstr(word, "://");
		json_t *clean = NULL;
		if (*before == '-' && !strchr(before, '=') &&
		    (text_has_word("-w -p", before) || is_telling(before, strlen(before))))
			clean = json_string(LEFT_OUT);
		else if (host && strchr(host, '@'))
			clean = json_sprintf("%.*s%s", (int)(host + 3 - word), word,
			                     strrchr(host, '@') + 1);
		else if (value && is_telling(word, value - word))
			clean = json_sprintf("%.*s=" LEFT_OUT, (int)(value - word), word);
		changed |= clean && json_array_set_new(words, i, clean) == 0;
	}
	return changed;
}

bool squid_secrets_remove(json_t *words)
{
	const char *directive = word_at(words, 0);
	const char *third = word_at(words, 2);
	if (text_has_word(whole_directives, directive))
		return json_array_clear(words) == 0;
	if (strcmp(directive, "auth_param") == 0 && strcmp(third, "program") == 0)
		return replace_from(words, 3, "/bin/false"); /* the lab has a helper of its own */
	if (strcmp(directive, "acl") != 0)
		return (text_ends_with(directive, "_program") ||
		        text_ends_with(directive, "_service") ||
		        strcmp(directive, "external_acl_type") == 0) &&
		       clean_arguments(words);

	const char *header = word_at(words, 3);
	if (strcmp(third, "snmp_community") == 0)
		return replace_from(words, 3, LEFT_OUT);
	return text_has_word("req_header rep_header", third) &&
	       is_telling(header, strlen(header)) && replace_from(words, 4, LEFT_OUT);
}
