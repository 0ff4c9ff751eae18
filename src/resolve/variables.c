// SPDX-License-Identifier: GPL-2.0-or-later
/* A shell script's variables, and which of them tell tasks apart. */
#include "shell.h"

/* Keeps the search by name short. */
#define VARIABLE_LIMIT 1024
/* A search counts as this many expanded bytes, which limits their number. */
#define SEARCH_COST 16

#define RANKS                                                                                      \
	"SLURM_PROCID SLURM_NODEID SLURM_GTIDS SLURMD_NODENAME SLURM_TASK_PID "                    \
	"SLURM_TOPOLOGY_ADDR HOSTNAME hostname PMI_RANK PMI_ID PMIX_RANK PMIX_ID PMIX_HOSTNAME "   \
	"OMPI_COMM_WORLD_RANK OMPI_MCA_orte_ess_vpid MV2_COMM_WORLD_RANK MPIRUN_RANK "             \
	"PALS_RANKID PALS_NODEID ALPS_APP_PE FLUX_TASK_RANK JSM_NAMESPACE_RANK RANDOM SRANDOM "    \
	"BASHPID PPID EPOCHREALTIME"
#define LOCAL_RANKS                                                                                \
	"SLURM_LOCALID OMPI_COMM_WORLD_LOCAL_RANK OMPI_COMM_WORLD_NODE_RANK MPI_LOCALRANKID "      \
	"MV2_COMM_WORLD_LOCAL_RANK PALS_LOCAL_RANKID PMI_LOCAL_RANK"
/* Slurm may give each task its own. */
#define BOUND_DEVICES                                                                              \
	"CUDA_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES GPU_DEVICE_ORDINAL ZE_AFFINITY_MASK"
#define SET_IN_JOB "SLURM_JOB_ID SLURM_JOBID SLURM_SUBMIT_DIR SLURM_ARRAY_*"
#define SET_IN_TASK "SLURM_* PMI* OMPI_COMM_* MPI_LOCAL*"
#define SET_BY_SHELL                                                                               \
	"BASH BASH_VERS* UID EUID GROUPS OSTYPE HOSTTYPE MACHTYPE SECONDS EPOCHSECONDS LINENO "    \
	"SHLVL OLDPWD IFS"
/* These hold a part of an earlier statement. */
#define LEFT_BY_STATEMENT "? _ BASH_REMATCH BASH_COMMAND PIPESTATUS"

#define INPUT_WORDS                                                                                \
	MG_WORDS("INPUT", "OUTPUT", "FILE", "DIR", "PATH", "SEED", "CASE", "TASK", "JOB", "RUN",   \
		 "CONFIG", "PARAM", "INDEX")
#define BINDING_WORDS MG_WORDS("DEVICE", "GPU", "AFFINITY", "PLACES", "BIND", "NUMA", "NIC", "HCA")
#define RUNTIME_SETTINGS "UCX_* FI_* NCCL_* OMP_* KMP_* OMPI_MCA_* MPICH_* I_MPI_*"

static bool mentions(const char *text, const char *names)
{
	char name[64];

	while (*text) {
		size_t length = mg_sh_name_length(text);

		if (length > 0 && length < sizeof(name)) {
			memcpy(name, text, length);
			name[length] = '\0';
			if (mg_among(name, names))
				return true;
		}
		text += length > 0 ? length : 1;
	}
	return false;
}

bool mg_mentions_rank(const char *text)
{
	return text && (strstr(text, "$$") || mentions(text, RANKS));
}

bool mg_mentions_local_rank(const char *text)
{
	return mentions(text, LOCAL_RANKS);
}

const char *mg_sh_unknown(const struct shell *sh, size_t local_reads, const char *text)
{
	if (sh->local_reads == local_reads)
		return MG_UNKNOWN_TEXT;
	/* A choice among file names must still look like one if it is exported later. */
	if (text && strpbrk(text, "/."))
		return MG_LOCAL_RANK_TEXT "/" MG_LOCAL_RANK_TEXT;
	return MG_LOCAL_RANK_TEXT;
}

/* NULL at the limit. The next call may move it. */
static struct shell_variable *find(struct shell *sh, const char *name)
{
	size_t count = sh->variables.count;
	const char *value;

	if (!mg_sh_spend(sh, SEARCH_COST))
		return NULL;
	for (size_t i = 0; i < count; i++)
		if (strcmp(sh->variables.items[i].name, name) == 0)
			return &sh->variables.items[i];
	value = mg_env_get(sh->env, name);
	if (count < VARIABLE_LIMIT)
		MG_APPEND(sh->pool, &sh->variables,
			  (struct shell_variable){
				  .name = name, .value = value, .exported = value != NULL });
	if (sh->variables.count > count)
		return &sh->variables.items[count];
	mg_sh_stop(sh, MG_STOP_LIMIT);
	return NULL;
}

static void list_as_read(struct shell *sh, struct shell_variable *variable)
{
	if (!variable->listed)
		mg_list_add(&sh->result.variables, variable->name);
	variable->listed = true;
}

static const char *inherited_value(struct shell *sh, struct shell_variable *variable)
{
	const char *name = variable->name;

	if (mg_among(name, LOCAL_RANKS " " BOUND_DEVICES))
		return MG_LOCAL_RANK_TEXT;
	if (mg_among(name, LEFT_BY_STATEMENT))
		return mg_sh_unknown(sh, 0, NULL);
	if (mg_equal(name, "PWD"))
		return mg_sh_folder(sh, NULL);
	/* Every task has the same, and its value chooses no program. */
	if (mg_equal(name, "SLURM_CPUS_PER_TASK") && !sh->in_condition)
		return "1";
	if (mg_among(name, SET_IN_TASK " " SET_BY_SHELL) && !mg_among(name, SET_IN_JOB))
		return MG_UNKNOWN_TEXT;
	list_as_read(sh, variable);
	return !variable->value && mg_among(name, SET_IN_JOB) ? MG_UNKNOWN_TEXT : variable->value;
}

const char *mg_sh_get(struct shell *sh, const char *name)
{
	struct shell_variable *variable = find(sh, name);
	const char *value;

	if (mg_among(name, RANKS " $"))
		mg_sh_stop(sh, MG_STOP_RANK);
	if (!variable)
		return NULL;
	value = variable->assigned ? variable->value : inherited_value(sh, variable);
	if (!value || !mg_sh_spend(sh, strlen(value)))
		return NULL;
	sh->local_reads += is_local(value);
	return value;
}

static bool holds_any(const char *name, const char *const *parts)
{
	for (; *parts; parts++)
		if (strcasestr(name, *parts))
			return true;
	return false;
}

static void check_export(struct shell *sh, const struct shell_variable *variable)
{
	const char *name = variable->name;

	if (!variable->exported || !variable->assigned || is_known(variable->value) ||
	    mg_among(name, RUNTIME_SETTINGS))
		return;
	if (holds_any(name, MG_WORDS("INPUT", "SEED", "CASE")))
		mg_sh_stop(sh, is_local(variable->value) ? MG_STOP_RANK : MG_STOP_UNKNOWN_VALUE);
	if (!is_local(variable->value) || holds_any(name, BINDING_WORDS))
		return;
	if (holds_any(name, INPUT_WORDS) || strpbrk(variable->value, "/."))
		mg_sh_stop(sh, MG_STOP_RANK);
}

/* The value after an assignment that may not have run. */
static const char *either_value(struct shell *sh, const char *name, const char *value)
{
	size_t local_reads = sh->local_reads;
	const char *old = mg_or(mg_sh_get(sh, name), "");
	const char *unknown;

	sh->local_reads += sh->when == BY_LOCAL_RANK || is_local(value);
	unknown = mg_sh_unknown(sh, local_reads, strpbrk(old, "/.") ? old : value);
	if (mg_ends(name, "PATH") && mg_is_set(value) && strstr(value, old))
		return mg_format(sh->pool, "%s:%s", value, unknown);
	return unknown;
}

void mg_sh_set(struct shell *sh, const char *name, const char *value)
{
	struct shell_variable *variable;

	if (mg_equal(name, "IFS"))
		mg_sh_stop(sh, MG_STOP_SYNTAX);
	if (sh->when == NEVER)
		return;
	if (sh->when != ALWAYS)
		value = either_value(sh, name, value);
	if (!(variable = find(sh, name)))
		return;
	variable->value = value;
	variable->assigned = true;
	if (!value) {
		variable->exported = false;
		variable->export_known = true;
	}
	check_export(sh, variable);
}

void mg_sh_export(struct shell *sh, const char *name)
{
	struct shell_variable *variable = find(sh, name);

	if (!variable || sh->when == NEVER)
		return;
	if (sh->when != ALWAYS && variable->assigned && !variable->exported &&
	    is_known(variable->value))
		variable->value = either_value(sh, name, variable->value);
	variable->exported = variable->export_known = true;
	if (variable->value && mg_sh_spend(sh, strlen(variable->value)))
		check_export(sh, variable);
}

void mg_sh_write_exports(struct shell *sh)
{
	for (size_t i = 0; i < sh->variables.count; i++) {
		struct shell_variable *variable = &sh->variables.items[i];

		if (!variable->assigned)
			continue;
		/* A plain assignment is exported if the environment had the name. */
		if (!variable->export_known)
			list_as_read(sh, variable);
		mg_env_set(sh->env, variable->name, variable->exported ? variable->value : NULL,
			   NULL);
	}
}

void mg_sh_read_names(struct shell *sh, const char *expression)
{
	while (*expression && sh->result.stop == MG_FOLLOWED) {
		size_t length = mg_sh_name_length(expression);
		const char *value = "";

		if (length > 0)
			value = mg_or(mg_sh_get(sh, mg_strndup(sh->pool, expression, length)), "");
		/* The shell takes a value for an expression in its turn. */
		if (mg_sh_name_length(value) > 0 || strpbrk(value, "+-*/%( ")) {
			mg_sh_enter(sh);
			mg_sh_read_names(sh, value);
			sh->depth--;
		}
		expression += length > 0 ? length : 1;
	}
}

void mg_sh_mark_argument(struct shell *sh, size_t number)
{
	if (number > sh->count)
		number = sh->count + 1;
	if (number > sh->result.arguments_read)
		sh->result.arguments_read = number;
}
