// SPDX-License-Identifier: GPL-2.0-or-later
/* One rank of the canary. It knows each family's binary interface, and so needs no MPI headers. */
#include "mpiguard/canary.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#define SMALL_BYTES 8
#define LARGE_BYTES (1 << 20)
/* The fastest of several messages counts, because a busy node delays some of them. */
#define MOST_REPEATS 20
#define TIMING_SECONDS 0.3
#define STATUS_WORDS 16

#define FIELD(...) MG_FIELD(struct mg_canary_rank, __VA_ARGS__)

const struct mg_field mg_canary_fields[] = { MG_CANARY_RANK(FIELD){ 0 } };

/* A handle is a pointer or an int. Either is passed in one register. */
struct ring {
	struct mg_pool *pool;
	const struct mg_request *request;
	int (*init)(int *, char ***);
	int (*size)(uintptr_t, int *);
	int (*send)(const void *, int, uintptr_t, int, int, uintptr_t);
	int (*receive)(void *, int, uintptr_t, int, int, uintptr_t, void *);
	int (*finalize)(void);
	uintptr_t world, byte;
	char *message;
};

static const char *last_words;

void mg_canary_report(struct mg_pool *pool, int rank, struct mg_canary_rank news)
{
	mg_write_all(STDOUT_FILENO, mg_record_write(pool, mg_canary_fields, &news, (size_t)rank));
}

static void give_up(int number)
{
	(void)number;
	mg_write_all(STDOUT_FILENO, last_words);
	_exit(0);
}

static void begin(const struct ring *ring, enum mg_stage stage)
{
	long micros = (long)(mg_parse_seconds(mg_or(ring->request->timeout, "1")) * 1e6);

	mg_canary_report(ring->pool, ring->request->rank,
			 (struct mg_canary_rank){ .stage = (int)stage });
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = give_up }, NULL);
	setitimer(ITIMER_REAL,
		  &(struct itimerval){ .it_value = { micros / 1000000, micros % 1000000 } }, NULL);
}

/* Open MPI's handles are addresses. The standard interface and MPICH's family have constants. */
static bool load(struct ring *ring, const char *path)
{
	void *library = dlopen(path, RTLD_LAZY | RTLD_GLOBAL);
	bool standard = mg_starts(mg_basename(path), "libmpi_abi");

	if (!library)
		return false;
	*(void **)&ring->init = dlsym(library, "MPI_Init");
	*(void **)&ring->size = dlsym(library, "MPI_Comm_size");
	*(void **)&ring->send = dlsym(library, "MPI_Send");
	*(void **)&ring->receive = dlsym(library, "MPI_Recv");
	*(void **)&ring->finalize = dlsym(library, "MPI_Finalize");
	ring->world = (uintptr_t)dlsym(library, "ompi_mpi_comm_world");
	ring->byte = (uintptr_t)dlsym(library, "ompi_mpi_byte");
	if (standard || !ring->world) {
		ring->world = standard ? 0x101 : 0x44000000;
		ring->byte = standard ? 0x247 : 0x4c00010d;
	}
	return ring->init && ring->size && ring->send && ring->receive && ring->finalize;
}

/* These need no result: an error in an MPI call aborts the job. */
static void send_to(const struct ring *ring, int rank, int bytes)
{
	ring->send(ring->message, bytes, ring->byte, rank, 0, ring->world);
}

static void receive_from(const struct ring *ring, int rank, int bytes)
{
	long status[STATUS_WORDS];

	ring->receive(ring->message, bytes, ring->byte, rank, 0, ring->world, status);
}

/* The receiver answers each message with one byte, which says whether it wants another. */
static void feed_next(const struct ring *ring, int bytes)
{
	int next = (ring->request->rank + 1) % ring->request->size;

	do {
		send_to(ring, next, bytes);
		receive_from(ring, next, 1);
	} while (*ring->message);
}

/* The first message is not timed, since its sender may still be busy with its other link. */
static void drain_previous(const struct ring *ring, int bytes)
{
	int previous = (ring->request->rank + ring->request->size - 1) % ring->request->size;
	double fastest = 0;
	double end;

	receive_from(ring, previous, bytes);
	end = mg_now() + TIMING_SECONDS;
	for (int i = 0; bytes == LARGE_BYTES && i < MOST_REPEATS && (i == 0 || mg_now() < end);
	     i++) {
		double start = mg_now();
		double rate;

		*ring->message = true;
		send_to(ring, previous, 1);
		receive_from(ring, previous, bytes);
		rate = bytes / (mg_now() - start) / 1000;
		fastest = rate > fastest ? rate : fastest;
	}
	*ring->message = false;
	send_to(ring, previous, 1);
	mg_canary_report(ring->pool, ring->request->rank,
			 (struct mg_canary_rank){ .rate = (int)fastest });
}

/* Even ranks send first and odd ones receive first, so a larger job takes no longer. */
static const char *run_stages(struct ring *ring)
{
	const struct mg_request *request = ring->request;
	int size = 0;

	begin(ring, MG_STAGE_LOAD);
	if (!load(ring, mg_or(request->library, "/")))
		return mg_or(dlerror(), "it lacks some of MPI's functions");
	begin(ring, MG_STAGE_INIT);
	ring->init(NULL, NULL);
	ring->size(ring->world, &size);
	if (size != request->size)
		return mg_format(ring->pool, "it formed a job of %d of the %d ranks", size,
				 request->size);
	for (enum mg_stage stage = MG_STAGE_SMALL; size > 1 && stage < MG_STAGE_DONE; stage++) {
		int bytes = stage < MG_STAGE_LARGE ? SMALL_BYTES : LARGE_BYTES;

		begin(ring, stage);
		if ((stage - MG_STAGE_SMALL + (unsigned)request->rank) % 2 == 0)
			feed_next(ring, bytes);
		else
			drain_previous(ring, bytes);
	}
	begin(ring, MG_STAGE_DONE);
	ring->finalize();
	return NULL;
}

bool mg_canary_rank(const struct mg_request *request, struct mg_env *env)
{
	struct ring ring = { env->pool, request, .message = mg_alloc(env->pool, LARGE_BYTES, 1) };
	struct mg_list settings = { .pool = env->pool };
	const char *error;

	/* A cure is made here, because the wrapper may be what sets a variable. */
	MG_EACH_TEXT (edit, request->cure)
		mg_env_set(env, mg_before(env->pool, edit, "="), mg_after(edit, "="), NULL);
	mg_env_write(env);
	MG_EACH_TEXT (name, mg_env_names(env, mg_network_settings))
		mg_list_add(&settings, mg_format(env->pool, "%s=%s", name, mg_env_get(env, name)));
	mg_canary_report(env->pool, request->rank,
			 (struct mg_canary_rank){ .settings = mg_join(&settings, "\n") });
	last_words =
		mg_record_write(env->pool, mg_canary_fields,
				&(struct mg_canary_rank){ .late = true }, (size_t)request->rank);
	error = ring.message ? run_stages(&ring) : "out of memory";
	mg_canary_report(env->pool, request->rank, (struct mg_canary_rank){ .error = error });
	return !error;
}
