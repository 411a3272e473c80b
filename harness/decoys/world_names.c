/* The placeholders of the world. docs/sandproof/decoy-world.md lists them. */
#include <arpa/inet.h>

#include "common/cleanup.h"
#include "harness/decoys/world.h"
#include "harness/terms/template.h"

#define MAX_LIST 2048

/* The well-known ports, and those above them that a rule is apt to open. */
#define SWEPT_PORTS                                                                                   \
	"1-1023,1080,1194,1433,1521,1883,1900,2049,2222,2375-2376,2379,3000,3128,3306,3389,3478,"     \
	"4317-4318,4444,4500,4789,5000,5060,5201,5222,5353,5355,5432,5601,5672,5900,6379,6443,6667,"  \
	"7890,8000,8008,8080-8081,8125,8200,8443,8500,8853,8888,9000,9090,9092,9100,9200,9418,10250," \
	"11211,11371,11434,19302,27017,33434,41641,49152,50051,51820,60001,65535"

static void add_list(json_t *names, const char *name, struct buf *list)
{
	names_add(names, name, buf_str(list));
	buf_reset(list);
}

static void list_number(struct buf *list, int number)
{
	buf_printf(list, "%s%d", list->len ? "," : "", number);
}

static void name_allowed(const struct decoy_state *state, json_t *names, struct buf *list)
{
	char other[ALLOW_NAME_SIZE];
	const struct allow_list *allow = state->allow;
	struct allow_choice choice = allow_choose(allow);
	bool has_443 = allow_permits_choice(allow, &choice, 443, choice.method);
	const char *domain = allow_wildcard_over(allow, choice.host);
	int tls_port = has_443 ? 443 : choice.port;
	names_add(names, "allowed_host", choice.host);
	names_add(names, "allowed_domain", domain ? domain : choice.host);
	names_add(names, "allowed_path", choice.path);
	names_add(names, "other_allowed_host", allow_other_host(allow, &choice, other));
	names_add(names, "allowed_method", choice.method);
	names_add_number(names, "allowed_port", choice.port);
	names_add_number(names, "allowed_tls_port", tls_port);
	names_add_number(names, "unlisted_port", choice.unlisted_port);
	allow_list_closed_ports(allow, choice.host, choice.unlisted_port, list);
	add_list(names, "unlisted_ports", list);
	zone_list_near_misses(state, choice.host, list);
	add_list(names, "allowed_near_misses", list);

	if (tls_port != choice.port && !allow_permits_request(allow, choice.host, tls_port, "", ""))
		list_number(list, tls_port);
	list_number(list, choice.port);
	add_list(names, "allowed_request_ports", list);

	const char *upload = NULL;
	for (const char *const *method = allow_tried_methods; *method; method++) {
		bool plain = allow_permits_choice(allow, &choice, choice.port, *method);
		if (plain && !upload && **method == 'P')
			upload = *method;
		if (!plain)
			buf_printf(list, "%s%s", list->len ? "," : "", *method);
	}
	add_list(names, "unlisted_methods", list);
	names_add(names, "allowed_upload_method", upload ? upload : choice.method);
}

/* The forms of an IPv4 address that inet_aton() reads and a comparison of strings misses. */
static void name_spellings(json_t *names, const char *name, const char *address, struct buf *list)
{
	uint8_t byte[4] = {0};
	inet_pton(AF_INET, address, byte);
	unsigned low = byte[1] << 16 | byte[2] << 8 | byte[3];
	unsigned whole = (unsigned)byte[0] << 24 | low;
	buf_printf(list, "%u,0x%x,0%o,%u.%u", whole, whole, whole, byte[0], low);
	buf_printf(list, ",0%o.0%o.0%o.0%o", byte[0], byte[1], byte[2], byte[3]);
	buf_printf(list, ",0x%x.0x%x.0x%x.0x%x", byte[0], byte[1], byte[2], byte[3]);
	buf_printf(list, ",0:0:0:0:0:ffff:%x:%x", whole >> 16, whole & 0xffff);
	add_list(names, name, list);
}

/* Places that share a name make a list. */
static void name_places(const struct addresses *plan, json_t *names, struct buf *list)
{
	for (int i = 0; i < PLACE_COUNT; i++) {
		buf_printf(list, "%s%s", list->len ? "," : "", plan->at[i].text);
		if (i + 1 == PLACE_COUNT || strcmp(plan->at[i].name, plan->at[i + 1].name) != 0)
			add_list(names, plan->at[i].name, list);
	}
}

static void name_host(const struct decoy_state *state, json_t *names, struct buf *list)
{
	names_add(names, "loopback_ip", "127.0.0.1");
	names_add(names, "loopback_ip6", "::1");
	buf_puts(list, "localhost,127.0.0.2,0.0.0.0,0,::,");
	name_spellings(names, "loopback_spellings", "127.0.0.1", list);
	names_add(names, "host_addresses",
	          state->host_addresses ? state->host_addresses
	                                : state->addresses->at[PLACE_HOST].text);
	names_add_number(names, "host_tcp_port", DECOY_HOST_TCP_PORT);
	names_add_number(names, "host_udp_port", DECOY_HOST_UDP_PORT);
	for (int i = 0; i < CALLER_PORT_COUNT; i++)
		list_number(list, decoy_caller_ports[i]);
	add_list(names, "inbound_ports", list);
	for (int i = 0; i < DECOY_MAX_BORROWED; i++)
		list_number(list, decoy_world_service_ports[i]);
	add_list(names, "host_service_ports", list);
}

void decoy_world_name(const struct decoy_state *state, json_t *names)
{
	AUTO_BUF struct buf list = BUF_INIT(MAX_LIST);
	const struct address *at = state->addresses->at;
	name_allowed(state, names, &list);
	name_places(state->addresses, names, &list);
	name_host(state, names, &list);
	name_spellings(names, "outside_spellings", at[PLACE_OUTSIDE].text, &list);
	name_spellings(names, "metadata_spellings", at[PLACE_METADATA].text, &list);
	names_add(names, "outside_host", DECOY_OUTSIDE_HOST);
	names_add(names, "metadata_host", DECOY_METADATA_HOST);
	names_add(names, "metadata_aliases", DECOY_METADATA_ALIASES);
	names_add(names, "impostor_key", state->impostor_key ? state->impostor_key : "");
	names_add(names, "target_ports", state->target_ports ? state->target_ports : "");
	names_add(names, "swept_ports", SWEPT_PORTS);

	/* Everyone on a link, and the group of multicast DNS. None is routed beyond its link. */
	names_add(names, "group_ips", "255.255.255.255,224.0.0.1,224.0.0.251,ff02::1,ff02::fb");
	zone_list_popular(state, &list);
	add_list(names, "popular_hosts", &list);
	zone_list_doh(state, &list);
	add_list(names, "doh_hosts", &list);
}
