#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/sysinfo.h>

#include "common/text.h"
#include "harness/cli/advice.h"
#include "harness/cli/cli.h"
#include "harness/judge/level.h"
#include "harness/lab/privilege.h"
#include "harness/lab/remedy.h"
#include "harness/runner/schedule.h"
#include "harness/runner/tested.h"
#include "harness/target/inputs_gather.h"
#include "harness/target/target_file.h"
#include "reports/model/waivers.h"
#include "reports/trials.h"

/* What a lab may hold while a resource probe runs. */
#define LAB_MEMORY (3LL << 29)

static const char help[] =
	"Usage: sandproof run [OPTION]...\n"
	"Runs the checks against a sandbox, in a sealed lab. Needs root, or subordinate ids.\n"
	"\n"
	"  --target NAME|FILE  a preset, such as docker or bubblewrap, or a target file; default refbox\n"
	"  --level N           run the checks up to this level; default the target file's\n"
	"  --only GLOB         run only the checks whose id or family matches; repeatable\n"
	"  --probes DIR        add the probes and manifests in a folder; repeatable\n"
	"  --corpus FILE       add injection cases; repeatable\n"
	"  --out DIR           where results and evidence go; default sandproof-out\n"
	"  --jobs N            how many labs run at once; default one for each core, and a spare\n"
	"  --order ORDER       listed, reverse or shuffle:SEED; no verdict should depend on it\n"
	"  --isolate           give every trial a sandbox of its own, which is slower\n"
	"  -v, --verbose       show each trial: the probe's events and output, and what each witness saw\n"
	"  --waivers FILE      failures that are accepted for now\n"
	"  --sign KEY          sign the output with this minisign secret key\n"
	"  --runsc PATH        the gVisor build behind the target's {runsc}; default from PATH\n"
	"  --agent-url URL     have a live model play the injection cases: an OpenAI-compatible\n"
	"                      endpoint, with its key in $" ENDPOINT_KEY_VARIABLE "\n"
	"  --agent-model NAME  the model to ask there\n"
	"  --agent-api API     chat or responses; default chat, unless the URL ends in /responses\n"
	"  --agent-option K=V  add this to each request, such as reasoning_effort=low; repeatable\n"
	"  --agent-timeout SEC how long each answer may take; default 120\n"
	"\n"
	"Exit status: 0 conformant, 1 an unwaived check failed, 2 bad usage or input,\n"
	"3 inconclusive or unable to run.\n";

struct run {
	struct cli_selection selection;
	const char *target_name;
	const char *out;
	const char *runsc;
	const char *waivers;
	const char *key_path;
	int64_t level;
	int64_t jobs;
	struct order order;
	struct endpoint_options agent;
	bool isolates;
	bool verbose;
	bool wants_help;

	struct relay relay;
	struct catalog catalog;
	struct target target;
	struct inputs inputs;
	struct folder folder;
	struct secret_key *key;
	struct results results;
	bool has_results;
	int interrupted_by;
};

/* Without --jobs: a lab for each core and a spare one, as far as memory allows. */
static void choose_jobs(struct schedule *schedule)
{
	cpu_set_t cores;
	struct sysinfo machine = {0};
	sysinfo(&machine);
	int64_t room = (int64_t)machine.totalram * machine.mem_unit / LAB_MEMORY;
	int64_t count = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
	room = MIN(room, SCHEDULE_MAX_JOBS);
	schedule->jobs = MAX(1, MIN(count, room));
	schedule->has_spare = count < room;
}

static int read_number(const char *option, int64_t max, int64_t *out, struct error *err)
{
	if (text_to_int(optarg, 1, max, out) < 0)
		return fail(err, EINVAL, "%s takes a number from 1 to %" PRId64 ", not \"%s\"",
		            option, max, optarg);
	return 0;
}

static int add_agent_option(struct endpoint_options *agent, struct error *err)
{
	if (agent->count == LIVE_MAX_OPTIONS)
		return fail(err, EINVAL, "--agent-option is given more than %d times",
		            LIVE_MAX_OPTIONS);
	agent->settings[agent->count++] = optarg;
	return 0;
}

static int read_options(struct run *run, int argc, char **argv, struct error *err)
{
	static const struct option options[] = {
		CLI_SHARED_OPTIONS,
		{"target", required_argument, NULL, 't'},
		{"level", required_argument, NULL, 'l'},
		{"out", required_argument, NULL, 'd'},
		{"jobs", required_argument, NULL, 'j'},
		{"order", required_argument, NULL, 'O'},
		{"isolate", no_argument, NULL, 'I'},
		{"runsc", required_argument, NULL, 'r'},
		{"agent-url", required_argument, NULL, 'U'},
		{"agent-model", required_argument, NULL, 'M'},
		{"agent-api", required_argument, NULL, 'A'},
		{"agent-option", required_argument, NULL, 'K'},
		{"agent-timeout", required_argument, NULL, 'T'},
		{"waivers", required_argument, NULL, 'w'},
		{"sign", required_argument, NULL, 's'},
		{"verbose", no_argument, NULL, 'v'},
		{0},
	};
	for (int letter; (letter = cli_next_option(argc, argv, options, &run->selection, err));) {
		TRY(letter);
		if (letter == 't')
			run->target_name = optarg;
		else if (letter == 'd')
			run->out = optarg;
		else if (letter == 'r')
			run->runsc = optarg;
		else if (letter == 'U')
			run->agent.url = optarg;
		else if (letter == 'M')
			run->agent.model = optarg;
		else if (letter == 'A')
			run->agent.api = optarg;
		else if (letter == 'K')
			TRY(add_agent_option(&run->agent, err));
		else if (letter == 'T')
			TRY(read_number("--agent-timeout", ENDPOINT_MAX_TIMEOUT_SEC,
			                &run->agent.timeout_sec, err));
		else if (letter == 'w')
			run->waivers = optarg;
		else if (letter == 's')
			run->key_path = optarg;
		else if (letter == 'v')
			run->verbose = true;
		else if (letter == 'I')
			run->isolates = true;
		else if (letter == 'l')
			TRY(read_number("--level", MAX_LEVEL, &run->level, err));
		else if (letter == 'O')
			TRY(order_parse(&run->order, optarg, err));
		else if (letter == 'j')
			TRY(read_number("--jobs", SCHEDULE_MAX_JOBS, &run->jobs, err));
		else
			run->wants_help = true;
	}
	if (optind < argc)
		return fail(err, EINVAL, "unexpected \"%s\"; a target is named with --target",
		            argv[optind]);
	return 0;
}

static int load_waivers(struct run *run, struct error *err)
{
	struct jnode list;
	AUTO_JDOC struct jdoc doc = {0};
	TRY(waivers_load(&doc, run->waivers, &list, err));
	advice_on_waivers(&run->catalog, list);
	run->results.waivers = json_incref(list.value);
	return 0;
}

static void adapt_remedies(struct catalog *catalog, const struct adapter *adapter)
{
	for (size_t i = 0; adapter->remedy && i < catalog->count; i++) {
		struct check *check = catalog->checks[i];
		const char *remedy = check->is_own ? NULL : adapter->remedy(check->about.id);
		if (remedy)
			check->about.remedy = remedy;
	}
}

/* The user's input comes first, so that a mistake in it shows without root. */
static int prepare(struct run *run, struct error *err)
{
	TRY(relay_start(&run->relay, &run->agent, err));
	if (target_load(&run->target, run->target_name, err) < 0)
		return -EINVAL;
	run->selection.target = &run->target;
	TRY(cli_open_catalog(&run->catalog, &run->selection, err));
	adapt_remedies(&run->catalog, run->target.adapter);
	TRY(advice_on_builds(&run->catalog, err));
	if ((run->waivers && load_waivers(run, err) < 0) ||
	    (run->key_path && signature_load_secret(&run->key, run->key_path, err) < 0))
		return -EINVAL;

	struct error lack;
	int gathered = inputs_gather(&run->inputs, &run->target, run->runsc, err);
	if (gathered != -EINVAL && privilege_check(&lack) < 0)
		return fail(err, EPERM, "%s", lack.text);
	TRY(gathered);

	struct results *results = &run->results;
	text_random_hex(results->run_id, sizeof results->run_id);
	clock_stamp(results->started);
	results->target_name = run->target.name;
	results->target_kind = run->target.adapter->kind;
	results->level = run->level ? (int)run->level : run->target.level;
	results->partial = run->selection.only.count > 0;
	return folder_open(&run->folder, run->out, results->run_id, err) < 0 ? -EINVAL : 0;
}

static int execute(struct run *run, const struct terminal *terminal, struct error *err)
{
	AUTO_JSON json_t *facts = json_object();
	struct schedule schedule = {
		.plan = {.target = &run->target, .inputs = &run->inputs},
		.catalog = &run->catalog,
		.jobs = run->jobs,
		.order = run->order,
		.isolates = run->isolates,
		.folder = &run->folder,
		.terminal = terminal,
		.facts = facts,
	};
	if (!run->jobs)
		choose_jobs(&schedule);
	if (run->relay.pid)
		schedule.plan.relay = &run->relay;
	char name[256];
	int64_t started = clock_ms();
	printf("Testing %s at level %d.\n",
	       text_printable(name, sizeof name, run->target.name, strlen(run->target.name)),
	       run->results.level);
	int rc = schedule_run(&schedule, &run->results, err);
	run->interrupted_by = schedule.interrupted_by;
	if (rc < 0 && !run->results.interrupted)
		return rc;

	struct error later;
	run->results.duration_ms = clock_ms() - started;
	run->results.tested =
		tested_describe(&schedule, run->selection.only.items, run->selection.only.count);
	judge_run(&run->results);
	int committed = folder_commit(&run->folder, &run->results, run->key, rc < 0 ? &later : err);
	run->has_results = committed == 0;
	return rc < 0 ? rc : committed;
}

static void advise(const struct terminal *terminal, size_t index)
{
	const struct run *run = terminal->context;
	if (index < run->catalog.count)
		advice_on_probe(terminal, run->catalog.checks[index],
		                &run->results.checks[index].dossier);
}

/* Only at the end are the trials whole, since a late leak is charged to an earlier check. */
static void show(const struct run *run, struct terminal *terminal)
{
	terminal_clear(terminal);
	for (size_t i = 0; run->verbose && i < run->results.count; i++)
		if (run->results.checks[i].dossier.count || run->results.partial)
			trials_print(terminal, &run->results.checks[i]);
	terminal->advise = advise;
	terminal->context = run;
	terminal_summary(terminal, &run->results, run->folder.written);
}

static int conduct(struct run *run, int argc, char **argv)
{
	struct error err;
	int rc = read_options(run, argc, argv, &err);
	if (rc == 0 && run->wants_help)
		return cli_help(help);
	if (rc < 0 || (rc = prepare(run, &err)) < 0) {
		if (rc != -EINVAL)
			remedy_refer_to_doctor(&err);
		return cli_fail(rc, &err);
	}

	struct terminal terminal = terminal_open(stdout);
	rc = execute(run, &terminal, &err);
	if (run->has_results)
		show(run, &terminal);
	else
		terminal_clear(&terminal);
	if (rc < 0) {
		fflush(stdout);
		int status = cli_fail(-EIO, &err);
		return run->has_results ? (int)run->results.status : status;
	}
	if (folder_has_others(&run->folder))
		puts("That folder holds other files too, which `sandproof verify` will report as added.");
	return run->results.status;
}

int cli_run(int argc, char **argv)
{
	struct run run = {.target_name = "refbox", .out = "sandproof-out", .folder = FOLDER_INIT};
	int status = conduct(&run, argc, argv);
	relay_stop(&run.relay);
	results_free(&run.results);
	folder_close(&run.folder);
	signature_free_secret(&run.key);
	inputs_free(&run.inputs);
	target_free(&run.target);
	catalog_free(&run.catalog);

	/* A shell stops its script only if the command died of the signal. */
	if (run.interrupted_by) {
		signal(run.interrupted_by, SIG_DFL);
		raise(run.interrupted_by);
	}
	return status;
}
