// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/edits.h"
#include "mpiguard/file.h"
#include "mpiguard/step.h"

#define TYPE "SLURM_MPI_TYPE"
#define STEERING "SLURM_EXTERNAL_LAUNCHER SLURM_EXPORT_ENV SRUN_EXPORT_ENV"

static void recognise_daemon(struct mg_step *step)
{
	const struct mg_launcher *parent = mg_launcher_of_executable(step->context.parent);

	/* Open MPI's mpirun is also the parent of its local ranks, and a rank may be an srun. */
	step->parent_is_launcher = parent && !mg_env_get(&step->env, "OMPI_COMM_WORLD_RANK");
	if (step->srun.command)
		step->launcher = mg_launcher_of_daemon(step->srun.command[0]);
	if (step->launcher)
		step->parent_is_launcher = parent && parent->style == step->launcher->style;
	else if (step->parent_is_launcher)
		step->launcher = parent;
}

static void steer_daemon(struct mg_step *step, struct mg_env *steering)
{
	struct mg_list exports = mg_env_names(steering, "SLURM_EXPORT_ENV SRUN_EXPORT_ENV");
	struct mg_pool *pool = steering->pool;

	if (step->context.has_external_launcher && !mg_env_get(steering, "SLURM_EXTERNAL_LAUNCHER"))
		mg_env_set(steering, "SLURM_EXTERNAL_LAUNCHER", "1",
			   "this step starts the MPI's daemons, which share the job's resources");
	for (size_t i = 0; i < exports.count; i++) {
		const char *list = mg_or(mg_env_get(steering, exports.items[i]), "ALL");
		const char *first = mg_lower(pool, mg_before(pool, list, ","));

		if (!mg_equal(first, "all"))
			mg_env_set(steering, exports.items[i],
				   mg_among(first, "none nil") ? "ALL"
							       : mg_format(pool, "ALL,%s", list),
				   "the MPI's daemons need the environment that mpirun has");
	}
	if (mg_settings_active(&step->settings))
		step->srun.export = mg_srun_read(pool, step->context.argv, steering).export;
}

struct mg_child mg_step_local_probe(const struct mg_step *step, struct mg_request request)
{
	struct mg_env exported = mg_srun_exported(&step->env, step->srun.export);
	struct mg_list argv;

	request.plugin_dir = step->context.plugin_dir;
	request.library_path = mg_or(mg_env_get(&step->env, "LD_LIBRARY_PATH"), "");
	argv = mg_request_command(&request, step->context.helper);
	return (struct mg_child){ .argv = mg_list_array(&argv),
				  .envp = mg_env_array(&exported),
				  .last_word = MG_REPORT_END,
				  .last_word_count = 1 };
}

static void look_at_program(struct mg_step *step, bool choosing)
{
	struct mg_pool *pool = step->env.pool;
	struct mg_request request = mg_request_new(pool);
	struct mg_child probe;
	const char *failure;

	request.type = step->type;
	request.choosing = choosing ? "yes" : "no";
	request.folder = step->srun.chdir;
	request.library = mg_or(step->settings.value[MG_LIBRARY], NULL);
	if (!step->srun.hidden)
		mg_request_set_command(&request, step->srun.command, NULL);
	probe = mg_step_local_probe(step, request);
	mg_child_run(pool, &probe, mg_now() + mg_settings_timeout(&step->settings));
	failure = mg_child_reports(pool, &probe, &step->here, 1);
	if (failure)
		mg_judge_silence(&step->findings, &(struct mg_list){ 0 }, NULL, 0, failure);
}

static void choose(struct mg_step *step, struct mg_env *steering)
{
	struct mg_pool *pool = steering->pool;
	const char *type = mg_choose_type(pool, &step->here, step->type, step->pmi_library);

	if (!type || mg_equal(type, step->type))
		return;
	mg_env_set(steering, TYPE, type,
		   mg_format(pool, "%s uses %s, which does not speak %s", step->here.program,
			     mg_facts_mpi(pool, &step->here), step->type));
	step->type = type;
	step->type_chosen = true;
}

static void plan_tasks(struct mg_step *step, struct mg_env *steering)
{
	bool pmix = mg_starts(step->type, "pmix");
	bool automatic = mg_setting_is(&step->settings, MG_PMI, "auto");
	bool choosing = automatic && step->srun.several && !step->type_named;
	bool separate = !choosing && mg_equal(mg_type_family(step->type), "none");
	struct mg_env task;

	if (!step->srun.command || step->srun.foreign || step->srun.special || separate ||
	    (!pmix && (!step->srun.several || step->srun.hidden)) ||
	    (!automatic && mg_setting_is(&step->settings, MG_CHECK, "off")))
		return;
	task = mg_srun_exported(&step->env, step->srun.export);
	mg_unwrap(step->srun.command, &task);
	step->pmi_library = mg_env_get(&task, "I_MPI_PMI_LIBRARY");
	look_at_program(step, choosing);
	if (choosing)
		choose(step, steering);
}

static void read_flags(struct mg_step *step)
{
	mg_settings_read_variables(&step->settings, &step->env);
	for (enum mg_setting which = 0; which < MG_SETTING_COUNT; which++)
		if (step->srun.flags[which])
			mg_settings_offer(&step->settings, which, MG_FROM_FLAG,
					  step->srun.flags[which]);
	if (mg_is_set(step->settings.value[MG_LIBRARY]))
		step->settings.value[MG_LIBRARY] =
			mg_path_in(step->env.pool, mg_current_folder(step->env.pool),
				   step->settings.value[MG_LIBRARY]);
}

void mg_step_plan(struct mg_step *step, const struct mg_context *context,
		  const struct mg_settings *settings, struct mg_env *steering)
{
	struct mg_pool *pool = steering->pool;
	const char *variable;

	*step = (struct mg_step){ .context = *context,
				  .settings = *settings,
				  .env = mg_env_copy(steering),
				  .srun = mg_srun_read(pool, context->argv, steering),
				  .findings.pool = pool };
	step->settings.user_errors = (struct mg_list){ .pool = pool };
	read_flags(step);
	recognise_daemon(step);
	mg_env_retract(steering, MG_MADE_FOR_ONE_STEP);
	variable = mg_env_get(steering, TYPE);
	step->type = mg_or(step->srun.mpi, mg_or(variable, mg_or(context->default_type, "none")));
	step->type_named = step->srun.mpi || (variable && !mg_is_inherited(steering, TYPE));
	mg_env_retract(&step->env, MG_MADE_FOR_ONE_STEP);
	if (step->launcher)
		steer_daemon(step, steering);
	else if (mg_setting_is(&step->settings, MG_DISABLE, "0"))
		plan_tasks(step, steering);
}

void mg_step_send(const struct mg_step *step, struct mg_env *env)
{
	struct mg_list steered = mg_split(env->pool, STEERING, " ");
	const struct mg_facts *here = &step->here;

	for (size_t i = 0; step->launcher && i < steered.count; i++)
		mg_env_set(env, steered.items[i], mg_env_get(&step->env, steered.items[i]), NULL);
	if (step->launcher)
		mg_env_set(env, MG_STEP_ROLE, "daemon", NULL);
	if (step->type_chosen && mg_settings_active(&step->settings))
		mg_env_set(env, MG_STEP_TYPE, step->type, NULL);
	if (!mg_setting_is(&step->settings, MG_PMI, "auto"))
		return;
	if (mg_equal(step->type, "pmi2"))
		mg_env_set(env, MG_STEP_PMI_LIBRARY, here->pmi_library, NULL);
	if (mg_starts(step->type, "pmix")) {
		mg_env_set(env, MG_STEP_PSEC, here->client_psec, NULL);
		mg_env_set(env, MG_STEP_GDS, here->client_gds, NULL);
	}
}
