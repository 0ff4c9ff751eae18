// SPDX-License-Identifier: GPL-2.0-or-later
/* What the supervisor has srun do, and what it asks because only a Slurm process can tell. */
#include "local.h"

#include <dirent.h>
#include <dlfcn.h>
#include <link.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>

void set_variable(const char *text)
{
	const char *name = mg_before(&plugin.pool, text, "=");
	const char *value = mg_after(text, "=");

	if (value)
		setenv(name, value, 1);
	else
		unsetenv(name);
}

/* The call follows stepmgr and the working cluster. */
static const char *step_nodes(const char *job)
{
	slurm_step_id_t id = { .job_id = (uint32_t)strtoul(job, NULL, 10),
			       .step_id = local.step,
			       .step_het_comp = NO_VAL };
	slurm_step_layout_t *layout = slurm_job_step_layout_get(&id);
	const char *nodes = mg_strdup(&plugin.pool, mg_or(layout ? layout->node_list : NULL, ""));

	if (layout)
		slurm_job_step_layout_free(layout);
	return nodes;
}

static int add_object(struct dl_phdr_info *object, size_t size, void *paths)
{
	(void)size;
	if (mg_is_set(object->dlpi_name) && !mg_ends(object->dlpi_name, "/spank_mpiguard.so"))
		mg_list_add(paths, object->dlpi_name);
	return 0;
}

/* srun has loaded the same plugins as the nodes will. This loads nothing more. */
static bool has_other_task_hooks(void)
{
	const char *const *hooks = MG_WORDS("slurm_spank_user_init", "slurm_spank_task_init",
					    "slurm_spank_task_init_privileged");
	struct mg_list paths = { .pool = &plugin.pool };
	bool found = false;

	dl_iterate_phdr(add_object, &paths);
	for (size_t i = 0; i < paths.count && !found; i++) {
		void *object = dlopen(paths.items[i], RTLD_LAZY | RTLD_NOLOAD);

		for (const char *const *hook = hooks; object && *hook; hook++)
			found |= dlsym(object, *hook) != NULL;
		if (object)
			dlclose(object);
	}
	return found;
}

/* srun accepts such a connection only as it launches the step. */
static bool has_unread_message(void)
{
	DIR *files = opendir("/proc/self/fd");
	const struct dirent *file;
	bool found = false;

	while (files && !found && (file = readdir(files))) {
		struct pollfd port = { (int)mg_number(file->d_name), POLLIN };
		int listens = 0;

		getsockopt(port.fd, SOL_SOCKET, SO_ACCEPTCONN, &listens,
			   &(socklen_t){ sizeof(int) });
		found = listens && poll(&port, 1, 0) > 0;
	}
	if (files)
		closedir(files);
	return found;
}

const char *obey(enum mg_command command, const char *value)
{
	switch (command) {
	case MG_DO_PRINT:
		say(value);
		break;
	case MG_DO_SET:
		set_variable(value);
		break;
	case MG_DO_SET_LATER:
		mg_list_add(&local.later, value);
		break;
	case MG_DO_PLACE:
		mg_settings_place(&plugin.settings, value);
		break;
	case MG_DO_ROLE:
		local.role = value;
		break;
	case MG_DO_LEAVE:
		local.leaving = true;
		break;
	case MG_DO_REFUSE:
		/*
		 * Leaving srun now would strand the step in the controller, and a signal can miss a
		 * node that is still starting. So the step is launched, and its tasks end at once.
		 */
		setenv(MG_STEP_REFUSED, mg_format(&plugin.pool, "%s.%u", value, local.step), 1);
		local.refused = true;
		break;
	case MG_DO_DROP_TYPE:
		slurm_drop_mpi_type();
		break;
	case MG_DO_END_PARENT:
		local.ends_parent = true;
		break;
	case MG_DO_ASK_NODES:
		return step_nodes(value);

	case MG_DO_ASK_PLUGINS:
		return has_other_task_hooks() ? "yes" : "";
	case MG_DO_ASK_UNREAD:
		return has_unread_message() ? "yes" : "";
	default:
		break;
	}
	return NULL;
}
