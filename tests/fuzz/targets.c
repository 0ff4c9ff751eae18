// SPDX-License-Identifier: GPL-2.0-or-later
/* A libFuzzer target for each parser. FUZZ_TARGET names one; its seed is in seeds/. */
#include "../../src/cli/log.h"
#include "../../src/program/process.h"
#include "mpiguard/admin.h"
#include "mpiguard/canary.h"
#include "mpiguard/pipeline.h"
#include "mpiguard/probe.h"
#include "mpiguard/report.h"
#include "mpiguard/resolve.h"

#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

struct input {
	struct mg_pool *pool;
	const char *text; /* terminated, and may hold NUL bytes before `length` */
	size_t length;
	const char *const *lines;
	struct mg_findings findings;
};

static void require(bool holds)
{
	if (!holds)
		abort();
}

static void srun(struct input *in)
{
	struct mg_env env = mg_env_from(in->pool, NULL);
	struct mg_settings settings = mg_settings_of_site(in->pool, NULL, 0);
	struct mg_launch launch = mg_read_srun(in->lines, &env, &settings);

	mg_srun_exported(&env, launch.srun.export);
	if (launch.srun.command)
		mg_starts_whole_job(in->pool, mg_unwrap(launch.srun.command, &env));
}

static void mpirun(struct input *in)
{
	struct mg_env env = mg_env_from(in->pool, in->lines);
	struct mg_list nodes = mg_split(in->pool, "a b", " ");
	const char *version;

	for (size_t i = 0; mg_launcher_at(i); i++) {
		struct mg_launch launch = mg_launch_new(MG_COMMAND_RUN, &env);

		launch.launcher = mg_launcher_at(i);
		mg_read_mpirun(&launch, mg_rejoin_hosts(launch.launcher, in->lines, &nodes), &env);
		mg_read_daemons(&launch, in->lines);
		mg_fills_job(&launch.mpirun, &env);
	}
	mg_launcher_of_banner(in->pool, in->text, &version);
}

static void hostfile(struct input *in)
{
	struct mg_hosts hosts = mg_hosts_new(&in->findings, mg_launcher_of_daemon("orted"));

	mg_hosts_add_text(&hosts, "f", in->text, in->length);
	for (size_t i = 0; i < hosts.count; i++)
		require(hosts.items[i].name[0] != '-' && !mg_starts(hosts.items[i].user, "-"));
}

static void hostlist(struct input *in)
{
	/* Short, since a few digits stand for very many names. */
	struct mg_list names = mg_hostlist_expand(in->pool, mg_strndup(in->pool, in->text, 24));

	if (names.count < 1000)
		mg_hostlist_fold(in->pool, &names);
}

static void plugstack(struct input *in)
{
	const char *line = "optional /x/" MG_PLUGIN_FILE;
	struct mg_stack_file file = mg_stack_parse(in->pool, "/etc/plugstack.conf", in->text);
	struct mg_stack stack = { &file, 1 };
	struct mg_rewrites rewrites = mg_stack_rewrite(in->pool, &stack, line, true);
	size_t ours = 0;

	for (size_t i = 0; i < file.count; i++)
		mg_settings_of_site(in->pool, file.items[i].args.items, file.items[i].args.count);
	mg_stack_rewrite(in->pool, &stack, line, false);
	if (rewrites.count > 0)
		file = mg_stack_parse(in->pool, file.path,
				      rewrites.items[rewrites.count - 1].after);
	for (size_t i = 0; i < file.count; i++)
		ours += mg_line_is_ours(&file.items[i]);
	require(ours == 1);
}

static void report(struct input *in)
{
	struct mg_env env = mg_env_from(in->pool, NULL);
	struct mg_launch launch = mg_launch_new(MG_SRUN_TASKS, &env);
	struct mg_facts nodes[3] = { 0 };

	launch.multi_rank = true;
	launch.type = "none";
	launch.launcher = mg_launcher_of_daemon("prted");
	mg_reports_read(in->pool, in->text, nodes, MG_COUNT(nodes));
	in->findings = mg_decide(&launch, &(struct mg_survey){ *nodes, nodes, MG_COUNT(nodes) },
				 &(struct mg_policy){ 0 })
			       .findings;
	mg_facts_json(in->pool, nodes);
}

static void request(struct input *in)
{
	mg_request_read(in->pool, in->lines);
}

static void imports(struct input *in)
{
	mg_python_imports(in->pool, in->text, false);
	mg_python_imports(in->pool, in->text, true);
}

static bool is_ls(struct mg_chain *chain)
{
	return mg_ends(chain->path, "/ls");
}

static void script(struct input *in)
{
	struct mg_env env = mg_env_from(in->pool, MG_WORDS("A=a b", "PATH=/bin"));

	for (const char *const *shell = MG_WORDS("/bin/bash", "/bin/tcsh"); *shell; shell++)
		mg_resolve(&(struct mg_setup){
			MG_WORDS(*shell, "-c", in->text, "wrapper", "ls", "x"), &env, is_ls });
	mg_names_rank(in->pool, in->text);
	require(chdir("/") == 0);
}

static void r(struct input *in)
{
	mg_r_packages(in->pool, in->text);
}

static void multiprog(struct input *in)
{
	struct mg_env env = mg_env_from(in->pool, NULL);
	struct mg_launch launch = mg_launch_new(MG_SRUN_TASKS, &env);

	mg_read_multi_prog_text(&launch, in->text);
}

static void runtimes(struct input *in)
{
	struct mg_env env = mg_env_from(in->pool, NULL);
	struct mg_chain chain = { &(struct mg_setup){ in->lines, &env, is_ls },
				  "runtime",
				  .dir = "/",
				  .sources.pool = in->pool,
				  .links.pool = in->pool,
				  .variables.pool = in->pool,
				  .env = mg_env_from(in->pool, NULL) };

	for (const char *const *word = in->lines; *word; word++) {
		chain.image = NULL;
		if (mg_equal(*word, "apptainer"))
			mg_follow_apptainer(&chain, word);
		else if (mg_equal(*word, "ch-run"))
			mg_follow_charliecloud(&chain, word);
		else if (mg_equal(*word, "conda"))
			mg_follow_conda(&chain, word);
		else
			mg_unwrap_one(word, &chain.env);
	}
}

static const char *as_file(const struct input *in, int *fd)
{
	*fd = (int)syscall(SYS_memfd_create, "input", 0);
	require(*fd >= 0 && write(*fd, in->text, in->length) == (ssize_t)in->length);
	return mg_format(in->pool, "/proc/self/fd/%d", *fd);
}

static void image(struct input *in)
{
	struct mg_env env = mg_env_from(in->pool, NULL);
	int fd;
	struct mg_image squashfs = { in->pool, as_file(in, &fd) };

	mg_sif_offset(in->text, in->length);
	mg_loader_list(&squashfs, "/link", &env);
	close(fd);
}

static void sockets(struct input *in)
{
	struct process self = { "/proc/self", mg_env_from(in->pool, NULL) };

	/* A line whose inode is not known still has its addresses read, if it is in TIME_WAIT. */
	mg_inspect_sockets(&(struct mg_facts){ 0 }, &(struct processes){ &self, 1 }, in->text,
			   in->pool);
}

static void canary(struct input *in)
{
	struct mg_canary run = mg_canary_read(in->pool, in->text, 3);
	struct mg_findings findings = { .pool = in->pool };
	struct mg_canary_fault fault;

	MG_EACH (rank, &run)
		rank->node = mg_or(rank->node, "n");
	fault = mg_canary_fault(&run);
	mg_likely_cures(&run, &fault, &(struct mg_facts){ 0 });
	mg_judge_canary(&findings, &run, NULL, &(struct mg_list){ .pool = in->pool });
}

static void log_line(struct input *in)
{
	struct log_line line;

	if (log_parse((char *)mg_before(in->pool, in->text, "\n"), &line))
		log_time(line.stamp, 0);
	log_since(in->text, 0);
}

static void loader(struct input *in)
{
	mg_loader_parse(in->pool, in->text);
}

static void environment(struct input *in)
{
	struct mg_settings settings = mg_settings_of_site(in->pool, NULL, 0);
	struct mg_env env = mg_env_from(in->pool, in->lines);
	struct mg_env sent = mg_job_receive(&env);
	struct mg_policy policy;

	mg_settings_receive(&settings, &env);
	policy = mg_settings_policy(&settings);
	mg_job_edit(&env, &sent, &policy);
	mg_inherit_clean(&env, true);
	mg_translate(&env, (struct mg_translation){ 0 });
}

static void library(struct input *in)
{
	struct mg_loaded none = mg_loader_parse(in->pool, "");
	struct mg_env env = mg_env_from(in->pool, NULL);
	int fd;
	const char *path = as_file(in, &fd);
	struct mg_facts facts = { 0 };
	MG_ELF_FILE elf = NULL;

	mg_inspect_library(&facts, path, &none, &env);
	mg_inspect_pmix_client(&facts, NULL, in->pool, path);
	elf = mg_elf_open(in->pool, path);
	mg_elf_needed(elf);
	mg_elf_audited(elf);
	mg_elf_truncated(elf);
	mg_elf_x86_level(elf);
	mg_loader_can_list(in->pool, path, elf);
	close(fd);
}

static const struct {
	const char *name;
	void (*run)(struct input *in);
} targets[] = {
	{ "srun", srun },
	{ "mpirun", mpirun },
	{ "hostfile", hostfile },
	{ "hostlist", hostlist },
	{ "plugstack", plugstack },
	{ "report", report },
	{ "request", request },
	{ "loader", loader },
	{ "environment", environment },
	{ "library", library },
	{ "imports", imports },
	{ "script", script },
	{ "r", r },
	{ "multiprog", multiprog },
	{ "runtimes", runtimes },
	{ "image", image },
	{ "log", log_line },
	{ "sockets", sockets },
	{ "canary", canary },
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct mg_pool pool = { 0 };
	struct mg_buffer bytes = { .pool = &pool };
	struct input in = { &pool, .length = size, .findings.pool = &pool };
	struct mg_list lines;
	size_t i = 0;

	mg_append_bytes(&bytes, (const char *)data, size);
	in.text = mg_buffer_text(&bytes);
	lines = mg_split(&pool, in.text, "\n");
	in.lines = mg_items(lines);
	while (!mg_equal(targets[i].name, getenv("FUZZ_TARGET")))
		require(++i < MG_COUNT(targets));
	targets[i].run(&in);
	/* Whatever came in, a message holds no control character but its line ends. */
	for (const char *c = mg_findings_text(&in.findings, false); *c; c++)
		require((unsigned char)*c >= ' ' ||
			(*c == '\n' && (!c[1] || mg_starts(c + 1, "mpiguard:"))));
	mg_pool_clear(&pool);
	return 0;
}
