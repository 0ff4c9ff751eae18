// SPDX-License-Identifier: GPL-2.0-or-later
/* Hosts outside Slurm: reading their names, and waiting until they answer. */
#ifndef MPIGUARD_HOSTS_H
#define MPIGUARD_HOSTS_H

#include "mpiguard/commands.h"
#include "mpiguard/finding.h"
#include "mpiguard/gate.h"
#include "mpiguard/groups.h"

enum mg_host_state {
	MG_HOST_SILENT, /* no lookup has returned */
	MG_HOST_READY,
	MG_HOST_UNKNOWN,       /* the resolver says that there is no such name */
	MG_HOST_LOOKUP_FAILED, /* `error` is from getaddrinfo() */
	MG_HOST_CLOSED	       /* `error` is an errno from connecting */
};

struct mg_host {
	const char *name;
	const char *user; /* NULL unless it was written user@host */
	enum mg_host_state state;
	int error;
	bool is_local; /* it resolves to an address of this machine */
};

/* wait.c */

struct mg_wait {
	double deadline;
	int port;  /* 0 only resolves */
	bool once; /* do not try a host again */
	void (*progress)(size_t ready, size_t count, double seconds_left); /* may be NULL */
};

/*
 * Tries the hosts side by side until all are ready or the deadline, and returns how many are.
 * A lookup cannot be interrupted, so threads may outlast the call. They keep nothing of the
 * caller's.
 */
size_t mg_hosts_wait(struct mg_host *hosts, size_t count, const struct mg_wait *how);
/* Why a host is not ready. */
const char *mg_host_problem(struct mg_pool *pool, const struct mg_host *host, int port);
/* Adds one error for each reason that hosts are not ready. */
void mg_hosts_judge(struct mg_findings *findings, const struct mg_host *hosts, size_t count,
		    int port);

/* hostfile.c */

#define MG_HOSTFILE_LIMIT ((size_t)16 << 20)

/* Distinct hosts, in order. Start one with mg_hosts_new(). */
struct mg_hosts {
	struct mg_host *items;
	size_t count;
	size_t capacity;
	struct mg_groups seen;
	struct mg_findings *findings;	    /* receives what is wrong with the input */
	const struct mg_launcher *launcher; /* which will read the same input; may be NULL */
	long slots;			    /* in all, counting 1 for an entry that gives none */
	bool slots_implied;		    /* some entry gave none */
};

struct mg_hosts mg_hosts_new(struct mg_findings *findings, const struct mg_launcher *launcher);
/* Adds the hosts of a command-line list such as "a:2,b". */
void mg_hosts_add_list(struct mg_hosts *hosts, const char *list);
/* Adds the hosts of a hostfile's text. `name` is for messages. */
void mg_hosts_add_text(struct mg_hosts *hosts, const char *name, const char *text, size_t length);
void mg_hosts_add_file(struct mg_hosts *hosts, const char *path);

/* route.c: how a launcher will reach which hosts, from its command line and environment. Pure. */

struct mg_route {
	const char *bootstrap; /* "slurm", "ssh", "rsh", "fork" or something else */
	struct mg_list shell;  /* the remote shell and the user's options for it */
	struct mg_list hosts;
	struct mg_list hostfiles;
};

struct mg_route mg_route_of(const struct mg_launcher *launcher, const struct mg_mpirun *mpirun,
			    const struct mg_env *env);
/* Is the launch certain to put a rank on every one of its hosts? */
bool mg_route_fills_hosts(const struct mg_mpirun *mpirun, const struct mg_hosts *hosts,
			  const struct mg_env *env);

/* remote.c: asking hosts for their facts over ssh. `shell` is a route's, with a full path first. */

/* Does ssh's configuration send this name elsewhere, so that it need not resolve? */
bool mg_ssh_redirects(const struct mg_list *shell, const struct mg_host *host,
		      const struct mg_env *env, double deadline);
/*
 * Fills in `nodes` for the hosts that are not local, trying again until the deadline while sshd is
 * not up or the request's callback does not resolve. Adds findings about those that give no report.
 */
void mg_ssh_probe(struct mg_hosts *hosts, const struct mg_list *shell, struct mg_request request,
		  struct mg_facts *nodes, const struct mg_env *env, double deadline);

#endif
