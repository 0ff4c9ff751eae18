// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The lab's MPI program. Each rank prints its place in the job, after one collective operation.
 * If HELLO_MARK names a file, it first creates that, to show that it was started at all.
 */
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	const char *mark = getenv("HELLO_MARK");
	char host[256] = "";
	int rank = 0;
	int size = 0;

	if (mark)
		close(creat(mark, 0644));
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	/* MPICH 4.0 with UCX over TCP often hangs in MPI_Finalize after an exchange. */
#if !defined(MPICH_NUMVERSION) || MPICH_NUMVERSION >= 40100000
	MPI_Barrier(MPI_COMM_WORLD);
#endif
	gethostname(host, sizeof(host) - 1);
	printf("rank %d of %d on %s\n", rank, size, host);
	(void)fflush(stdout);
	MPI_Finalize();
	return 0;
}
