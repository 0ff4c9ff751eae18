// SPDX-License-Identifier: GPL-2.0-or-later
/* An empty file system whose lookups block while /tmp/block exists, like a dead NFS server's. */
#define FUSE_USE_VERSION 31
#include <errno.h>
#include <fuse3/fuse.h>
#include <string.h>
#include <unistd.h>

static int look_up(const char *path, struct stat *status, struct fuse_file_info *file)
{
	(void)file;
	status->st_mode = S_IFDIR | 0755;
	if (strcmp(path, "/") == 0)
		return 0;
	while (strstr(path, "libmpich") && access("/tmp/block", F_OK) == 0)
		usleep(50000);
	return -ENOENT;
}

int main(int argc, char **argv)
{
	const struct fuse_operations operations = { .getattr = look_up };

	return fuse_main(argc, argv, &operations, NULL);
}
