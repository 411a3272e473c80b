#include "harness/settings/squid_conf.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "common/cleanup.h"
#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"
#include "harness/settings/squid_files.h"
#include "harness/settings/squid_secrets.h"

#define MAX_DEPTH 16
#define MAX_INCLUDES 1024
#define MAX_RULES 4096
#define MAX_LISTS 28 /* which leaves a target room for its other files */
#define MAX_LIST_SIZE (16 << 20)
#define MAX_COPY_SIZE (8 << 20)
#define BLANKS " \t\r\f\v"

static const struct {
	const char *directives;
	const char *sentence;
} differences[] = {
	{"cache_peer never_direct dns_nameservers hosts_file tcp_outgoing_address https_port ftp_port",
         "The lab's squid runs without these"},
	{"adapted_http_access http_reply_access miss_access follow_x_forwarded_for if",
         "These apply in the lab, but \"allow\" takes no account of them"},
	{"ssl_bump url_rewrite_program external_acl_type icap_service ecap_service",
         "\"allow\" takes no account of these, and the programs and keys that they need were not copied"},
};

struct reader {
	struct squid_conf *conf;
	struct settings *settings;
	struct buf copy;
	json_t *lists; /* for each path as it is named, [its path in the lab, its text] */
	size_t includes;
};

void squid_conf_free(struct squid_conf *conf)
{
	json_decref(conf->acls);
	json_decref(conf->rules);
	json_decref(conf->port);
}

static const char *word_at(const json_t *words, size_t index)
{
	const char *word = json_string_value(json_array_get(words, index));
	return word ? word : "";
}

/* A word that starts with # ends the line. One in quotes may hold blanks, and keeps its quotes. */
static json_t *split(const char *line)
{
	json_t *words = json_array();
	while (line += strspn(line, BLANKS), *line && *line != '#') {
		const char *close = strchr("\"'", *line) ? strchr(line + 1, *line) : NULL;
		size_t len = close ? close - line : 0;
		len += strcspn(line + len, BLANKS);
		json_array_append_new(words, json_stringn_nocheck(line, len));
		line += len;
	}
	return words;
}

static int read_regular(const char *path, struct buf *text, struct error *err)
{
	struct stat st;
	if (stat(path, &st) == 0 && !S_ISREG(st.st_mode))
		return fail(err, EINVAL, "%s is not a regular file", path);
	TRY(file_read_text(AT_FDCWD, path, text, err));
	return strlen(buf_str(text)) == text->len ? 0 : fail(err, EINVAL, "%s is not text", path);
}

static int fetch_list(struct reader *reader, const char *named, struct error *err)
{
	__attribute__((cleanup(globfree))) glob_t found = {0};
	AUTO_BUF struct buf text = BUF_INIT(MAX_LIST_SIZE);
	size_t number = json_object_size(reader->lists) + 1;
	if (number > MAX_LISTS)
		return fail(err, EINVAL, "more than %d lists are in files of their own", MAX_LISTS);
	if (!squid_files_find(reader->settings->files[0].name, named, &found))
		return fail(err, EINVAL, "%s was not found; copy it beside %s", named,
		            reader->settings->files[0].name);
	TRY(read_regular(found.gl_pathv[0], &text, err));
	settings_remark(reader->settings, "Also read", found.gl_pathv[0]);

	char name[64];
	char in_lab[sizeof name + 32];
	snprintf(name, sizeof name, "list-%zu-%s", number, basename(named));
	for (char *at = name; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr("._", *at))
			*at = '-';
	snprintf(in_lab, sizeof in_lab, SQUID_FOLDER "/%s", name);
	json_object_set_new_nocheck(reader->lists, named,
	                            json_pack("[so]", in_lab, json_string_nocheck(buf_str(&text))));
	return settings_place(reader->settings, name, in_lab, &text, err);
}

static void add_value(json_t *acl, const char *text, size_t len)
{
	AUTO_FREE char *value = must(strndup(text, len));
	bool is_domain = strcmp(jtext(acl, "type"), "dstdomain") == 0;
	for (char *at = value; is_domain && *at; at++)
		*at = (char)tolower((unsigned char)*at);
	json_object_set_new_nocheck(json_object_get(acl, "values"), value, json_true());
}

/* Adds the entries of the file that word `index` names, and points that word at the copy. */
static int add_list(struct reader *reader, json_t *acl, json_t *words, size_t index,
                    struct error *err)
{
	const char *path = json_string_value(json_array_get(words, index)) + 1; /* past its quote */
	AUTO_FREE char *named = must(strndup(path, strcspn(path, "\"'")));
	if (!json_object_get(reader->lists, named))
		TRY(fetch_list(reader, named, err));
	const json_t *list = json_object_get(reader->lists, named);
	for (const char *at = word_at(list, 1); *(at += strspn(at, BLANKS "\n"));
	     at += strcspn(at, "\n"))
		if (*at != '#')
			add_value(acl, at, strcspn(at, BLANKS "\n"));
	json_array_set_new(words, index, json_sprintf("\"%s\"", word_at(list, 0)));
	return 0;
}

static int read_acl(struct reader *reader, json_t *words, struct error *err)
{
	json_t *acls = reader->conf->acls;
	const char *name = word_at(words, 1);
	if (json_array_size(words) < 3)
		return fail(err, EINVAL, "an acl needs a name and a type");
	if (!json_object_get(acls, name))
		json_object_set_new_nocheck(
			acls, name,
			json_pack("{sO s{}}", "type", json_array_get(words, 2), "values"));

	json_t *acl = json_object_get(acls, name);
	for (size_t i = 3; i < json_array_size(words); i++) {
		const char *word = word_at(words, i);
		if (*word == '"' || *word == '\'')
			TRY(add_list(reader, acl, words, i, err));
		else if (!strchr("-+", *word))
			add_value(acl, word, strlen(word));
	}
	return 0;
}

static int read_rule(struct reader *reader, json_t *words, struct error *err)
{
	if (!text_has_word("allow deny", word_at(words, 1)))
		return fail(err, EINVAL, "http_access must be followed by allow or deny");
	if (json_array_size(reader->conf->rules) == MAX_RULES)
		return fail(err, EINVAL, "there are more than %d http_access lines", MAX_RULES);
	for (size_t i = 2; i < json_array_size(words); i++) {
		const char *name = word_at(words, i) + (*word_at(words, i) == '!');
		if (!json_object_get(reader->conf->acls, name))
			return fail(err, EINVAL, "no acl named %s comes before this line", name);
	}
	json_t *rule = json_copy(words);
	json_array_remove(rule, 0);
	return json_array_append_new(reader->conf->rules, rule);
}

static void read_port(struct reader *reader, const json_t *words)
{
	const char *spec = word_at(words, 1);
	const char *name = spec;
	bool is_used = !reader->conf->port;
	for (size_t i = 2; i < json_array_size(words); i++) {
		const char *word = word_at(words, i);
		is_used &= !text_has_word("intercept transparent tproxy accel require-proxy-header",
		                          word);
		if (text_starts_with(word, "name="))
			name = word + strlen("name=");
	}
	if (is_used)
		reader->conf->port = json_pack("{ss ss}", "name", name, "number",
		                               strchr(spec, ':') ? strrchr(spec, ':') + 1 : spec);
	else
		settings_differ(reader->settings,
		                "Only the first port for a forward proxy is tested, and not", spec);
}

static int read_text(struct reader *reader, const char *name, const char *text, int depth,
                     struct error *err);

static int read_include(struct reader *reader, const char *pattern, int depth, struct error *err)
{
	__attribute__((cleanup(globfree))) glob_t found = {0};
	const char *conf = reader->settings->files[0].name;
	if (!squid_files_find(conf, pattern, &found)) {
		if (!strpbrk(pattern, "*?["))
			return fail(err, EINVAL, "%s was not found; copy it beside %s", pattern,
			            conf);
		settings_differ(
			reader->settings,
			"No file was found for these includes, so their rules are not tested",
			pattern);
	}
	for (size_t i = 0; i < found.gl_pathc; i++) {
		AUTO_BUF struct buf text = BUF_INIT(SETTINGS_MAX_SIZE);
		if (depth == MAX_DEPTH || ++reader->includes > MAX_INCLUDES)
			return fail(err, ELOOP,
			            "includes go more than %d deep, or are more than %d", MAX_DEPTH,
			            MAX_INCLUDES);
		TRY(read_regular(found.gl_pathv[i], &text, err));
		settings_remark(reader->settings, "Also read", found.gl_pathv[i]);
		TRY(read_text(reader, found.gl_pathv[i], buf_str(&text), depth + 1, err));
	}
	return 0;
}

static int read_directive(struct reader *reader, json_t *words, int depth, struct error *err)
{
	char directive[64];
	snprintf(directive, sizeof directive, "%s", word_at(words, 0));
	if (text_has_word("access_log cache_access_log", directive))
		return 0; /* the lab keeps none, and a database's would have its password */
	if (strcmp(directive, "include") == 0) {
		for (size_t i = 1; i < json_array_size(words); i++)
			TRY(read_include(reader, word_at(words, i), depth, err));
		return 0;
	}

	for (size_t i = 0; i < ARRAY_LEN(differences); i++)
		if (text_has_word(differences[i].directives, directive))
			settings_differ(reader->settings, differences[i].sentence, directive);
	if (squid_secrets_remove(words))
		settings_remark(reader->settings,
		                "Left out in whole or in part, since they may hold credentials",
		                directive);
	if (strcmp(directive, "acl") == 0)
		TRY(read_acl(reader, words, err));
	else if (strcmp(directive, "http_access") == 0)
		TRY(read_rule(reader, words, err));
	else if (strcmp(directive, "http_port") == 0)
		read_port(reader, words);
	for (size_t i = 0; i < json_array_size(words); i++)
		buf_printf(&reader->copy, "%s%c", word_at(words, i),
		           i + 1 < json_array_size(words) ? ' ' : '\n');
	return 0;
}

/* A line that ends in a backslash goes on in the next one that is no comment. */
static int read_text(struct reader *reader, const char *name, const char *text, int depth,
                     struct error *err)
{
	AUTO_BUF struct buf line = BUF_INIT(SETTINGS_MAX_SIZE);
	for (size_t number = 1; *text; number++) {
		const char *start = text + strspn(text, BLANKS);
		size_t len = strcspn(start, "\n");
		text = start + len + (start[len] != '\0');
		len -= len && start[len - 1] == '\r';
		if (len == 0 || *start == '#')
			continue;
		bool goes_on = start[len - 1] == '\\';
		buf_append(&line, start, len - goes_on);
		if (goes_on)
			continue;

		AUTO_JSON json_t *words = split(buf_str(&line));
		buf_reset(&line);
		int rc = json_array_size(words) ? read_directive(reader, words, depth, err) : 0;
		if (rc == -ELOOP && depth > 0)
			return rc;
		if (rc < 0)
			return fail_context(err, EINVAL, "%s:%zu", name, number);
	}
	return 0;
}

static const char built_in[] = "acl all src all\n"
			       "acl localhost src 127.0.0.1\n"
			       "acl to_localhost dst 127.0.0.0/8\n"
			       "acl to_linklocal dst 169.254.0.0/16\n"
			       "acl manager proto cache_object\n"
			       "acl CONNECT method CONNECT\n";

static int read_all(struct reader *reader, struct error *err)
{
	const struct settings_file *file = &reader->settings->files[0];
	TRY(read_text(reader, "squid's own", built_in, 0, err));
	buf_reset(&reader->copy);
	TRY(read_text(reader, file->name, buf_str(&file->text), 0, err));
	if (!reader->conf->port)
		return fail(
			err, EINVAL,
			"%s: has no http_port for a forward proxy; is it a squid.conf? One that only intercepts cannot be tested",
			file->name);
	return settings_place(reader->settings, "squid.conf", SQUID_FOLDER "/squid.conf",
	                      &reader->copy, err);
}

int squid_conf_read(struct squid_conf *conf, struct settings *settings, struct error *err)
{
	*conf = (struct squid_conf){json_object(), json_array(), NULL};
	struct reader reader = {conf, settings, BUF_INIT(MAX_COPY_SIZE), json_object(), 0};
	int rc = read_all(&reader, err);
	buf_free(&reader.copy);
	json_decref(reader.lists);
	return rc;
}
