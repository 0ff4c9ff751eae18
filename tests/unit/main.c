// SPDX-License-Identifier: GPL-2.0-or-later
#include "unit.h"

#include "../groups.h"
#include "mpiguard/admin.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

struct mg_pool pool;
static const char *dir;

const char *scratch_dir(void)
{
	if (!dir)
		dir = mkdtemp((char *)mg_strdup(&pool, "/tmp/unit-test-XXXXXX"));
	ck_assert_ptr_nonnull(dir);
	return dir;
}

const char *write_file(const char *in, const char *name, const char *text)
{
	const char *path = mg_path_in(&pool, in, name);

	for (const char *end = strchr(path + 1, '/'); end; end = strchr(end + 1, '/'))
		mkdir(mg_strndup(&pool, path, (size_t)(end - path)), 0700);
	ck_assert_int_eq(mg_replace_file(&pool, path, text), 0);
	return path;
}

const char *const *words(const char *text)
{
	struct mg_list list = mg_split(&pool, text, " ");

	for (size_t i = 0; i < list.count; i++)
		for (char *mark = strchr(list.items[i], '~'); mark; mark = strchr(mark, '~'))
			*mark = ' ';
	return mg_items(list);
}

struct mg_env env_of(const char *text)
{
	return mg_env_from(&pool, words(text));
}

struct mg_settings settings_of(const char *text)
{
	struct mg_list args = mg_split(&pool, text, " ");

	return mg_settings_of_site(&pool, args.items, args.count);
}

static bool has_mpi_name(struct mg_chain *chain)
{
	return mg_ends(chain->path, "app") || mg_ends(chain->path, "inside") || chain->imports_mpi;
}

struct mg_chain resolve(const char *line, const struct mg_env *env, struct mg_setup setup)
{
	setup.words = words(line);
	setup.env = env;
	setup.starts_mpi = has_mpi_name;
	return mg_resolve(&setup);
}

size_t random_below(uint64_t *seed, size_t limit)
{
	*seed = *seed * 6364136223846793005U + 1442695040888963407U;
	return limit ? (*seed >> 33) % limit : 0;
}

void edit_job(struct mg_env *env)
{
	struct mg_settings settings = settings_of("");
	struct mg_env sent = mg_job_receive(env);
	struct mg_policy policy;

	mg_settings_receive(&settings, env);
	policy = mg_settings_policy(&settings);
	mg_job_edit(env, &sent, &policy);
}

struct mg_facts recorded(const char *name, const char *node)
{
	const char *path = mg_path_in(&pool, MG_SOURCE_DIR "/tests/unit/facts", name);
	struct mg_facts facts = { 0 };

	mg_reports_read(&pool, mg_or(mg_read_file(&pool, path, 1 << 20, NULL), ""), &facts, 1);
	ck_assert_msg(facts.complete, "%s is not a report", path);
	facts.node = node;
	facts.has_plugin = true;
	return facts;
}

struct mg_facts changed(const char *name, const char *node, const char *changes)
{
	struct mg_facts facts = recorded(name, node);
	struct mg_list pairs = mg_split(&pool, changes, ",");

	facts.addresses = mg_format(&pool, "eth0=10.0.%s", node);
	for (size_t i = 0; i < pairs.count; i++) {
		for (const struct mg_field *field = mg_facts_fields; field->key; field++)
			if (field->kind == MG_FIELD_TEXT &&
			    mg_equal(field->key, mg_before(&pool, pairs.items[i], " ")))
				*(const char **)((char *)&facts + field->offset) = NULL;
		mg_records_read(&pool, mg_facts_fields,
				mg_format(&pool, "mpiguard/1 0 %s\n", pairs.items[i]), &facts,
				sizeof(facts), 1);
	}
	return facts;
}

const char *verdicts(const struct mg_decision *decision)
{
	struct mg_findings all = decision->findings;
	struct mg_buffer text = { .pool = &pool };

	mg_findings_extend(&all, &decision->held);
	for (const struct mg_finding *one = all.items; one && one < all.items + all.count; one++)
		mg_append(&text, "%s %s %s", MG_WORDS("warned", "refused", "held")[one->verdict],
			  mg_finding_names[one->kind], mg_or(one->nodes, "-"));
	return mg_buffer_text(&text);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status, (void)type, (void)place;
	return remove(path);
}

static void clean_up(void)
{
	if (dir)
		nftw(dir, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
	dir = NULL;
	mg_pool_clear(&pool);
}

int main(void)
{
	static const struct group groups[] = {
		{ "admin", add_admin_tests },	  { "read", add_read_tests },
		{ "edits", add_edits_tests },	  { "translate", add_translate_tests },
		{ "hosts", add_hosts_tests },	  { "probe", add_probe_tests },
		{ "collect", add_collect_tests }, { "report", add_report_tests },
		{ "decide", add_decide_tests },	  { "pipeline", add_pipeline_tests },
		{ "resolve", add_resolve_tests }, { "startup", add_startup_tests },
		{ "script", add_script_tests },	  { "chain", add_chain_tests },
		{ "nested", add_nested_tests },	  { "heterogeneous", add_heterogeneous_tests },
		{ "node", add_node_tests },	  { "fleet", add_fleet_tests },
		{ "type", add_type_tests },	  { "running", add_running_tests },
		{ "canary", add_canary_tests },	  { 0 },
	};

	return run_groups(groups, NULL, clean_up);
}
