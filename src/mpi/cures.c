// SPDX-License-Identifier: GPL-2.0-or-later
/* What to change when the canary fails. None is offered to the user until the canary has passed. */
#include "mpiguard/canary.h"
#include "mpiguard/probe.h"

const char mg_network_settings[] =
	"OMPI_MCA_btl* OMPI_MCA_pml* OMPI_MCA_mtl* OMPI_MCA_osc OMPI_MCA_coll PMIX_MCA_* UCX_TLS "
	"UCX_NET_DEVICES FI_PROVIDER  FI_TCP_IFACE FI_SOCKETS_IFACE FI_VERBS_IFACE I_MPI_FABRICS "
	"I_MPI_OFI_* I_MPI_PMI_LIBRARY MPIR_CVAR_CH4_NETMOD MPIR_CVAR_OFI_USE_PROVIDER";

/* Drops each setting whose value the MPI has quoted, or else each of the others. */
static void drop_settings(struct mg_cures *cures, const struct mg_canary *canary, bool quoted)
{
	struct mg_pool *pool = canary->pool;
	const char *settings = NULL;
	const char *output = NULL;

	MG_EACH (rank, canary) {
		settings = mg_or(settings, rank->settings);
		output = mg_or(output, rank->output);
	}
	MG_EACH_TEXT (setting, mg_split(pool, settings, "\n")) {
		const char *name = mg_before(pool, setting, "=");

		if (quoted == (mg_after(output, mg_or(mg_after(setting, "="), name)) != NULL))
			MG_APPEND(pool, cures,
				  (struct mg_cure){ mg_format(pool, "unset %s", name),
						    mg_split(pool, name, "") });
	}
}

static struct mg_cure use_interface(struct mg_pool *pool, const struct mg_facts *program,
				    const char *interface)
{
	bool own_tcp = mg_mpi_named(program->family)->own_tcp;
	struct mg_cure cure = { .edits.pool = pool };
	struct mg_list words = { .pool = pool };

	if (own_tcp || program->libfabric || !program->libucp)
		mg_list_add(&cure.edits,
			    mg_format(pool, "%s=%s", own_tcp ? mg_include_variable : "FI_TCP_IFACE",
				      interface));
	if (!own_tcp && program->libucp)
		mg_list_add(&cure.edits, mg_format(pool, "UCX_NET_DEVICES=%s", interface));
	MG_EACH_TEXT (edit, cure.edits)
		mg_list_add(&words, mg_shell_word(pool, edit));
	cure.advice = mg_format(pool, "export %s%s%s", mg_join(&words, " "),
				own_tcp ? ", without " : "", own_tcp ? mg_exclude_variable : "");
	/* Open MPI rejects the two lists together. */
	if (own_tcp)
		mg_list_add(&cure.edits, mg_exclude_variable);
	return cure;
}

/* Where there is a choice: each interface on which every node has an address of its own. */
static void use_interfaces(struct mg_cures *cures, const struct mg_canary *canary,
			   const struct mg_facts *program)
{
	struct mg_groups addresses = { .pool = canary->pool };
	struct mg_groups interfaces = { .pool = canary->pool };

	MG_EACH (rank, canary)
		MG_EACH_TEXT (entry, mg_split(canary->pool, rank->addresses, " "))
			if (mg_groups_add(&addresses, entry, "", NULL))
				mg_groups_add(&interfaces, mg_before(canary->pool, entry, "="), "",
					      NULL);
	MG_EACH (interface, &interfaces)
		if (interfaces.count > 1 && interface->members.count >= canary->count)
			MG_APPEND(canary->pool, cures,
				  use_interface(canary->pool, program, interface->key));
}

/* A test of fewer than two nodes would show nothing of the network. */
static void leave_out(struct mg_cures *cures, const struct mg_canary *canary, struct mg_list nodes)
{
	const char *range = mg_hostlist_fold(canary->pool, &nodes);

	if (nodes.count > 0 && nodes.count + 2 <= canary->count)
		MG_APPEND(canary->pool, cures,
			  (struct mg_cure){ mg_format(canary->pool, "submit with --exclude=%s",
						      mg_shell_word(canary->pool, range)),
					    .without = nodes });
}

struct mg_cures mg_likely_cures(const struct mg_canary *canary, const struct mg_canary_fault *fault,
				const struct mg_facts *program)
{
	struct mg_cures cures = { 0 };

	if (fault->stage >= MG_STAGE_INIT) {
		drop_settings(&cures, canary, true);
		use_interfaces(&cures, canary, program);
	}
	if (fault->links.count == 0)
		leave_out(&cures, canary, fault->nodes);
	/* Either end of a link may be at fault. */
	for (size_t end = 2; fault->links.count > 0 && end-- > 0;)
		leave_out(&cures, canary, mg_split(canary->pool, fault->nodes.items[end], ""));
	if (fault->stage >= MG_STAGE_INIT)
		drop_settings(&cures, canary, false);
	return cures;
}
