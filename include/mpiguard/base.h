// SPDX-License-Identifier: GPL-2.0-or-later
/* Memory, text, files, environments and child processes. */
#pragma once

#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/*
 * pool.c: a pool owns all the memory of one piece of work and frees it in one go.
 *
 * Running out of memory is remembered instead of being returned from every call: the string
 * functions then give "", and lists stop growing. Whoever acts on a result looks at `failed`
 * first, and does nothing if it is true.
 */

#define MG_PRINTF(text, first) __attribute__((format(printf, text, first)))
#define MG_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* A zeroed pool is empty and ready. */
struct mg_pool {
	union mg_block *blocks;
	bool failed;
};

/* Frees everything, and leaves the pool empty and ready. */
void mg_pool_clear(struct mg_pool *pool);

/* Zeroed memory, or NULL. */
void *mg_alloc(struct mg_pool *pool, size_t count, size_t size);

/* `array` if it has room for `wanted` elements, else a larger copy with a zeroed tail, or NULL. */
void *mg_grow(struct mg_pool *pool, void *array, size_t *capacity, size_t wanted, size_t size);

/* Appends to any struct with `items`, `count` and `capacity`, unless memory has run out. */
#define MG_APPEND(pool, array, ...)                                                                \
	do {                                                                                       \
		void *grown = mg_grow(pool, (array)->items, &(array)->capacity,                    \
				      (array)->count + 1, sizeof(*(array)->items));                \
		if (grown)                                                                         \
			((array)->items = grown)[(array)->count++] = __VA_ARGS__;                  \
	} while (0)

/* Runs a statement with `item` pointing at each element of such a struct in turn. */
#define MG_EACH(item, array)                                                                       \
	for (__typeof__(*(array)->items) *(item) = (array)->items;                                 \
	     (item) && (item) < (array)->items + (array)->count; (item)++)

/* These never return NULL. */
const char *mg_strdup(struct mg_pool *pool, const char *text);
const char *mg_strndup(struct mg_pool *pool, const char *text, size_t length);
const char *mg_format(struct mg_pool *pool, const char *format, ...) MG_PRINTF(2, 3);
const char *mg_vformat(struct mg_pool *pool, const char *format, va_list args) MG_PRINTF(2, 0);

/* list.c: lists of strings, and strings that grow. */

/* Start one as { .pool = pool }. It does not copy its items. */
struct mg_list {
	struct mg_pool *pool;
	const char **items;
	size_t count;
	size_t capacity;
};

void mg_list_add(struct mg_list *list, const char *item);
void mg_list_add_once(struct mg_list *list, const char *item);
/* Adds each item of an array that ends with NULL. */
void mg_list_extend(struct mg_list *list, const char *const *items);
/* The items, followed by NULL. */
const char *const *mg_items(struct mg_list list);
/* Runs a statement with `text` set to each of a list's items in turn. */
#define MG_EACH_TEXT(text, list)                                                                   \
	for (const char *const *text##_next = mg_items(list), *(text); ((text) = *text##_next++);)
bool mg_list_has(const struct mg_list *list, const char *item);
const char *mg_join(const struct mg_list *list, const char *separator);
/* The non-empty parts between any of the separator characters. */
struct mg_list mg_split(struct mg_pool *pool, const char *text, const char *separators);

/* Adds those parts to a list. */
void mg_list_split(struct mg_list *list, const char *text, const char *separators);

#define MG_WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* A growing string. Start one as { .pool = pool }. */
struct mg_buffer {
	struct mg_pool *pool;
	char *data;
	size_t length;
	size_t capacity;
};

void mg_append_bytes(struct mg_buffer *buffer, const char *bytes, size_t length);
void mg_append(struct mg_buffer *buffer, const char *format, ...) MG_PRINTF(2, 3);
const char *mg_buffer_text(const struct mg_buffer *buffer);

/* text.c: strings. Where a test takes text, NULL is allowed and matches nothing. */

static inline bool mg_is_set(const char *text)
{
	return text && *text;
}

static inline const char *mg_or(const char *text, const char *fallback)
{
	return mg_is_set(text) ? text : fallback;
}

bool mg_equal(const char *text, const char *other);
bool mg_starts(const char *text, const char *prefix);
bool mg_ends(const char *text, const char *suffix);
/* Is `word` among the space-separated `words`? One that ends in `*` there stands for a prefix. */
bool mg_among(const char *word, const char *words);

const char *mg_trim(struct mg_pool *pool, const char *text);
const char *mg_lower(struct mg_pool *pool, const char *text);
/* The part before the first of `stops`, or all of it. */
const char *mg_before(struct mg_pool *pool, const char *text, const char *stops);
/* The part after the first `mark`, or NULL. */
const char *mg_after(const char *text, const char *mark);
/* Text that is safe on a terminal: control characters and invalid UTF-8 become \xNN. */
const char *mg_printable(struct mg_pool *pool, const char *text);
/* The length of the printable UTF-8 character at `text`, or 0. */
size_t mg_printable_length(const char *text);
/* One word for a POSIX shell, quoted only if it needs to be. */
const char *mg_shell_word(struct mg_pool *pool, const char *text);

/* A decimal number of at most nine digits and nothing else, or -1. */
long mg_number(const char *text);

/* Each line of a node's report starts with this. record.h has the format. */
#define MG_REPORT_TAG "mpiguard/1 "

/* FNV-1a, continuing from `hash`. Start from 0. */
uint64_t mg_hash(uint64_t hash, const char *text);

/* groups.c: gathers members under keys, in order of first appearance and in linear time. */

struct mg_group {
	const char *key;
	const void *first; /* what came with the first member */
	struct mg_list members;
};

/* Start one as { .pool = pool }. */
struct mg_groups {
	struct mg_pool *pool;
	struct mg_group *items;
	size_t count;
	size_t capacity;
	size_t *slots; /* a hash table of positions in `items`, plus one */
	size_t slot_count;
};

const struct mg_group *mg_groups_find(const struct mg_groups *groups, const char *key);
/* Tells whether the key is new. */
bool mg_groups_add(struct mg_groups *groups, const char *key, const char *member, const void *data);

/* file.c: paths and whole files. */

const char *mg_basename(const char *path);
/* `path` if it is absolute or `dir` is NULL, else `path` inside `dir`. */
const char *mg_path_in(struct mg_pool *pool, const char *dir, const char *path);

/* These give NULL and set errno when they fail. */
const char *mg_current_dir(struct mg_pool *pool);
const char *mg_read_link(struct mg_pool *pool, const char *path);
/* A file larger than `limit` fails with EFBIG. `length` may be NULL. */
const char *mg_read_file(struct mg_pool *pool, const char *path, size_t limit, size_t *length);

/* A file in a directory of /proc or /sys, or "". */
const char *mg_proc_file(struct mg_pool *pool, const char *dir, const char *name);
/* The strings in a file such as /proc/PID/cmdline, or an empty list. */
struct mg_list mg_read_strings(struct mg_pool *pool, const char *path);
bool mg_write_all(int fd, const char *text);

/* find.c: looking for users' files, and at them. */

const char *mg_dirname(struct mg_pool *pool, const char *path);
/* Gives NULL and sets errno when it fails. */
const char *mg_realpath(struct mg_pool *pool, const char *path);
bool mg_exists(const char *path);
/* The byte-order mark that some editors put first. */
#define MG_BOM "\xef\xbb\xbf"
/* Its length if the text starts with it, or 0. */
size_t mg_bom_length(const char *text);
/* Is it a pipe or a device, which reading would use up or wait on? */
bool mg_is_stream(const char *path);
/* The matches of a glob pattern below `dir`, whose own name is taken literally. */
struct mg_list mg_glob(struct mg_pool *pool, const char *dir, const char *pattern);
/* The first executable of that name in a PATH value, or NULL. A name with a slash is a path. */
const char *mg_which(struct mg_pool *pool, const char *name, const char *search_path);
/* Finds a command as slurmstepd does, in PATH and then in the current directory. Or NULL. */
const char *mg_find_program(struct mg_pool *pool, const char *name, const char *search_path);
/* This program's own file. */
const char *mg_own_path(struct mg_pool *pool);

/* hostlist.c: node names as Slurm writes them, such as n[1,3-6], and other names of things. */

/* The number of a job or a user, which may have ten digits, or -1. */
int64_t mg_id(const char *text);

/* The most names that a range, a hostfile or a command line may hold. */
#define MG_HOST_LIMIT 200000

/* The names in order, or none if the text is not understood or holds too many. */
struct mg_list mg_hostlist_expand(struct mg_pool *pool, const char *text);
/* This machine's name up to the first dot. */
const char *mg_short_host_name(struct mg_pool *pool);
/* The names as ranges, sorted and without repeats. */
const char *mg_hostlist_fold(struct mg_pool *pool, const struct mg_list *names);
/* Is the IPv4 address in a subnet such as 10.0.0.0/8? */
bool mg_in_subnet(struct mg_pool *pool, const char *address, const char *subnet);

/*
 * env.c: an environment as a value. It is a copy, of the process's, a task's or a test's array,
 * that remembers what was changed and why. The caller applies the changes.
 */

struct mg_variable {
	const char *name;
	const char *value;  /* NULL when unset */
	const char *before; /* the value at the last mg_env_settle() */
	const char *reason; /* NULL for mpiguard's own bookkeeping, which is not explained */
};

struct mg_env {
	struct mg_pool *pool;
	struct mg_variable *items;
	size_t count;
	size_t capacity;
	struct mg_list remarks; /* what was left alone on purpose, for --mpi-explain */
};

/* `entries` is an array of NAME=VALUE that ends with NULL, or is NULL. */
struct mg_env mg_env_from(struct mg_pool *pool, const char *const *entries);
struct mg_env mg_env_of_process(struct mg_pool *pool);
struct mg_env mg_env_copy(const struct mg_env *env);
const char *const *mg_env_array(const struct mg_env *env);

const char *mg_env_get(const struct mg_env *env, const char *name);
/* The first value that is not empty among the space-separated `names`, or NULL. */
const char *mg_env_first(const struct mg_env *env, const char *names);
/* A NULL value unsets. */
void mg_env_set(struct mg_env *env, const char *name, const char *value, const char *reason);
/* The names that are set and among `patterns`, as mg_among() reads them. */
struct mg_list mg_env_names(const struct mg_env *env, const char *patterns);
void mg_env_drop(struct mg_env *env, const char *patterns, const char *reason);

/* Sets a variable, and records beside it that the value is mpiguard's rather than the user's. */
void mg_env_make(struct mg_env *env, const char *name, const char *value, const char *reason);
/* Unsets what mg_env_make() set among `patterns`, unless someone has changed it since. */
void mg_env_retract(struct mg_env *env, const char *patterns);

bool mg_variable_changed(const struct mg_variable *variable);
/* Takes the present values as the starting point for further changes. */
void mg_env_settle(struct mg_env *env);
/* Makes the changes in this process's environment. */
void mg_env_write(const struct mg_env *env);

/* process.c */

/* A shell's statuses for a command that it cannot run. */
#define MG_CANNOT_EXECUTE 126
#define MG_NOT_FOUND 127
#define MG_CHILD_FILES 4

/* Seconds on a clock that never steps. Deadlines are points on it. */
double mg_now(void);
void mg_close_from(int first);
/*
 * For a new child: becomes the program at argv[0], in a session of its own, where Ctrl-C does not
 * reach it, with no signal blocked. Its only descriptors are `files`, in which -1 stands for
 * /dev/null.
 */
_Noreturn void mg_become(const char *const *argv, const char *const *envp,
			 const int files[MG_CHILD_FILES]);
/* A few words on how a program failed, from its status as waitpid() gives it. */
const char *mg_status_text(struct mg_pool *pool, const char *name, int status);

/* child.c: runs programs under a deadline, with no shell or terminal, and keeps their output. */

/* A child that writes more than this is given up at once. */
#define MG_OUTPUT_LIMIT ((size_t)128 << 20)

enum mg_child_end {
	MG_CHILD_FAILED, /* it could not be started, or `status` says how it failed */
	MG_CHILD_OK,
	MG_CHILD_LATE,	  /* still running at the deadline */
	MG_CHILD_FLOODED, /* wrote more than MG_OUTPUT_LIMIT */
};

struct mg_child {
	const char *const *argv; /* argv[0] is a path */
	const char *const *envp;
	int input;	   /* a descriptor for its standard input, or 0 for none */
	bool drops_output; /* so that what it leaves in the background is not waited for */
	/*
	 * A late child is left alone unless this is set. Killing a step whose task is stuck on a
	 * file system would drain its node.
	 */
	bool kill_if_late;
	/* Once a signal handler sets this, it is as if the deadline had come. May be NULL. */
	const volatile sig_atomic_t *cancelled;
	/* Once this text has come `end_marker_count` times, the child is left to end by itself. */
	const char *end_marker;
	size_t end_marker_count;

	enum mg_child_end end;
	int status;		 /* as from waitpid() */
	struct mg_buffer output; /* stdout and stderr together */

	pid_t pid;
	int fd;
	size_t searched; /* how much of the output has been searched for `end_marker` */
};

/* Runs the children side by side, a few dozen at a time, until all have ended or the deadline. */
void mg_children_run(struct mg_pool *pool, struct mg_child *children, size_t count,
		     double deadline);
/* Reaps the children that were left to end by themselves, as far as they have. */
void mg_children_reap(void);
/* Runs one child, and tells whether it exited with 0. */
bool mg_child_run(struct mg_pool *pool, struct mg_child *child, double deadline);
/* What a short query prints, or why it printed nothing. It is killed at the deadline. */
const char *mg_child_ask(const char *const *argv, const struct mg_env *env, double deadline);
/* A few words on why a child did not end well, for a message. */
const char *mg_child_failure(struct mg_pool *pool, const struct mg_child *child);
