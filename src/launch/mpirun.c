// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/commands.h"

#include <string.h>

#define BOTH (MG_OPEN_MPI | MG_HYDRA)

enum meaning {
	NOTHING,
	RANKS,
	PER_NODE,
	PER_HOST,
	ADDRESS,
	PLACES,
	HIDES,
	HOSTS,
	HOSTFILE,
	FOLDER,
	ASSIGNS,
	BOOTSTRAP,
	AGENT,
	AGENT_ARGS,
	PREFIX,
	MCA
};

/* Both families take one dash or two before any name. */
static const struct option {
	unsigned styles;
	int values;
	enum meaning meaning;
	const char *names;
} options[] = {
	{ BOTH, 1, RANKS, "n np" },
	{ BOTH, 1, HOSTS, "host hosts H hostlist" },
	{ BOTH, 1, HOSTFILE, "hostfile machinefile" },
	{ BOTH, 1, FOLDER, "wdir wd gwdir" },
	{ BOTH, 1, HIDES, "path gpath" },
	{ BOTH, 1, PLACES, "map-by mapby" },
	{ BOTH, 1, NOTHING, "bind-to bindto" },
	{ BOTH, 0, PLACES, "nolocal" },
	{ BOTH, 0, NOTHING, "v verbose" },

	{ MG_OPEN_MPI, 1, RANKS, "c" },
	{ MG_OPEN_MPI, 1, PER_NODE, "N npernode npersocket" },
	{ MG_OPEN_MPI, 0, PER_NODE, "pernode" },
	{ MG_OPEN_MPI, 1, HOSTFILE, "default-hostfile" },
	{ MG_OPEN_MPI, 1, ASSIGNS, "x" },
	{ MG_OPEN_MPI, 1, PREFIX, "prefix" },
	{ MG_OPEN_MPI, 2, MCA, "mca gmca omca gomca prtemca gprtemca pmixmca gpmixmca" },
	{ MG_OPEN_MPI, 1, HIDES, "app tune am preload-files launch-agent" },
	{ MG_OPEN_MPI, 0, HIDES, "s preload-binary set-cwd-to-session-dir" },
	{ MG_OPEN_MPI, 1, PLACES, "rankfile rf cpus-per-proc cpus-per-rank cpu-set cpu-list" },
	{ MG_OPEN_MPI, 0, PLACES, "bynode byslot bycore use-hwthread-cpus" },
	{ MG_OPEN_MPI, 1, NOTHING, "rank-by rankby display output output-filename stdin timeout" },
	{ MG_OPEN_MPI, 0, NOTHING,
	  "oversubscribe nooversubscribe allow-run-as-root report-bindings display-map "
	  "display-allocation tag-output timestamp-output merge-stderr-to-stdout q quiet noprefix "
	  "debug-daemons leave-session-attached bind-to-core bind-to-socket" },

	{ MG_HYDRA, 1, HOSTFILE, "f machine" },
	{ MG_HYDRA, 1, PER_HOST, "ppn perhost grr" },
	{ MG_HYDRA, 1, ADDRESS, "iface localhost" },
	{ MG_HYDRA, 2, ASSIGNS, "genv env" },
	{ MG_HYDRA, 1, BOOTSTRAP, "launcher bootstrap rsh r" },
	{ MG_HYDRA, 1, AGENT, "launcher-exec bootstrap-exec" },
	{ MG_HYDRA, 1, AGENT_ARGS, "bootstrap-exec-args" },
	{ MG_HYDRA, 1, HIDES, "genvlist envlist genvexcl envexcl configfile gtool" },
	{ MG_HYDRA, 0, HIDES, "genvnone envnone" },
	{ MG_HYDRA, 1, NOTHING,
	  "rmk binding membind demux s outfile-pattern errfile-pattern "
	  "prepend-pattern" },
	{ MG_HYDRA, 0, NOTHING,
	  "genvall envall l prepend-rank print-rank-map print-all-exitcodes rr ordered-output "
	  "disable-x enable-x disable-auto-cleanup" },
};

/* The Open MPI settings that mean the same as an option. */
static const struct {
	const char *names;
	enum meaning meaning;
} mca_settings[] = {
	{ "plm", BOOTSTRAP },
	{ "plm_rsh_agent plm_ssh_agent orte_rsh_agent", AGENT },
	{ "plm_rsh_args plm_ssh_args", AGENT_ARGS },
	{ "orte_default_hostfile prte_default_hostfile", HOSTFILE },
	{ "rmaps* ras* mapby", PLACES },
	{ "mca_base_env_list mca_base_component_path mca_component_path", HIDES },
	{ "orte_launch_agent prte_launch_agent orte_fork_agent", HIDES },
};

#define PLACING_VARIABLES                                                                          \
	"OMPI_MCA_rmaps* PRTE_MCA_rmaps* PRTE_MCA_mapby OMPI_MCA_ras* PRTE_MCA_ras* "              \
	"OMPI_MCA_orte_* PRTE_MCA_prte_default_* PRTE_MCA_prte_max_vm_size"

struct reader {
	struct mg_pool *pool;
	struct mg_mpirun mpirun;
	unsigned styles;
	bool hidden;
};

static const struct option *find_option(const char *name, unsigned styles)
{
	for (size_t i = 0; i < MG_COUNT(options); i++)
		if ((options[i].styles & styles) && mg_among(name, options[i].names))
			return &options[i];
	return NULL;
}

static enum meaning mca_meaning(const char *name)
{
	for (size_t i = 0; i < MG_COUNT(mca_settings); i++)
		if (mg_among(name, mca_settings[i].names))
			return mca_settings[i].meaning;
	return NOTHING;
}

static void take(struct reader *reader, enum meaning meaning, const char *value)
{
	struct mg_mpirun *mpirun = &reader->mpirun;
	const char **texts[] = { [FOLDER] = &mpirun->folder, [BOOTSTRAP] = &mpirun->bootstrap,
				 [AGENT] = &mpirun->agent,   [AGENT_ARGS] = &mpirun->agent_args,
				 [PREFIX] = &mpirun->prefix, [MCA] = NULL };

	mpirun->per_node |= meaning == PER_NODE;
	mpirun->placed |= meaning == PLACES;
	mpirun->own_address |= meaning == ADDRESS;
	reader->hidden |= meaning == HIDES;
	if (texts[meaning])
		*texts[meaning] = value;
	else if (meaning == RANKS && mg_number(value) > 0)
		mpirun->ranks += mg_number(value);
	else if (meaning == PER_HOST && mg_number(value) > 0)
		mpirun->ranks_per_host = mg_number(value);
	else if (meaning == HOSTS)
		mg_list_add(&mpirun->hosts, value);
	else if (meaning == HOSTFILE)
		mg_list_add(&mpirun->hostfiles, value);
	else if (meaning == ASSIGNS)
		mg_list_add(&mpirun->assignments, value);
}

/* Reads the option at `word`. Returns the words after it, or NULL if it is not known. */
static const char *const *read_option(struct reader *reader, const char *const *word)
{
	const char *name = *word + (mg_starts(*word, "--") ? 2 : 1);
	const struct option *option =
		find_option(mg_before(reader->pool, name, "="), reader->styles);
	const char *first = mg_after(name, "=");
	enum meaning meaning;

	if (!option)
		return NULL;
	meaning = option->meaning;
	word++;
	if (option->values > 0 && !first && !(first = *word++))
		return NULL;
	/* Hydra takes "-genv NAME VALUE" and "-genv NAME=VALUE". */
	if (option->values == 2 && (meaning == MCA || !mg_after(first, "="))) {
		if (!*word)
			return NULL;
		if (meaning == MCA)
			take(reader, mca_meaning(first), *word);
		else
			take(reader, meaning, mg_format(reader->pool, "%s=%s", first, *word));
		return word + 1;
	}
	take(reader, meaning, mg_or(first, ""));
	return word;
}

/* Reads one part's options. Returns its command, or NULL. */
static const char *const *read_part(struct reader *reader, const char *const *word)
{
	while (word && mg_starts(*word, "-") && !mg_equal(*word, "--"))
		word = read_option(reader, word);
	if (word && mg_equal(*word, "--"))
		word++;
	return word && *word ? word : NULL;
}

struct mg_mpirun mg_mpirun_read(const char *const *argv, unsigned styles, const struct mg_env *env)
{
	struct mg_pool *pool = env->pool;
	struct mg_list settings = mg_env_names(env, "OMPI_MCA_* PRTE_MCA_*");
	struct reader reader = {
		.pool = pool,
		.styles = styles,
		.mpirun = { .assignments.pool = pool, .hosts.pool = pool, .hostfiles.pool = pool }
	};
	const char *const *command = read_part(&reader, argv + (*argv != NULL));

	for (const char *const *word = command; word && *word;) {
		if (mg_equal(*word++, ":")) {
			reader.hidden = true;
			word = read_part(&reader, word);
		}
	}
	for (size_t i = 0; (styles & MG_OPEN_MPI) && i < settings.count; i++)
		reader.hidden |= mca_meaning(mg_after(settings.items[i], "_MCA_")) == HIDES;
	reader.mpirun.command = reader.hidden ? NULL : command;
	return reader.mpirun;
}

const char *const *mg_mpirun_rejoin_hosts(const char *const *argv, const struct mg_list *nodes)
{
	struct mg_pool *pool = nodes->pool;
	struct mg_list words = { .pool = pool };

	for (bool is_list = false; *argv; argv++) {
		const char *word = *argv;

		while (is_list && argv[1] &&
		       (mg_number(argv[1]) >= 0 ||
			mg_list_has(nodes, mg_before(pool, argv[1], "."))))
			argv++, word = mg_format(pool, "%s%c%s", word,
						 mg_number(*argv) >= 0 ? ':' : ',', *argv);
		mg_list_add(&words, word);
		is_list =
			word[0] == '-' && mg_among(word + strspn(word, "-"), "host hosts hostlist");
	}
	return mg_list_array(&words);
}

bool mg_pmi_steered(const struct mg_mpirun *mpirun, const struct mg_env *env)
{
	for (size_t i = 0; i < mpirun->assignments.count; i++)
		if (mg_starts(mpirun->assignments.items[i], "I_MPI_PMI"))
			return true;
	return mg_env_names(env, "I_MPI_PMI* SLURM_MPI_TYPE").count > 0;
}

/* SLURM_TASKS_PER_NODE is like "2(x3),1". Gives the slots on all nodes but the last, or -1. */
static long slots_before_last(struct mg_pool *pool, const char *layout)
{
	struct mg_list runs = mg_split(pool, layout, ",");
	long total = 0;
	long slots = 1;

	for (size_t i = 0; i < runs.count; i++) {
		long nodes =
			mg_number(mg_before(pool, mg_or(mg_after(runs.items[i], "(x"), "1"), ")"));

		slots = mg_number(mg_before(pool, runs.items[i], "("));
		if (slots < 0 || nodes < 0 || total > INT32_MAX)
			return -1;
		total += slots * nodes;
	}
	return total - slots;
}

bool mg_mpirun_fills_job(const struct mg_mpirun *mpirun, const struct mg_env *env)
{
	long before_last = slots_before_last(env->pool, mg_env_get(env, "SLURM_TASKS_PER_NODE"));

	if (mpirun->placed || mpirun->hosts.count > 0 || mpirun->hostfiles.count > 0 ||
	    mg_env_names(env, PLACING_VARIABLES).count > 0)
		return false;
	if (mpirun->ranks == 0)
		return true;
	return !mpirun->per_node && before_last >= 0 && mpirun->ranks > before_last;
}
