// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * What is known of each MPI family, as data. A new one is a file in src/mpi/ and its name in mpi.c.
 * Lists of names are separated by spaces, as mg_among() reads them. Tables end with a zeroed row.
 */
#pragma once

#include "mpiguard/base.h"

/* What one of mpirun's options or settings means to us. */
enum mg_meaning {
	MG_OPTION_OTHER,
	MG_OPTION_RANKS,
	MG_OPTION_PER_HOST,
	MG_OPTION_ADDRESS,
	MG_OPTION_PLACES,
	MG_OPTION_MAPPING, /* a policy that may be understood */
	MG_OPTION_CHANGES, /* what the ranks find or load, in a way that we do not follow */
	MG_OPTION_HIDES,   /* the program itself */
	MG_OPTION_HOSTS,
	MG_OPTION_HOSTFILE,
	MG_OPTION_DIR,
	MG_OPTION_ASSIGNS,
	MG_OPTION_BOOTSTRAP,
	MG_OPTION_AGENT,
	MG_OPTION_AGENT_ARGS,
	MG_OPTION_PREFIX,
	MG_OPTION_TMPDIR,
	MG_OPTION_PASSED,  /* a setting that the ranks get as a variable */
	MG_OPTION_SETTING, /* its first value names one of the launcher's settings */
	MG_OPTION_MEANINGS
};

struct mg_option {
	const char *names; /* any number of dashes may stand before each */
	int values;
	enum mg_meaning meaning;
};

struct mg_launcher {
	const char *name;
	const char *protocol; /* as it appears in mg_facts.rejects */
	const char *daemons;
	const char *executables;

	const char *banner; /* in what --version prints */
	const char *before_version;
	const char *versions; /* NULL for any */
	const char *version_variable;
	const char *modules; /* the usual names of its environment modules, in lower case */

	const struct mg_option *options[2];
	const struct mg_option *settings;
	const char *setting_prefixes; /* of the variables that give those settings */
	/* The variables that mean the same as an option, strongest first. */
	const char *variables[MG_OPTION_MEANINGS];
	const char *config_files;	/* ~/FILE, ./FILE, or a $VARIABLE that names one */
	const char *slots_variables;	/* how many slots a host without a count has */
	const char *rank_variable;	/* set for the ranks that are the launcher's own children */
	const char *session_variables;	/* they name its daemons' directory, if there is one */
	const char *allocator_variable; /* selects how it learns of the job's nodes */
	const char *keep_domains_variable; /* without it, the launcher cuts host names short */
	const char *ssh_names;		   /* its other names for the ssh bootstrap */
	const char *misreads;		   /* hostfile forms, by their names in hostfile.c */

	/* The option that names the host to which its daemons call back, or NULL. */
	const char *callback_option;
	bool cuts_host_list;	   /* in place, so that /proc shows other words than were typed */
	bool exports_all;	   /* the ranks get all of its environment */
	bool daemon_everywhere;	   /* on each other node of the job, even one without ranks */
	bool has_prefix;	   /* finds its daemon and libraries through a prefix, over ssh */
	bool hides_stderr;	   /* its srun's goes to /dev/null */
	bool ignores_old_settings; /* of its previous major release, so they are translated */
	bool needs_dir;		   /* fails on a node that lacks its working directory */
	bool needs_named_dir;	   /* the same, but only if an option names that */
	bool one_slot;		   /* a host without a count has one slot, in a hostfile too */
	bool hides_failures;	   /* its daemons exit with 0 together when a rank fails */
	bool outlives_daemons;	   /* waits for ever when its daemons do not start */
};

/* One way that a family is built. The first row whose conditions all hold applies. */
struct mg_build {
	const char *speaks; /* as in struct mg_facts; NULL ends the table */
	const char *rejects;
	const char *pmi_library;
	const char *pmi2_settings;
	const char *pmi2_fault;
	bool has_components; /* Open MPI's, which decide in place of `speaks` */

	const char *if_versions;
	const char *if_texts; /* all of these */
	const char *if_set;   /* NAME=VALUES: the task's variable has one of those */
	const char *if_loads;
	const char *if_imports;
	const char *unless_imports;
};

struct mg_signature {
	const char *text; /* the version follows it, where the library has both as one string */
	const char *version_symbol;
	const char *version_near; /* a string that the compiler puts near the version */
	const char *before_minor; /* what some releases write in place of the version's dot */
};

/* Kinds of names by which a family shows in a script or a program. */
enum mg_name_kind {
	MG_RANK_VARIABLES,	/* its launcher gives each task a different value */
	MG_TASK_VARIABLES,	/* its launcher sets them, so their values are not known before */
	MG_TUNING_VARIABLES,	/* they may carry the rank without making a task farm */
	MG_SINGLETON_VARIABLES, /* a script changes them to get separate runs */
	MG_INNER_INIT_CALLS,	/* its other libraries call these in place of MPI_Init */
	MG_NAME_KINDS
};

struct mg_mpi {
	const char *name;
	struct mg_signature signatures[2];
	const char *names[MG_NAME_KINDS];
	const char *choosing_variables; /* with one of these set, a task may start without a type */
	const char *inner_library;	/* holds the version where libmpi is a thin layer */
	bool polls_in_fence; /* so a rank that is blocked on PMIx wants one other rank's address */
	bool yearly;	     /* all releases with one first number work together */
	const struct mg_build *builds;
	const char *own_protocol;	/* its mpirun's, if some builds reject that */
	const char *loading_variables;	/* they decide which of its files load */
	const char *pmi_variable;	/* names the PMI library that it opens */
	const char *steering_variables; /* with one of these set, any launcher may work */
	/* Weakest first: a pattern below its prefix, one for a system's package, and the user's. */
	const char *settings_files[3];
	const char *settings_prefix; /* makes a variable of a name in those */
	const char *needs_home;	     /* the versions that do not start without HOME */
	bool own_tcp; /* it has a TCP transport apart from libfabric and UCX, on all interfaces */
	const char *debian_launcher;
	const struct mg_launcher *launchers[3];
};

extern const struct mg_mpi mg_openmpi, mg_intel_mpi, mg_cray_mpich, mg_mvapich, mg_mpich;
/* What MPICH's relatives share. */
extern const struct mg_build mg_mpich_builds[];
extern const struct mg_option mg_hydra_options[];
extern const char mg_no_shared_memory_variable[], mg_hydra_bootstrap_variables[];
/* The fixes for a build with a `pmi2_fault`, and for one that rejects its own mpirun. */
extern const char mg_pmi2_fault_fix[], mg_pmix_only_fix[];

/* These end with NULL. */
extern const struct mg_mpi *const mg_mpis[];
const struct mg_launcher *mg_launcher_at(size_t position);

/* The file names of every family's libraries. */
extern const char mg_mpi_libraries[];
/* Is this one of any family's names of that kind? */
bool mg_is_mpi_name(enum mg_name_kind kind, const char *name);
/* The name of mpi4py's module for a value of MPI4PY_MPIABI, which is in lower case. */
const char *mg_mpi4py_abi(const char *value);

/* A descriptor with nothing in it, if no family has that name. */
const struct mg_mpi *mg_mpi_named(const char *family);
/* The variables that decide which program and libraries load, and which network they use. */
const char *mg_loading_variables(struct mg_pool *pool);

/* These take a path or a name, and give NULL for anything else. */
const struct mg_launcher *mg_launcher_of_daemon(const char *path);
const struct mg_launcher *mg_launcher_of_executable(const char *path);
/* From what `mpirun --version` printed. Sets `version`, to NULL if there is none. */
const struct mg_launcher *mg_launcher_of_banner(struct mg_pool *pool, const char *banner,
						const char **version);
/* Is this what users type to start a launcher? */
bool mg_is_launcher_command(const char *path);
