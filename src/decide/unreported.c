// SPDX-License-Identifier: GPL-2.0-or-later
/* Nodes that sent no report, and why. */
#include "rules.h"

#define MORE_TIME "allow more time with --timeout"

static struct mg_fault host_unresolved(const struct mg_case *c)
{
	if (c->node->failure != MG_FAILED_NO_ADDRESS)
		return HEALTHY;
	return FAULT(TEXT("does not resolve: %s", c->node->failure_text), true,
		     "correct the name, add it to DNS or /etc/hosts, or " MORE_TIME);
}

static struct mg_fault host_unreachable(const struct mg_case *c)
{
	bool ssh = c->node->failure == MG_FAILED_NO_SSH;

	if (!ssh && c->node->failure != MG_FAILED_NO_CONNECTION)
		return HEALTHY;
	return FAULT(TEXT("cannot connect: %s", c->node->failure_text), true,
		     TEXT("start %s there, or " MORE_TIME, ssh ? "sshd" : "the service"));
}

static struct mg_fault login_refused(const struct mg_case *c)
{
	if (c->node->failure != MG_FAILED_NO_LOGIN)
		return HEALTHY;
	return FAULT(TEXT("ssh cannot log in: %s", c->node->failure_text), true,
		     mg_after(c->node->failure_text, "host key")
			     ? "check the host's key, and correct its line in ~/.ssh/known_hosts"
			     : "add your public key to ~/.ssh/authorized_keys there");
}

/* Our own failure never stops a launch, unless the site wants that. */
static struct mg_fault check_incomplete(const struct mg_case *c)
{
	const struct mg_facts *node = c->node;
	bool by_srun = mg_launch_by_srun(c->launch);

	if (!by_srun && node->program && node->kind == MG_PROGRAM_UNKNOWN && !node->missing &&
	    !node->truncated && c->policy->must_see_program)
		return FAULT(
			TEXT("not checked: nothing shows which MPI %s will use", mg_case_name(c)),
			false, "name the MPI program itself, or its library in MPIGUARD_LIBRARY");
	if (node->failure < (by_srun ? MG_FAILED_LATE : MG_FAILED_CANCELLED) ||
	    node->failure >= MG_FAILED_NO_SSH)
		return HEALTHY;
	return FAULT(TEXT("not checked: %s", node->failure_text),
		     c->policy->check == MG_CHECK_STRICT && !c->own_host,
		     node->failure != MG_FAILED_LATE ? NULL
		     : c->own_host || mg_case_by_hand(c)
			     ? "see whether a file system hangs, or raise MPIGUARD_TIMEOUT"
			     : TEXT("if the launch hangs, have slurmd and the file systems there "
				    "looked at, and submit with --exclude=%s",
				    c->range));
}

const struct mg_rule mg_no_report_rules[] = {
	{ MG_HOST_UNRESOLVED, host_unresolved },
	{ MG_HOST_UNREACHABLE, host_unreachable },
	{ MG_LOGIN_REFUSED, login_refused },
	{ MG_CHECK_INCOMPLETE, check_incomplete, .outside_task = true },
	{ 0 },
};
