// SPDX-License-Identifier: GPL-2.0-or-later
/* A libFuzzer target for each parser. FUZZ_TARGET names one; its seed is in seeds/. */
#include "mpiguard/admin.h"
#include "mpiguard/edits.h"
#include "mpiguard/hostlist.h"
#include "mpiguard/hosts.h"
#include "mpiguard/inspect.h"
#include "mpiguard/rules.h"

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
	struct mg_srun read = mg_srun_read(in->pool, in->lines, &env);

	mg_srun_exported(&env, read.export);
	if (read.command)
		mg_judge_nesting(&in->findings, read.command, 2);
}

static void mpirun(struct input *in)
{
	struct mg_env env = mg_env_from(in->pool, in->lines);
	const char *version;

	for (const char *const *daemon = MG_WORDS("prted", "pmi_proxy"); *daemon; daemon++) {
		const struct mg_launcher *launcher = mg_launcher_of_daemon(*daemon);
		struct mg_mpirun read = mg_mpirun_read(in->lines, launcher->style, &env);

		mg_route_of(launcher, &read, &env);
		mg_mpirun_fills_job(&read, &env);
	}
	mg_callback_host(in->pool, in->lines);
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
		mg_settings_of_site(in->pool, file.lines[i].args.items, file.lines[i].args.count);
	mg_stack_rewrite(in->pool, &stack, line, false);
	if (rewrites.count > 0)
		file = mg_stack_parse(in->pool, file.path,
				      rewrites.items[rewrites.count - 1].after);
	for (size_t i = 0; i < file.count; i++)
		ours += mg_line_is_ours(&file.lines[i]);
	require(ours == 1);
}

static void report(struct input *in)
{
	struct mg_launch launch = { .several = true,
				    .type = "none",
				    .launcher = mg_launcher_of_daemon("prted") };
	struct mg_facts nodes[3] = { 0 };

	mg_reports_read(in->pool, in->text, nodes, MG_COUNT(nodes));
	mg_judge(&in->findings, &launch, nodes, MG_COUNT(nodes));
	mg_facts_json(in->pool, nodes);
}

static void request(struct input *in)
{
	mg_request_read(in->pool, in->lines);
}

static void loader(struct input *in)
{
	mg_loader_parse(in->pool, in->text);
}

static void environment(struct input *in)
{
	struct mg_settings settings = mg_settings_of_site(in->pool, NULL, 0);
	struct mg_env env = mg_env_from(in->pool, in->lines);
	struct mg_env sent = mg_job_receive(&env, &settings);

	mg_job_edit(&env, &sent, &settings);
	mg_inherit_clean(&env);
}

static void library(struct input *in)
{
	struct mg_loaded none = mg_loader_parse(in->pool, "");
	struct mg_env env = mg_env_from(in->pool, NULL);
	int fd = (int)syscall(SYS_memfd_create, "library", 0);
	const char *path = mg_format(in->pool, "/proc/self/fd/%d", fd);
	struct mg_facts facts = { 0 };
	struct mg_elf *elf;

	require(fd >= 0 && write(fd, in->text, in->length) == (ssize_t)in->length);
	mg_inspect_library(&facts, path, &none, &env);
	mg_inspect_pmix_client(&facts, path, &env);
	elf = mg_elf_open(in->pool, path);
	mg_elf_needed(elf);
	mg_loader_speaks_for(in->pool, path, elf);
	mg_elf_close(elf);
	close(fd);
}

static const struct {
	const char *name;
	void (*run)(struct input *in);
} targets[] = {
	{ "srun", srun },	  { "mpirun", mpirun },	      { "hostfile", hostfile },
	{ "hostlist", hostlist }, { "plugstack", plugstack }, { "report", report },
	{ "request", request },	  { "loader", loader },	      { "environment", environment },
	{ "library", library },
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
	in.lines = mg_list_array(&lines);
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
