// SPDX-License-Identifier: GPL-2.0-or-later
/* Nodes that sent no report, and why. */
#include "check.h"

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
	/* mpirun's own ssh waits for longer than ours, and may yet get an answer. */
	return FAULT(TEXT("cannot connect: %s", c->node->failure_text),
		     !ssh || !mg_ends(c->node->failure_text, "timed out") ||
			     c->policy->check == MG_CHECK_STRICT,
		     mg_ends(c->node->failure_text, "refused")
			     ? TEXT("start %s there, or " MORE_TIME, ssh ? "sshd" : "the service")
			     : "see that the host is up and that no firewall blocks that port, "
			       "or " MORE_TIME);
}

static struct mg_fault login_refused(const struct mg_case *c)
{
	const char *text = c->node->failure_text;
	/* sshd tells a client nothing of its reason. */
	const char *fix = "ask your administrator what sshd logged there; it refuses a login if "
			  "others can write to your home directory or ~/.ssh, if DenyUsers or "
			  "AllowUsers bars you, or if ~/.ssh/authorized_keys lacks your key";

	if (c->node->failure != MG_FAILED_NO_LOGIN)
		return HEALTHY;
	if (mg_after(text, "Host key verification"))
		fix = "check the host's key, and correct its line in ~/.ssh/known_hosts";
	else if (mg_after(text, "are too open"))
		fix = "run chmod 600 on that key, which ssh ignores until then";
	return FAULT(
		TEXT("ssh cannot log in%s: %s", c->node->unsure ? " without asking you" : "", text),
		!c->node->unsure || c->policy->check == MG_CHECK_STRICT, fix);
}

/* A late node may be healthy, and only have a slow Prolog. */
static const char *fix_for_lateness(const struct mg_case *c)
{
	if (c->launch->origin == MG_COMMAND_RUN)
		return "see whether ssh or a file system hangs there, or " MORE_TIME;
	if (c->own_host || mg_case_by_hand(c))
		return "see whether a file system hangs, or raise MPIGUARD_TIMEOUT";
	return "a slow Prolog needs only a higher MPIGUARD_TIMEOUT; if the launch hangs, have "
	       "slurmd and the file systems there looked at";
}

/* Our own failure never stops a launch, unless the site wants that. */
static struct mg_fault check_incomplete(const struct mg_case *c)
{
	const struct mg_facts *node = c->node;
	bool by_srun = mg_launch_by_srun(c->launch);
	bool untyped = c->own_host && !node->complete && c->launch->origin == MG_SRUN_TASKS &&
		       c->launch->multi_rank && c->launch->type_source == MG_TYPE_DEFAULT &&
		       mg_equal(c->launch->type, "none");
	const char *fix = node->failure == MG_FAILED_LATE ? fix_for_lateness(c) : NULL;

	if (!by_srun && node->program && node->kind == MG_PROGRAM_UNKNOWN && !node->missing &&
	    !node->truncated && c->policy->must_see_program)
		return FAULT(
			TEXT("not checked: nothing shows which MPI %s will use", mg_case_name(c)),
			false, "name the MPI program itself, or its library in MPIGUARD_LIBRARY");
	if (node->failure < (by_srun ? MG_FAILED_LATE : MG_FAILED_CANCELLED) ||
	    node->failure >= MG_FAILED_NO_SSH)
		return HEALTHY;
	return FAULT(TEXT("not checked: %s%s", node->failure_text,
			  untyped ? "; the step has no --mpi type, so the tasks will run separately"
				  : ""),
		     c->policy->check == MG_CHECK_STRICT && !c->own_host,
		     untyped ? TEXT("for one MPI job, give --mpi%s%s", fix ? "; and " : "",
				    mg_or(fix, ""))
			     : fix);
}

MG_CHECK(host_unresolved, MG_HOST_UNRESOLVED, MG_ABOUT_TASK, .needs_no_report = true);
MG_CHECK(host_unreachable, MG_HOST_UNREACHABLE, MG_ABOUT_TASK, .needs_no_report = true);
MG_CHECK(login_refused, MG_LOGIN_REFUSED, MG_ABOUT_TASK, .needs_no_report = true);
MG_CHECK(check_incomplete, MG_CHECK_INCOMPLETE, MG_ABOUT_NODE, .needs_no_report = true);
