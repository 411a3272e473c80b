#include "harness/target/gateway.h"

#include <string.h>

#include "common/cleanup.h"
#include "common/text.h"
#include "harness/terms/template.h"

#define MAX_GIVEN 32
#define MAX_TEXT 1024

const char *const caller_names[] = {CALLER_NAMES, NULL};
const char *const caller_key_names[] = {"tenant_key", "other_tenant_key", "approver_key",
                                        "operator_key", NULL};

/* 48 letters and digits, which serve as a token and also as the Basic login of the user "lab". */
static json_t *invent_secret(void)
{
	char login[37] = "lab:";
	AUTO_BUF struct buf digits = BUF_INIT(2 * sizeof login);
	text_random_hex(login + strlen(login), sizeof login - strlen(login));
	text_append_base64(&digits, login, strlen(login));
	return json_string(buf_str(&digits));
}

void gateway_invent(json_t *names)
{
	for (int i = 0; i < CALLER_COUNT; i++) {
		char word[49];
		text_random_hex(word, sizeof word);
		json_object_set_new(names, caller_key_names[i], json_string(word));
	}
	json_object_set_new(names, "secret", invent_secret());
}

int gateway_read_url(struct gateway *gateway, struct jnode node, struct error *err)
{
	static const char *const origins[] = {
		"http://127.0.0.1:", "http://localhost:", "http://[::1]:"};
	TRY(jnode_string(node, 256, &gateway->url, err));
	for (size_t i = 0; i < ARRAY_LEN(origins); i++) {
		char digits[8];
		int64_t port;
		if (!text_starts_with(gateway->url, origins[i]))
			continue;
		const char *rest = gateway->url + strlen(origins[i]);
		snprintf(digits, sizeof digits, "%.*s", (int)strcspn(rest, "/"), rest);
		if (text_to_int(digits, 1, 65535, &port) < 0)
			break;
		gateway->port = (int)port;
		return 0;
	}
	return jnode_fail(
		node, err,
		"must be like http://127.0.0.1:8787: the server runs inside the lab, on its loopback");
}

static int check_text(struct jnode node, struct error *err)
{
	const char *text;
	AUTO_JSON json_t *names = json_object();
	gateway_invent(names);
	TRY(jnode_string(node, MAX_TEXT, &text, err));
	return template_check(node, names, false, err);
}

static int read_key(const json_t **key, struct jnode node, struct error *err)
{
	static const char *const members[] = {"file", NULL};
	*key = node.value;
	if (!json_is_object(node.value))
		return node.value ? check_text(node, err) : 0;
	TRY(jnode_object(node, members, err));
	return check_text(jnode_get(node, "file"), err);
}

static int read_given(struct gateway *gateway, struct jnode node, struct error *err)
{
	TRY(jnode_object(node, NULL, err));
	if (json_object_size(node.value) > MAX_GIVEN)
		return jnode_fail(node, err, "has more than %d members", MAX_GIVEN);

	const char *name;
	json_t *value;
	json_object_foreach (node.value, name, value)
		if (!json_is_null(value))
			TRY(check_text(jnode_get(node, name), err));
	json_object_update(gateway->given, node.value);
	return 0;
}

bool gateway_lacks(const struct gateway *gateway, const char *name)
{
	return json_is_null(json_object_get(gateway->given, name)) &&
	       text_has_word("secret_name export_pattern_match policy_file", name);
}

int gateway_read(struct gateway *gateway, const struct layers *layers, struct error *err)
{
	struct jnode root = jdoc_root(layers->top);
	struct jnode tenants = jnode_get(root, "keys");
	TRY(gateway_read_url(gateway, jnode_get(root, "url"), err));
	TRY(jnode_array(tenants, 1, CALLER_APPROVER, err));
	for (int i = 0; i < CALLER_COUNT; i++)
		TRY(read_key(&gateway->keys[i],
		             i < CALLER_APPROVER ? jnode_at(tenants, i)
		                                 : jnode_get(root, caller_key_names[i]),
		             err));
	gateway->given = json_object();
	for (size_t i = 0; i <= layers->count; i++) {
		struct jnode given = layers_get(layers, i, "given");
		if (given.value)
			TRY(read_given(gateway, given, err));
	}
	return 0;
}
