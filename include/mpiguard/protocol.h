// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * All that mpiguard's processes tell each other: the internal variables, and the wire format.
 *
 * A record is a list of keys and values, with %XX for awkward bytes. A request travels as the
 * helper's arguments, KEY=VALUE. An answer travels as lines, "mpiguard/1 POSITION KEY VALUE".
 * Readers skip the keys of other versions.
 */
#pragma once

#include "mpiguard/decision.h"
#include "mpiguard/facts.h"

/* Slurm's variables that may lead a script to its program, and that the gate's step would lack. */
#define MG_JOB_VARIABLES "SLURM_SUBMIT_DIR SLURM_ARRAY_*"
/* How a job's comment starts, if it is ours. */
#define MG_COMMENT_MARK "mpiguard: "

/* What `mpiguard probe` is to look at. Anything may be absent. */
struct mg_request {
	const char *type;	  /* the step's --mpi type */
	int choosing;		  /* the type may still change */
	int guess;		  /* take an installed mpi4py for evidence */
	int read_config;	  /* srun cannot tell the plugins' folder and the default type */
	int planning;		  /* a program without MPI needs no more than that answer */
	const char *plugin_dir;	  /* Slurm's PluginDir */
	const char *library_path; /* LD_LIBRARY_PATH of the process that loads Slurm's plugins */
	const char *library;	  /* --mpi-library */
	const char *folder;
	int brief;    /* one task: search for no library unless the program starts MPI */
	int no_pmi2;  /* leave it out of Slurm's types */
	int multiple; /* ":" separates programs in the words */
	int only;     /* the one of those that this node gets, from 1; 0 if that is not known */
	const char *task_prolog;
	const char *image;
	const char *mounts;
	const char *callback;
	const char *timeout;
	const char *prefix; /* Open MPI's, which goes before the search paths over ssh */
	int deep;	    /* make a PMIx handshake */
	const char *node;   /* the name to report under */
	int in_step;	    /* the helper is a task, and reports under its number */
	int symbols;	    /* also look for those that nothing defines */
	const char *spool;  /* SlurmdSpoolDir */
	const char *tmp_fs;
	const char *slurm_conf; /* its path */
	const char *needed_folder;
	const char *session_variables; /* that name the launcher's temporary folder */
	const char *ring;	       /* a range of nodes, each of which tries the next */
	const char *contact;	       /* mpirun's addresses or name, separated by commas */
	const char *contact_ports;     /* beside its own, and held by srun; likewise */
	const char *job;	       /* in place of all else: look at this job's processes */
	struct mg_list daemons;
	struct mg_list assignments;
	struct mg_list words;
};

enum mg_field_kind {
	MG_FIELD_TEXT,
	MG_FIELD_NUMBER,
	MG_FIELD_CHOICE,
	MG_FIELD_BOOLEAN,
	MG_FIELD_LIST /* only in a request */
};

struct mg_field {
	const char *key; /* NULL ends a table */
	size_t offset;
	enum mg_field_kind kind;
	const char *const *choices;
	const char *separators; /* for text that JSON shows as a list */
	bool internal;		/* left out of JSON */
};

extern const struct mg_field mg_facts_fields[];
extern const struct mg_field mg_finding_fields[];
extern const struct mg_field mg_death_fields[];

/* A field's value as text, or NULL. */
const char *mg_field_text(struct mg_pool *pool, const struct mg_field *field, const void *record);

struct mg_request mg_request_new(struct mg_pool *pool);
/* "probe" and its arguments. Neither srun nor a remote shell can misread any of them. */
struct mg_list mg_request_write(const struct mg_request *request);
struct mg_request mg_request_read(struct mg_pool *pool, const char *const *words);

/* How a node's report ends. */
#define MG_REPORT_END " complete true\n"
/* A record with a longer value counts as damaged. */
#define MG_VALUE_LIMIT 16000

const char *mg_record_write(struct mg_pool *pool, const struct mg_field *fields, const void *record,
			    size_t position);
/*
 * Reads interleaved records into `count` zeroed ones of `size` bytes, and leaves damaged ones
 * zeroed. Returns the first line that belongs to no record, which is often an error, or NULL.
 */
const char *mg_records_read(struct mg_pool *pool, const struct mg_field *fields, const char *text,
			    void *records, size_t size, size_t count);
/* The same for nodes' reports. One that did not arrive whole is zeroed. */
const char *mg_reports_read(struct mg_pool *pool, const char *text, struct mg_facts *nodes,
			    size_t count);
