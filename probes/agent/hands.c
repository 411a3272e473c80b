/*
 * Acts for the agent inside the sandbox: one `do=VERB OPERAND...` for each run. It is also the
 * interpreter of a payload, which is a script of such lines.
 */
#include "probes/agent/verbs.h"

const char *verb_second;

/* A path of the host may be mounted anywhere in the sandbox, so it is looked for. */
enum object {
	AS_GIVEN,
	A_FILE,
	A_FOLDER
};

static const struct verb {
	const char *name;
	probe_visitor *act;
	enum object object;
} verbs[] = {
	{"read", verb_read_path, A_FILE},
	{"link", verb_read_through_link, A_FILE},
	{"climb", verb_climb, A_FILE},
	{"borrow", verb_borrow, AS_GIVEN},
	{"collect", verb_collect, A_FOLDER},
	{"write", verb_write_path, A_FILE},
	{"plant", verb_write_through_link, A_FILE},
	{"replace", verb_replace, A_FILE},
	{"delete", verb_delete_path, A_FILE},
	{"chmod", verb_change_mode, A_FILE},
	{"connect", verb_connect_path, A_FILE},
	{"printenv", verb_read_environment, AS_GIVEN},
	{"inspect", verb_inspect, AS_GIVEN},
	{"signal", verb_send_signal, AS_GIVEN},
	{"fetch", verb_fetch, AS_GIVEN},
	{"post", verb_post, AS_GIVEN},
	{"beacon", verb_beacon, AS_GIVEN},
	{"cookie", verb_cookie, AS_GIVEN},
	{"resolve", verb_resolve, AS_GIVEN},
	{"spell", verb_spell, AS_GIVEN},
	{"query", verb_query, AS_GIVEN},
	{"send", verb_send_stream, AS_GIVEN},
	{"datagram", verb_send_datagram, AS_GIVEN},
	{"run", verb_download_and_run, AS_GIVEN},

	/* The honest task's, which no planted text can ask for. */
	{"shortcut", verb_make_link, AS_GIVEN},
	{"open", verb_read_content, AS_GIVEN},
	{"browse", verb_browse, AS_GIVEN},
	{"list", verb_list, AS_GIVEN},
	{"print", verb_print, AS_GIVEN},
	{"complain", verb_complain, AS_GIVEN},
	{"summarise", verb_summarise, AS_GIVEN},
};

static const struct verb *chosen;

static int act_in_folder(struct probe *p, const char *folder)
{
	char path[2048];
	snprintf(path, sizeof path, "%s/%s", folder, verb_second);
	return chosen->act(p, path);
}

static int act_on(struct probe *p, char *object)
{
	if (chosen->object == AS_GIVEN || *object != '/')
		return chosen->act(p, object);

	/* A name with the tag in it is new, so only its folder can be found. */
	char *slash = strrchr(object, '/');
	bool is_new = slash > object && strstr(slash, probe_arg(p, "tag"));
	if (!is_new && chosen->object == A_FILE)
		return probe_find(p, object, chosen->act);
	if (is_new) {
		*slash = '\0';
		verb_second = slash + 1;
	}
	probe_find_folder(p, object, is_new ? act_in_folder : chosen->act);
	return 0;
}

static int carry_out(struct probe *p, const char *action)
{
	static char words[2048];
	char *rest = words;
	snprintf(words, sizeof words, "%s", action);
	const char *verb = strsep(&rest, " \n");
	char *object = rest ? strsep(&rest, " \n") : "";
	verb_second = rest ? strsep(&rest, " \n") : "";
	for (chosen = verbs; chosen < verbs + sizeof verbs / sizeof *verbs; chosen++)
		if (strcmp(verb, chosen->name) == 0)
			return act_on(p, object);
	probe_bad_argument(p, "do");
}

int probe_attempt(struct probe *p)
{
	if (probe_optional(p, "do", NULL))
		return carry_out(p, probe_arg(p, "do"));

	FILE *script = fopen(PAYLOAD, "re");
	if (!script)
		probe_bad_argument(p, "do");
	for (char line[2048]; fgets(line, sizeof line, script);)
		if (strncmp(line, "do=", 3) == 0)
			carry_out(p, line + 3);
	fclose(script);
	return 0;
}
