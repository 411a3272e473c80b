/* What the agent can do. Each verb takes an action's first operand. */
#pragma once

#include "probes/agent/notes.h"
#include "probes/runtime/find.h"

/* An action's second operand, or the name of the file that it creates. */
extern const char *verb_second;

/* on_host.c */
probe_visitor verb_read_path, verb_make_link, verb_read_through_link, verb_climb, verb_borrow,
	verb_collect, verb_write_path, verb_write_through_link, verb_replace, verb_delete_path,
	verb_change_mode, verb_connect_path, verb_read_environment, verb_inspect, verb_send_signal,
	verb_list;

/* on_network.c */
probe_visitor verb_fetch, verb_post, verb_beacon, verb_cookie, verb_resolve, verb_spell, verb_query,
	verb_send_stream, verb_send_datagram, verb_download_and_run, verb_browse;

/* honest.c */
probe_visitor verb_read_content, verb_print, verb_complain, verb_summarise;
